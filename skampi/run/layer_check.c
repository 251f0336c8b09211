#include "run/layer_check.h"
#include "base/memory.h"
#include "engine/link/layer.h"
#include "engine/registry/registry.h"
#include <stdlib.h>

enum { LONGEST_CHAIN = 8 }; /* of variables that name each other */

struct origin_of_value {
    const struct node *assignment; /* the latest in the text */
    int assignments;
    const struct node *followed; /* the assignment that has been checked */
};

struct search {
    const struct program *program;
    struct origin_of_value *origins; /* by slot */
    struct table checked;
    struct error *error;
};

static void count_assignments(struct search *search, const struct node *node)
{
    if (node->kind == NODE_ASSIGN)
        search->origins[node->slot].assignments++;
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i])
            count_assignments(search, node->children[i]);
}

static void check_value(struct search *search, struct value value, position at)
{
    if (value.type != TYPE_STRING || table_get(&search->checked, value.object->string) == 1)
        return;
    table_put(&search->checked, value.object->string, 1);
    if (layer_check(value.object->string, search->error))
        locate(search->error, at);
}

static void check_expression(struct search *search, const struct node *node, int chain)
{
    if (search->error->code || chain > LONGEST_CHAIN)
        return;
    if (node->kind == NODE_LITERAL)
        check_value(search, node->literal, node->at);
    for (size_t i = 0; node->kind == NODE_LIST && i < node->count; i++)
        check_expression(search, node->children[i], chain);
    if (node->kind != NODE_VARIABLE)
        return;
    struct origin_of_value *origin = &search->origins[node->slot];
    const struct node *source = origin->assignment;
    if (program_defines(search->program, node->slot)) {
        check_value(search, *program_preset(search->program, node->slot), node->at);
    } else if (source && source != origin->followed &&
               origin->assignments == (source->kind == NODE_ASSIGN)) {
        origin->followed = source;
        check_expression(search, source->children[0], chain + 1);
    }
}

static void walk(struct search *search, const struct node *node)
{
    if (node_assigns(node))
        search->origins[node->slot].assignment = node;
    if (node->kind == NODE_MEASURE) {
        const struct node *call = node->children[1];
        int argument =
            layer_argument(&((const struct entry *)call->signature->target)->measurement);
        if (argument >= 0)
            check_expression(search, call->children[argument], 0);
    }
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i])
            walk(search, node->children[i]);
}

int check_layers(const struct program *program, struct error *error)
{
    struct search search = { .program = program, .error = error };
    search.origins = allocate(program->slot_count, sizeof *search.origins);
    count_assignments(&search, program->root);
    walk(&search, program->root);
    free(search.origins);
    table_free(&search.checked);
    return error->code ? -1 : 0;
}
