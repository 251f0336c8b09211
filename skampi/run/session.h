/* session.h: what a run knows as it goes through the parameter file. */
#pragma once
#include "lang/host.h"
#include "run/journal.h"

struct session {
    const struct options *options;
    const struct library *library;
    struct journal journal;
    const struct node *block; /* NULL between blocks */
    size_t block_index;
    struct text context; /* the block, for messages */
    bool replaying;      /* this block runs for its settings alone */
    bool fit_is_known;   /* in this block a point has fitted, or we have warned */
    bool told_late, told_coarse_clock;
    position last_warning;
};
