#include <skampi/function.h>

/* The end is read afresh at every step, so a loop's body can move it. */
static int64_t step(struct call *call, bool includes_end)
{
    int64_t end = call->args[1].integer;
    call->cursor = call->first ? call->args[0].integer : call->cursor + 1;
    call->finished = includes_end ? call->cursor > end : call->cursor >= end;
    return call->cursor;
}

#define FROM_START_TO_END                                                                          \
    TAKES({ "start", .kind = PARAM_INT64 }, { "end", .kind = PARAM_INT64 }),                       \
        .returns = PARAM_INT64, .iterates = true

FUNCTION(range, .doc = "start, start + 1, ..., end - 1.", FROM_START_TO_END)
{
    call->result.integer = step(call, false);
}

FUNCTION(squares, .doc = "The squares of start to end, both included.", FROM_START_TO_END)
{
    int64_t k = step(call, true);
    if (!call->finished && __builtin_mul_overflow(k, k, &call->result.integer))
        call_reject(call, "the square overflows a 64-bit integer");
}
