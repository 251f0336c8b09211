/* world.h: this rank among the others, and the engine's start and end. */
#pragma once
#include "base/text.h"
#include "engine/clock.h"

struct world {
    bool running; /* MPI is; without it this is rank 0 of 1 */
    bool threads; /* MPI_THREAD_MULTIPLE was granted */
    bool threads_asked, validate;
    int rank, size, max_tag;
    MPI_Comm comm; /* a copy of MPI_COMM_WORLD, for the engine's own messages */
    MPI_Op max_of_int64, max_of_double,
        sum_of_int64; /* the library's own may lower the clock rate */
    MPI_Comm node;
    int node_rank, node_size;
    int *node_ranks; /* world ranks, rising */
    int node_index, node_count;
    struct text cpus; /* where this rank may run, as in "0-3,8" */
    bool unbound, shares_core;
    int unbound_ranks, sharing_ranks;
    struct clock_quality clock; /* the worst of all ranks */
};

extern struct world world;

void world_start(bool threads);
/* Collective. Only a run that measures needs it. */
void world_prepare(void);
void world_finish(void);

/* The world rank of each rank of `comm`; to be freed. */
int *world_ranks_of(MPI_Comm comm);
bool world_is_on_node(int rank);
