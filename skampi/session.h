/* session.h: one run of a checked program: the language's host, made of the engine and the journal.
 */
#pragma once
#include "journal.h"
#include "lang/host.h"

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

/* Collective. All ranks end with the same error. */
int session_run(const struct options *options, const struct input *input, struct error *error);

/* In measure.c. */
void describe_block(const char *name, struct text *out);
/* The host's side of a measure statement. */
int session_measure(void *self, const struct measure_request *request,
                    struct measure_outcome *outcome, struct error *error);
