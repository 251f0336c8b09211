/* host.h: all that a running file asks of the world outside the language.
 * Every rank runs the whole file, and the host keeps them in step. Arguments arrive converted to
 * their parameters' types. */
#pragma once
#include "base/result.h"
#include "lang/tree.h"

/* An enclosing loop. */
struct frame {
    const struct frame *outer;
    const char *name;
    const struct value *value;
    double done,
        share; /* the part of the loop before this pass, and this pass's own; 0 if unknown */
};

struct measure_request {
    const struct node *call;
    struct value comm;
    const struct value *args;         /* NULL on ranks outside the communicator */
    const struct frame *loops;        /* the innermost */
    const double *hold_at;            /* inside autorefine: the row waits, and is sorted by this */
    bool refined;                     /* autorefine has added this value */
    bool in_open_loop, in_first_pass; /* of the innermost loop */
};

/* The same on every rank. */
struct measure_outcome {
    enum point_status status; /* POINT_ABSENT if the communicator has no rank */
    double time;
    int64_t need; /* bytes of buffer */
};

struct iteration {
    bool started, finished;
    int64_t cursor;
};

struct host {
    void *self;
    /* `iteration` is NULL for a plain function. */
    int (*call)(void *self, const struct node *call, const struct value *args,
                struct iteration *iteration, struct value *result, struct error *error);
    bool (*is_member)(void *self, struct value comm);
    int (*measure)(void *self, const struct measure_request *request,
                   struct measure_outcome *outcome, struct error *error);
    int (*print)(void *self, const char *line, struct error *error);
    int (*flush)(void *self, position at, struct error *error);
    int (*release_rows)(void *self, struct error *error);
    double (*autorefine_factor)(void *self);
    void (*warn)(void *self, const struct error *warning);
    /* A block that is not `wanted` still runs if it may change a setting, since settings outlive
     * it; the host then times and prints nothing. */
    int (*begin_block)(void *self, const struct node *block, bool *wanted, struct error *error);
    int (*end_block)(void *self, const struct node *block, struct error *error);
};
