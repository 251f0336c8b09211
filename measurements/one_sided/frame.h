/* frame.h: the frame of SKaMPI's one-sided measurements. Every repetition makes a window over its
 * own receive region and frees it, both outside the clock. */
#pragma once
#include "rma.h"

#define INFO ARG(info, PARAM_INFO, "hints for the window")
#define BLOCK COUNT, TYPE, INFO
#define ASSERT ARG(assert, PARAM_INT, "MPI_MODE_ flags, or 0")
#define DO_PUT ARG(do_put, PARAM_INT, "whether data is put first")
#define DELAY ARG(delay_us, PARAM_NATURAL, "microseconds to spin, with no MPI call")
#define N(doc) ARG(n, PARAM_NATURAL, doc)
#define LOCK_TYPE ARG(lock_type, PARAM_INT, "MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE")
#define SAMPLE_BLOCK "100, MPI_INT, MPI_INFO_NULL"

/* A row of a family's table. */
struct scheme {
    struct variant id;
    const struct param *params;
    double (*run)(struct trial *t);
    move_rule *rule;
    void (*plan)(struct trial *t); /* where size and need are not one block */
    enum operation operation;
    int option; /* its meaning is the body's */
    const char *example;
    void (*verify)(struct trial *t); /* where the rule does not tell */
    enum quantity quantity;
};

struct frame {
    struct rma rma;
    const struct scheme *scheme;
    bool windowless;
    /* For post and start: whom this rank exposes to, and whom it accesses. */
    MPI_Group origins, targets;
};

/* `family` gives what its rows have in common; hooks left out are the frame's. */
void add_schemes(struct origin origin, const struct scheme *schemes, size_t count,
                 struct measurement family);

#define SCHEMES(table, ...)                                                                        \
    ON_LOAD(table)                                                                                 \
    {                                                                                              \
        add_schemes(SKAMPI_ORIGIN(struct measurement), table, sizeof(table) / sizeof((table)[0]),  \
                    (struct measurement){ __VA_ARGS__ });                                          \
    }                                                                                              \
    struct variant

void frame_setup(struct trial *t);
void frame_teardown(struct trial *t);

/* Local, from `plan`: post and start will name the ranks from `first` up to, but without, `end`. */
struct span {
    int first, end;
};
void frame_set_groups(struct trial *t, struct span origins, struct span targets);

/* Collective. frame_close passes `seconds` on, or NO_TIME for a rank that does not report. */
struct frame *frame_open(struct trial *t);
double frame_close(struct trial *t, bool reports, double seconds);

/* Plans and rules that several families use. */
void plan_n_blocks(struct trial *t);
void plan_block_per_rank_at_root(struct trial *t);
void plan_lock(struct trial *t);
move_rule zero_to_one, others_to_root_if_asked;
