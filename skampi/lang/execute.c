#include "lang/execute.h"
#include "base/memory.h"
#include "lang/evaluate.h"
#include "lang/loops.h"
#include <stdlib.h>

void assign(struct machine *machine, int slot, struct value value)
{
    value_release(&machine->variables[slot]);
    machine->variables[slot] = value;
}

static int execute_assignment(struct machine *machine, const struct node *node)
{
    struct value value;
    if (program_defines(machine->program, node->slot))
        return 0;
    if (evaluate_as(machine, node->children[0], ROLE_VALUE, &value))
        return -1;
    assign(machine, node->slot, value);
    return 0;
}

static int execute_call(struct machine *machine, const struct node *node)
{
    struct value unused;
    int status = evaluate_call(machine, node, NULL, &unused);
    value_release(&unused);
    return status;
}

static int execute_flush(struct machine *machine, const struct node *node)
{
    return machine->host->flush(machine->host->self, node->at, machine->error);
}

static int execute_print(struct machine *machine, const struct node *node)
{
    struct text line = { 0 };
    int status = 0;
    for (size_t i = 0; i < node->count && status == 0; i++) {
        struct value value;
        status = evaluate_as(machine, node->children[i], ROLE_VALUE, &value);
        value_describe(value, &line);
        value_release(&value);
    }
    if (status == 0)
        status = machine->host->print(machine->host->self, text_string(&line), machine->error);
    text_free(&line);
    return status == 0 && node->token == TOKEN_PRINT_ALL ? execute_flush(machine, node) : status;
}

static void note_outcome(struct machine *machine, const struct measure_outcome *outcome)
{
    machine->idle_steps = 0;
    if (machine->loop)
        machine->loop->outcome = *outcome;
    if (outcome->status == POINT_OK || outcome->status == POINT_UNCONVERGED) {
        machine->has_result = true;
        machine->result = outcome->time;
    }
}

static int execute_measure(struct machine *machine, const struct node *node)
{
    const struct host *host = machine->host;
    struct measure_request request = { .call = node->children[1],
                                       .loops = machine->loop ? &machine->loop->frame : NULL,
                                       .hold_at = machine->hold_at,
                                       .refined = machine->refining,
                                       .in_open_loop = machine->loop && machine->loop->is_open,
                                       .in_first_pass =
                                           machine->loop && !machine->loop->has_passed };
    if (evaluate_as(machine, node->children[0], ROLE_COMMUNICATOR, &request.comm))
        return -1;
    struct value *args = allocate(request.call->count, sizeof *args);
    struct measure_outcome outcome = { .status = POINT_ABSENT };
    request.args = host->is_member(host->self, request.comm) ? args : NULL;
    bool failed = (request.args && evaluate_arguments(machine, request.call, args)) ||
                  host->measure(host->self, &request, &outcome, machine->error);
    note_outcome(machine, &outcome);
    release_arguments(request.call, args);
    free(args);
    value_release(&request.comm);
    return failed ? locate(machine->error, request.call->at) : 0;
}

static int execute_if(struct machine *machine, const struct node *node)
{
    struct value condition;
    if (evaluate_as(machine, node->children[0], ROLE_CONDITION, &condition))
        return -1;
    const struct node *branch = node->children[condition.integer ? 1 : 2];
    return branch ? execute_statements(machine, branch) : 0;
}

/* Only a call that stands as a statement can change what later blocks do. */
static bool has_call_statement(const struct node *parent)
{
    for (size_t i = 0; i < parent->count; i++) {
        const struct node *node = parent->children[i];
        if (node->kind == NODE_CALL)
            return true;
        for (size_t j = 1; j < node->count; j++) {
            const struct node *part = node->children[j];
            if (part && part->kind == NODE_LIST && has_call_statement(part))
                return true;
        }
    }
    return false;
}

static void release_locals(struct machine *machine, const struct node *node)
{
    if (node_assigns(node))
        value_release(&machine->variables[node->slot]);
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i])
            release_locals(machine, node->children[i]);
}

static int execute_block(struct machine *machine, const struct node *block)
{
    const struct host *host = machine->host;
    bool wanted;
    if (host->begin_block(host->self, block, &wanted, machine->error))
        return -1;
    if ((wanted || has_call_statement(block)) && execute_statements(machine, block))
        return -1;
    release_locals(machine, block);
    return host->end_block(host->self, block, machine->error);
}

int execute_statements(struct machine *machine, const struct node *parent)
{
    static int (*const statements[])(struct machine *, const struct node *) = {
        [NODE_BLOCK] = execute_block,     [NODE_ASSIGN] = execute_assignment,
        [NODE_CALL] = execute_call,       [NODE_PRINT] = execute_print,
        [NODE_FLUSH] = execute_flush,     [NODE_IF] = execute_if,
        [NODE_MEASURE] = execute_measure, [NODE_FOR_RANGE] = execute_loop,
        [NODE_FOR_IN] = execute_loop,
    };
    for (size_t i = 0; i < parent->count; i++) {
        const struct node *node = parent->children[i];
        if (statements[node->kind](machine, node))
            return locate(machine->error, node->at);
    }
    return 0;
}

int execute(const struct program *program, const struct host *host, struct error *error)
{
    struct machine machine = { .program = program, .host = host, .error = error };
    machine.variables = allocate(program->slot_count, sizeof *machine.variables);
    for (int slot = 0; program_preset(program, slot); slot++)
        machine.variables[slot] = value_retain(*program_preset(program, slot));
    int status = execute_statements(&machine, program->root);
    for (int slot = 0; slot < program->slot_count; slot++)
        value_release(&machine.variables[slot]);
    free(machine.variables);
    return status;
}
