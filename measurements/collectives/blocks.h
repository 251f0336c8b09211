/* blocks.h: how operations divide their regions, and the tables that tell MPI. */
#pragma once
#include "collective.h"

/* Each rank gets count / size elements; those left over go to evenly spaced ranks. */
int64_t share_start(int64_t count, int size, int rank);

/* From `plan`: makes the trial large if a displacement is beyond int, or skips it. */
void need_places_up_to(struct collective *c, int64_t place);

/* From `setup`: a table of c->peers blocks, packed in order. `unit` is 1 for places in elements, or
 * an element's extent for places in bytes. */
typedef int64_t block_count(const struct collective *c, int peer);
struct blocks make_blocks(struct collective *c, block_count *count, MPI_Datatype type, int64_t unit,
                          bool address_places);

block_count sent_to_each, received_from_each, even_share;

/* The steps of operations whose blocks are all alike: with places in elements, and in bytes. */
collective_step plan_v, setup_v, plan_w, setup_w;
