#include "lang/loops.h"
#include "lang/evaluate.h"
#include "lang/execute.h"
#include "lang/refine.h"
#include "lang/sequence.h"

/* An open loop ends when a message outgrows the buffer. One that needs no more of it for this
 * many passes is taken never to. */
enum { MAX_PASSES_WITHOUT_GROWTH = 10000 };
#ifndef MAX_IDLE_STEPS          /* the fuzzer has less patience */
#define MAX_IDLE_STEPS 20000000 /* enough to fill the largest array */
#endif

struct range {
    const struct node *node;
    struct loop *loop;
    struct sequence sequence;
    struct value step;
    struct curve *curve; /* NULL unless it is an autorefine loop */
    int64_t largest_need;
    int passes_without_growth;
};

static int count_step(struct machine *machine, const struct node *node)
{
    if (++machine->idle_steps <= MAX_IDLE_STEPS)
        return 0;
    fail(machine->error, EXIT_VALUE, node->at,
         "loops have taken the limit of %d steps without a measure", MAX_IDLE_STEPS);
    return hint(machine->error,
                "check the bounds and the step of this loop, and of those around it");
}

static int run_body(struct machine *machine, const struct node *node, struct loop *loop)
{
    loop->outcome = (struct measure_outcome){ .status = POINT_ABSENT };
    machine->loop = loop;
    int status = execute_statements(machine, node->children[node->count - 1]);
    machine->loop = loop->outer;
    loop->has_passed = true;
    return status;
}

static int run_items(struct machine *machine, const struct node *node, struct loop *loop)
{
    const struct node *items = node->children[0];
    struct iteration iteration = { 0 };
    for (size_t i = 0; loop->outcome.status != POINT_TOO_LARGE; i++) {
        struct value value;
        if (items->kind == NODE_CALL) {
            if (evaluate_call(machine, items, &iteration, &value))
                return -1;
            if (iteration.finished)
                break;
        } else {
            if (i == items->count)
                break;
            if (evaluate_as(machine, items->children[i], ROLE_VALUE, &value))
                return -1;
            loop->frame.share = 1.0 / items->count;
            loop->frame.done = i * loop->frame.share;
        }
        assign(machine, node->slot, value);
        if (count_step(machine, node) || run_body(machine, node, loop))
            return -1;
    }
    return 0;
}

static int evaluate_step(struct machine *machine, struct range *range)
{
    const struct node *step = range->node->children[RANGE_STEP];
    range->step = value_int(1);
    if (step && (evaluate_as(machine, step, ROLE_STEP, &range->step) ||
                 rule_step(range->node, range->step, machine->error)))
        return -1;
    return 0;
}

static int start_range(struct machine *machine, struct range *range)
{
    const struct node *node = range->node;
    struct node *const *part = node->children;
    struct value first, last = { 0 }, multiple = value_int(0);
    if (evaluate_as(machine, part[RANGE_FIRST], ROLE_BOUND, &first) ||
        (part[RANGE_LAST] && evaluate_as(machine, part[RANGE_LAST], ROLE_BOUND, &last)))
        return -1;
    if (part[RANGE_MULTIPLE] &&
        (evaluate_as(machine, part[RANGE_MULTIPLE], ROLE_MULTIPLE, &multiple) ||
         rule_multiple(node, multiple, machine->error)))
        return -1;
    assign(machine, node->slot, first); /* the step may mention the variable */
    if (evaluate_step(machine, range))
        return -1;
    range->sequence = sequence_start(first, last, range->step, node->multiplies, multiple.integer);
    if (!node->multiplies || value_real(first) != 0)
        return 0;

    bool empty = sequence_is_past(&range->sequence, first);
    struct error warning, *report = empty ? &warning : machine->error;
    fail(report, EXIT_VALUE, node_start(part[RANGE_FIRST]), "a loop that multiplies from 0 %s",
         empty ? "has no values" : "would never end");
    hint(report, "start at 1");
    if (empty)
        machine->host->warn(machine->host->self, &warning);
    return empty ? 0 : -1;
}

