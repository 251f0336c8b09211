#include "../common/random.h"
#include <skampi/arithmetic.h>
#include <skampi/settings.h>

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

FUNCTION(get_np, .doc = "The number of ranks.", .returns = PARAM_INT)
{
    call->result.integer = size_of(MPI_COMM_WORLD);
}

FUNCTION(last_proc, .doc = "The highest rank.", .returns = PARAM_INT)
{
    call->result.integer = size_of(MPI_COMM_WORLD) - 1;
}

static const struct query {
    struct variant id;
    int (*ask)(MPI_Comm comm);
} queries[] = {
    { { "get_comm_size", "The number of ranks in c; guard it with is_mpi_comm_null." }, size_of },
    { { "get_comm_rank", "This rank's number in c; guard it with is_mpi_comm_null." }, rank_in },
};

#define TAKES_COMM TAKES({ "c", .kind = PARAM_COMM })

FUNCTION_FAMILY(queries, TAKES_COMM, .returns = PARAM_INT)
{
    const struct query *row = call->variant;
    if (call->args[0].comm == MPI_COMM_NULL)
        call_reject(call, "the communicator is MPI_COMM_NULL");
    else
        call->result.integer = row->ask(call->args[0].comm);
}

FUNCTION(is_mpi_comm_null, .doc = "1 on the ranks that c leaves out, else 0.", TAKES_COMM,
         .returns = PARAM_INT)
{
    call->result.integer = call->args[0].comm == MPI_COMM_NULL;
}

/* `place` orders the members; it is negative on ranks that are left out. */
static void return_split(struct call *call, MPI_Comm parent, int place)
{
    call->result.comm = skampi_split_comm(parent, place < 0 ? MPI_UNDEFINED : 0, place);
}

static void return_span(struct call *call, MPI_Comm parent, int64_t first, int64_t end)
{
    int rank = rank_in(parent);
    return_split(call, parent, rank >= first && rank < end ? rank : -1);
}

static void return_listed(struct call *call, const union argument *ranks, int count)
{
    int rank = rank_in(MPI_COMM_WORLD), place = 0;
    while (place < count && ranks[place].integer != rank)
        place++;
    return_split(call, MPI_COMM_WORLD, place < count ? place : -1);
}

/* clang-format off */
#define RANK(name) { name, .kind = PARAM_INT64 }
/* clang-format on */
#define MAKES_COMM .returns = PARAM_COMM, .collective = OVER_WORLD

FUNCTION(comm, .doc = "World ranks 0 to n - 1, as far as they exist.", TAKES(RANK("n")), MAKES_COMM)
{
    return_span(call, MPI_COMM_WORLD, 0, call->args[0].integer);
}

FUNCTION(comm_from_to, .doc = "World ranks first to last - 1.", TAKES(RANK("first"), RANK("last")),
         MAKES_COMM)
{
    return_span(call, MPI_COMM_WORLD, call->args[0].integer, call->args[1].integer);
}

FUNCTION(comm2, .doc = "World ranks a and b, in that order.", TAKES(RANK("a"), RANK("b")),
         MAKES_COMM)
{
    return_listed(call, call->args, 2);
}

FUNCTION(comm4, .doc = "Four world ranks, in the order given.",
         TAKES(RANK("a"), RANK("b"), RANK("c"), RANK("d")), MAKES_COMM)
{
    return_listed(call, call->args, 4);
}

FUNCTION(comm_rand, .doc = "n world ranks in random order, drawn afresh at each call.",
         TAKES(RANK("n")), MAKES_COMM)
{
    int size = size_of(MPI_COMM_WORLD), shuffled = rank_in(MPI_COMM_WORLD) == 0 ? size : 0, place;
    int *places = call_alloc(call, shuffled, sizeof *places);
    for (int i = 0; i < shuffled; i++) {
        uint64_t other = random_up_to(i);
        places[i] = places[other];
        places[other] = i;
    }
    MPI_Scatter(places, 1, MPI_INT, &place, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return_split(call, MPI_COMM_WORLD, place < call->args[0].integer ? place : -1);
}

/* Both ranks call it; the answer is rank 0's. */
static int64_t best_round_trip(MPI_Comm comm, int other)
{
    enum { EXCHANGES = 100, ENOUGH_EXCHANGES = 8, ENOUGH_TIME = 20000000 };
    bool leads = rank_in(comm) == 0;
    int64_t best = INT64_MAX, began = skampi_now();
    for (double more = 1, done = 0; more;) {
        if (!leads) {
            MPI_Recv(&more, 1, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
            MPI_Send(&more, 1, MPI_DOUBLE, 0, 0, comm);
            continue;
        }
        int64_t start = skampi_now();
        more = ++done < (start - began < ENOUGH_TIME ? EXCHANGES : ENOUGH_EXCHANGES);
        MPI_Send(&more, 1, MPI_DOUBLE, other, 0, comm);
        MPI_Recv(&more, 1, MPI_DOUBLE, other, 0, comm, MPI_STATUS_IGNORE);
        best = smaller(best, skampi_now() - start);
    }
    return best;
}

FUNCTION(comm2_max_latency_with_root, MAKES_COMM,
         .doc = "World rank 0 and the rank whose best round trip with it is slowest.")
{
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    union argument pair[2] = { { .integer = 0 }, { .integer = 0 } };
    int64_t slowest = -1;
    for (int other = 1; other < size; other++) {
        int64_t trip = rank == 0 || rank == other ? best_round_trip(MPI_COMM_WORLD, other) : -1;
        if (trip > slowest) {
            slowest = trip;
            pair[1].integer = other;
        }
    }
    MPI_Bcast(&pair[1].integer, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    return_listed(call, pair, 2);
}

#define DERIVES_COMM TAKES_COMM, .returns = PARAM_COMM, .collective = OVER_FIRST_ARGUMENT

FUNCTION(copy_comm, .doc = "A duplicate of c.", DERIVES_COMM)
{
    call->result.comm = MPI_COMM_NULL;
    if (call->args[0].comm != MPI_COMM_NULL)
        call->result.comm = skampi_copy_comm(call->args[0].comm);
}

static const struct half {
    struct variant id;
    bool second;
} halves[] = {
    { { "comm_first_half", "The ranks of c below half its size, rounded down." }, false },
    { { "comm_second_half", "The other ranks of c." }, true },
};

FUNCTION_FAMILY(halves, DERIVES_COMM)
{
    const struct half *row = call->variant;
    MPI_Comm whole = call->args[0].comm;
    call->result.comm = MPI_COMM_NULL;
    if (whole == MPI_COMM_NULL)
        return;
    int size = size_of(whole);
    return_span(call, whole, row->second ? size / 2 : 0, row->second ? size : size / 2);
}

FUNCTION(get_node_count, .doc = "The number of nodes.", .returns = PARAM_INT)
{
    call->result.integer = skampi_node_count();
}

FUNCTION(comm_node_pair, MAKES_COMM, TAKES(RANK("a"), RANK("b")),
         .doc = "The lowest rank of node a and of node b; of one node, its two lowest. Nodes count "
                "from 0.")
{
    int64_t a = call->args[0].integer, b = call->args[1].integer;
    MPI_Comm node = skampi_split_comm(MPI_COMM_WORLD, skampi_node(), 0);
    int on_node = rank_in(node), place = -1;
    MPI_Comm_free(&node);
    if (skampi_node() == a && on_node == 0)
        place = 0;
    else if (skampi_node() == b && on_node == (a == b))
        place = 1;
    return_split(call, MPI_COMM_WORLD, place);
}
