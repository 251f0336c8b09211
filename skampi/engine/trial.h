/* trial.h: the engine's side of a trial, shared by the parts that make a point. */
#pragma once
#include "base/memory.h"
#include "engine/layout.h"
#include "engine/point.h"
#include "engine/start.h"

/* The datatype and the operator, where a measurement has them. */
struct content {
    MPI_Datatype send_type, recv_type;
    MPI_Op op;
};

struct point {
    struct trial trial; /* first, so that each converts to the other */
    int64_t started;    /* this repetition, by this rank's clock */
    struct starter starter;
    const struct measurement *measurement;
    struct content content;
    struct result *result;
    struct arena arena;
    MPI_Comm given_comm; /* the trial may have a copy */
    enum depth depth;
    bool beside_others;
    uint64_t agreed; /* a hash of all that the ranks must have in common */
    int iterations;  /* that one repetition averages over */

    enum point_status status; /* this rank's own, until point_agree */
    struct error error;       /* why, for a skip or a failure */
    bool settled;             /* all ranks hold the same reason already */
    struct error mpi_error;   /* caught in a hook */

    bool in_baseline;   /* what runs is not what `verify` describes */
    bool has_baselines; /* they share the time per point */
    bool shares_cores;  /* some rank does */
    int max_batch;
    int64_t repetitions; /* so far, warm-up included */

    enum buffer_mode buffer_mode;
    struct demand demand;
    struct layout layout;
    char *pool;
};

struct point *point_of(struct trial *t);

/* Ends the point on this rank, unless something has already. */
void point_end(struct point *point, enum point_status status, const struct error *why);
/* Runs a hook, if there is one, with MPI errors caught. */
void point_call(struct point *point, void (*hook)(struct trial *t));
/* Collective. Every rank takes the weightiest status and its reason. True if that is POINT_OK.
 * Each of `values` becomes the largest that any rank has. */
enum { POINT_AGREE_VALUES = 7 };
bool point_agree(struct point *point, int64_t *values, int count);

/* In plan.c. Local: checks and stores the arguments, and works out the need. */
void point_plan(struct point *point, const union argument *args);

/* In regions.c. Local: gives the trial its regions, makes the pages of the next `repetitions`
 * exist, and readies the data of one. The last returns whether it wrote any. */
void regions_place(struct point *point);
void regions_touch(struct point *point, int64_t repetitions);
bool regions_ready(struct point *point);
/* After a repetition: verifies the data if asked to, and moves on. */
void regions_finish(struct point *point);

/* In node_memory.c. The first is local, and tells whether the second is worth its messages. That is
 * collective, and skips the point if the ranks of some node would touch more than it has. */
bool memory_may_run_short(const struct point *point);
bool memory_suffices(struct point *point);

/* In validate.c. Fills the current slot with this repetition's data. */
void validate_fill(struct point *point);
/* The most bytes that its copies take. */
int64_t validate_memory(const struct point *point);

/* In path.c. Collective. Finds the device that carries the point's bytes; false if that ends it. */
bool point_prove_path(struct point *point);

/* In sampling.c. Collective. Fills in the samples and what follows from them. */
void point_sample(struct point *point, double (*run)(struct trial *t), struct result *result);
