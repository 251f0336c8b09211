/* What long queues cost: round trips whose messages must be matched past entries that never match.
 * The entries have the same communicator and source, and tags of their own. */
#include "pair.h"

enum { MAX_DEPTH = 1 << 20, FIRST_TAG = CONTROL_TAG + 1, TAGS = 32000 };

static const struct param matching_params[] = {
    BYTES_PARAM, PARAM(struct size_args, depth, PARAM_NATURAL, "entries in the queue of each rank"),
    PARAM_END
};

static const struct queue {
    struct variant id;
    bool posted;
} queues[] = {
    { { "Pingpong_posted_queue", "A round trip, behind receives that were posted earlier." },
      true },
    { { "Pingpong_unexpected_queue", "A round trip, past messages that nobody has received." },
      false },
};

struct matching {
    struct pair pair;
    int depth;
    MPI_Request *requests; /* the receives, then the sends */
};

static void plan_matching(struct trial *t)
{
    const struct size_args *a = t->args;
    struct matching *m = pair_up(t, 1, 1, sizeof *m);
    if (check_at_most(t, "depth", a->depth, MAX_DEPTH) && m->pair.active)
        m->depth = a->depth;
}

static void post_entries(struct trial *t, bool receives)
{
    struct matching *m = t->state;
    for (int i = 0; i < m->depth; i++, trial_progress(t)) {
        int tag = FIRST_TAG + i % TAGS;
        if (receives)
            MPI_Irecv(NULL, 0, MPI_BYTE, m->pair.peer, tag, t->comm, &m->requests[i]);
        else
            MPI_Isend(NULL, 0, MPI_BYTE, m->pair.peer, tag, t->comm, &m->requests[m->depth + i]);
    }
}

/* The warm-up's messages follow the entries, so all have arrived before anything is timed. */
static void fill_queue(struct trial *t)
{
    struct matching *m = t->state;
    m->requests = trial_alloc(t, 2 * (size_t)m->depth, sizeof *m->requests);
    post_entries(t, ((const struct queue *)t->variant)->posted);
}

static void drain_queue(struct trial *t)
{
    struct matching *m = t->state;
    post_entries(t, !((const struct queue *)t->variant)->posted);
    for (int i = 0; i < 2 * m->depth; i++, trial_progress(t))
        MPI_Wait(&m->requests[i], MPI_STATUS_IGNORE);
}

FAMILY(queues, ROUND_TRIP_FRAME, .params = matching_params, .run = time_round_trips,
       .plan = plan_matching, .setup = fill_queue, .teardown = drain_queue, .unsynchronised = true);