static int run_pass(struct machine *machine, struct range *range, struct value value)
{
    if (!range->curve)
        return run_body(machine, range->node, range->loop);
    double key = value_real(value);
    machine->hold_at = &key;
    machine->has_result = false;
    int status = run_body(machine, range->node, range->loop);
    machine->hold_at = NULL;
    if (machine->has_result)
        curve_add(range->curve, value, machine->result);
    return status;
}

static bool ends_early(const struct range *range)
{
    const struct measure_outcome *outcome = &range->loop->outcome;
    return outcome->status == POINT_TOO_LARGE ||
           (outcome->status == POINT_SKIPPED && range->loop->is_open);
}

static int check_growth(struct machine *machine, struct range *range)
{
    if (range->loop->outcome.need > range->largest_need) {
        range->largest_need = range->loop->outcome.need;
        range->passes_without_growth = 0;
    }
    if (!range->loop->is_open || ++range->passes_without_growth < MAX_PASSES_WITHOUT_GROWTH)
        return 0;
    fail(machine->error, EXIT_VALUE, range->node->at,
         "this loop cannot end: %d passes came no nearer to filling the buffer",
         MAX_PASSES_WITHOUT_GROWTH);
    return hint(machine->error, "'...' ends only when a measure directly in the loop no longer "
                                "fits; give the loop a bound");
}

static void estimate_progress(struct range *range, double first)
{
    struct sequence next = range->sequence;
    sequence_advance(&next, range->step);
    struct frame *frame = &range->loop->frame;
    double done = sequence_progress(&range->sequence, first);
    double share = sequence_progress(&next, first) - done;
    /* The last value lies at 1, and its pass takes time too. */
    frame->share = share > 0 ? share / (1 + share) : frame->share;
    frame->done = done * (1 - frame->share);
}

static int run_range(struct machine *machine, struct range *range)
{
    const struct node *node = range->node;
    double first = value_real(range->sequence.hidden);
    struct value value;
    for (bool entering = true; sequence_value(&range->sequence, &value); entering = false) {
        bool repeated = !entering && same_number(value, machine->variables[node->slot]);
        assign(machine, node->slot, value);
        if (sequence_is_past(&range->sequence, value))
            break;
        if (!repeated) {
            if (machine->idle_steps < 100) /* progress is shown only at a measure */
                estimate_progress(range, first);
            if (run_pass(machine, range, value) || check_growth(machine, range))
                return -1;
            if (ends_early(range))
                break;
        }
        if (count_step(machine, node) || evaluate_step(machine, range))
            return -1;
        enum advance advance = sequence_advance(&range->sequence, range->step);
        if (advance == ADVANCE_EXHAUSTED)
            break;
        if (advance == ADVANCE_STUCK) {
            fail(machine->error, EXIT_VALUE, node->at,
                 "this loop would never end: its step is too small to change %s", node->name);
            return hint(machine->error, "use a larger step");
        }
    }
    return 0;
}

static int refine(struct machine *machine, struct range *range)
{
    const struct host *host = machine->host;
    int slot = range->node->slot;
    double wanted = range->curve->count * host->autorefine_factor(host->self);
    struct value afterwards = value_retain(machine->variables[slot]), value;
    int status = 0;
    machine->refining = true;
    while (status == 0 && range->curve->count < wanted && curve_next(range->curve, &value)) {
        assign(machine, slot, value);
        status = run_pass(machine, range, value);
    }
    machine->refining = false;
    assign(machine, slot, afterwards);
    return status ? -1 : host->release_rows(host->self, machine->error);
}

int execute_loop(struct machine *machine, const struct node *node)
{
    struct loop loop = { .outer = machine->loop };
    loop.frame = (struct frame){ .outer = loop.outer ? &loop.outer->frame : NULL,
                                 .name = node->name,
                                 .value = &machine->variables[node->slot] };
    if (node->kind == NODE_FOR_IN)
        return run_items(machine, node, &loop);
    loop.is_open = !node->children[RANGE_LAST];
    struct range range = { .node = node, .loop = &loop };
    if (start_range(machine, &range))
        return -1;
    if (node->token == TOKEN_FOR)
        return run_range(machine, &range);
    struct curve curve = { .multiple = range.sequence.multiple };
    range.curve = &curve;
    int status = run_range(machine, &range) ? -1 : refine(machine, &range);
    curve_free(&curve);
    return status;
}
