/* collectives.h: what the flat collectives share with those that know clusters. */
#pragma once
#include "frame.h"

/* Sends and receives at once. Either of `out` and `in` may be NULL. */
void swap_with(struct trial *t, int rank, const char *out, char *in, int64_t bytes);

/* Modulo 256. */
void add_bytes(char *restrict sum, const char *restrict part, int64_t bytes);

/* Hooks for a broadcast of rank 0's send region into the others' receive regions, and for a sum of
 * all send regions, whose receive region holds the result and then scratch of the same size. */
void verify_broadcast(struct trial *t);
void plan_sum(struct trial *t);
void verify_sum(struct trial *t);
