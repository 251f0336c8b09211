/* collectives.h: the textbook algorithms, over some of a point's ranks. Each finishes its
 * transfers before it returns. */
#pragma once
#include "frame.h"

struct team {
    const int *ranks; /* NULL for all */
    int size, place;  /* `place` is this rank's; the first is the root */
};

struct team whole_team(const struct trial *t);

/* Sends and receives at once. Either of `out` and `in` may be NULL. */
void swap_with(struct trial *t, int rank, const char *out, char *in, int64_t bytes);

/* Over a binomial tree. */
void team_broadcast(struct trial *t, struct team team, char *data, int64_t bytes);
/* Adds up bytes, modulo 256, by recursive doubling. Every rank's `sum` begins as its own share. */
void team_allreduce(struct trial *t, struct team team, char *sum, char *scratch, int64_t bytes);
void add_bytes(char *restrict sum, const char *restrict part, int64_t bytes);

/* Hooks for a broadcast of rank 0's send region into the others' receive regions, and for a sum of
 * all send regions, whose receive region holds the result and then scratch of the same size. */
void verify_broadcast(struct trial *t);
void plan_sum(struct trial *t);
void verify_sum(struct trial *t);
