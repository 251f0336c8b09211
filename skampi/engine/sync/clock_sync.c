#include "engine/sync/clock_sync.h"
#include "base/trace.h"
#include "engine/sync/clock_model.h"
#include "engine/world/agree.h"
#include "engine/world/world.h"
#include <inttypes.h>

enum { EXCHANGES = 32, FIRST_BASELINE = 10 * MILLISECOND, CAUSALITY_CHECKS = 4 };

struct tree {
    MPI_Comm sharers; /* of this rank's clock */
    MPI_Comm leaders; /* the first rank of each clock; null on the others */
};

static struct clock_model model;
static struct tree world_tree;
static int clock_id;
static bool one_clock;
static int64_t world_expiry = INT64_MIN;

int64_t align_to_global(int64_t local)
{
    return model_to_global(&model, local);
}

int64_t align_to_local(int64_t global)
{
    return model_to_local(&model, global);
}

bool align_world_is_stale(void)
{
    return !one_clock && skampi_now() > world_expiry;
}

bool align_is_stale(void)
{
    return !one_clock && skampi_now() > model_expiry(&model);
}

static struct tree tree_make(MPI_Comm comm)
{
    struct tree tree;
    int rank;
    tree.sharers = skampi_split_comm(comm, clock_id, 0);
    MPI_Comm_rank(tree.sharers, &rank);
    tree.leaders = skampi_split_comm(comm, rank == 0 ? 0 : MPI_UNDEFINED, 0);
    return tree;
}

static void tree_free(struct tree *tree)
{
    MPI_Comm_free(&tree->sharers);
    if (tree->leaders != MPI_COMM_NULL)
        MPI_Comm_free(&tree->leaders);
}

/* Containers on one node can have clocks of their own. With one clock, no rank hears of a time
 * that it has not reached yet. */
static bool node_has_one_clock(void)
{
    int64_t heard_future = 0;
    for (int i = 0; i < CAUSALITY_CHECKS; i++) {
        int64_t latest = skampi_now();
        agree_on_max(world.node, &latest, 1);
        heard_future |= latest > skampi_now();
    }
    agree_on_max(world.node, &heard_future, 1);
    return !heard_future;
}

void align_prepare(void)
{
    clock_id = node_has_one_clock() ? world.node_index : world.node_count + world.rank;
    int64_t highest = clock_id;
    agree_on_max(world.comm, &highest, 1);
    one_clock = highest == 0;
    if (!one_clock)
        world_tree = tree_make(world.comm);
}

void align_finish(void)
{
    if (!one_clock)
        tree_free(&world_tree);
}

static void teach(MPI_Comm comm, int learner)
{
    for (int i = 0; i < EXCHANGES; i++) {
        int64_t stamp;
        PMPI_Recv(&stamp, 1, MPI_INT64_T, learner, 0, comm, MPI_STATUS_IGNORE);
        stamp = align_to_global(skampi_now());
        PMPI_Send(&stamp, 1, MPI_INT64_T, learner, 0, comm);
    }
}

/* The quickest exchange leaves the least doubt about when the teacher read its clock. */
static struct fix learn(MPI_Comm comm, int teacher)
{
    struct fix best = { 0 };
    int64_t quickest = INT64_MAX;
    for (int i = 0; i < EXCHANGES; i++) {
        int64_t stamp = 0, sent = skampi_now();
        PMPI_Send(&stamp, 1, MPI_INT64_T, teacher, 0, comm);
        PMPI_Recv(&stamp, 1, MPI_INT64_T, teacher, 0, comm, MPI_STATUS_IGNORE);
        int64_t trip = skampi_now() - sent;
        if (trip < quickest) {
            quickest = trip;
            best = (struct fix){ .at = sent + trip / 2, .offset = stamp - (sent + trip / 2) };
        }
    }
    return best;
}

static void sweep_leaders(MPI_Comm leaders)
{
    int rank, size, rounds = 0;
    MPI_Comm_rank(leaders, &rank);
    MPI_Comm_size(leaders, &size);
    if (rank == 0) {
        int64_t now = skampi_now();
        model_update(&model, (struct fix){ now, align_to_global(now) - now });
    }
    for (int span = tree_first_span(size); span > 0; span /= 2, rounds++) {
        int partner = tree_partner(rank, size, span);
        if (partner > rank)
            teach(leaders, partner);
        else if (partner < rank)
            model_update(&model, learn(leaders, partner));
    }
    trace(TRACE_CLOCKS, "%d clocks aligned in %d rounds: offset %" PRId64 " ns, drift %.3f ppm",
          size, rounds, model.latest.offset, model.drift * 1e6);
}

static void sweep(const struct tree *tree)
{
    int64_t start = skampi_now();
    if (tree->leaders != MPI_COMM_NULL)
        sweep_leaders(tree->leaders);
    COLLECTIVELY(Bcast, Ibcast, &model, sizeof model, MPI_BYTE, 0, tree->sharers);
    skampi_accounts()->aligning += skampi_now() - start;
}

void align_world(void)
{
    if (!model.has_reference) {
        sweep(&world_tree);
        clock_sleep(FIRST_BASELINE);
        skampi_accounts()->aligning += FIRST_BASELINE;
    }
    sweep(&world_tree);
    world_expiry = model_expiry(&model);
}

void align_group(MPI_Comm comm)
{
    struct tree tree = tree_make(comm);
    sweep(&tree);
    tree_free(&tree);
    world_expiry = INT64_MIN; /* this group now keeps a time of its own */
}
