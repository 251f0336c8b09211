/* counts.h: the counters of a stack's drivers. Several links of one driver, such as rails, make one
 * tally. Every rank opens the same links, so all have the same tallies in the same order. */
#pragma once
#include "engine/link/end.h"

struct tallies {
    struct tally {
        const struct layer_counter *counters;
        int64_t counts[LINK_COUNTERS];
    } * items; /* to be freed */
    size_t count;
};

void counts_reset(struct end *end);
struct tallies counts_add_up(const struct end *end);

/* Adds `sign` times the counts of a gateway outside the point, which answers while it serves. */
void counts_add_gateway(const struct end *top, int rank, int sign, struct tallies *tallies);
void counts_answer(const struct end *top);
