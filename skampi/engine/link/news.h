/* news.h: what ranks tell each other over MPI while they wait for a link.
 * A rank may wait long for a healthy reason: its message lies at a storing gateway, or behind
 * others in a broadcast. So in a long repetition, ranks that move data report it now and then. A
 * rank whose link has failed reports that, so that nobody waits out the timeout. Each report
 * spreads from neighbour to neighbour, gateways included. A short repetition sends and hears
 * nothing. */
#pragma once
#include "engine/link/end.h"

/* Once the stack is open. */
void news_start(struct stack *stack);

/* Between repetitions. */
static inline void news_postpone(struct stack *stack)
{
    stack->news.look_at = 0;
}

/* From every wait, as often as it reads the clock. Sets news.moved_at if any rank has moved data,
 * and ends the link if it has failed elsewhere. */
void news_look(struct end *end, int64_t now);

/* Tells the neighbours at once if the link has ended here. */
void news_raise_alarm(struct stack *stack);

/* Collective over the world, after a point: leaves no report under way. */
void news_finish(struct stack *stack);
