/* Collectives among neighbours: those of the communicator's grid or graph, or else of a ring. */
#include "blocks.h"
#include "deliveries.h"

DEFINE_CALLS(Neighbor_allgather, Ineighbor_allgather, SENT, RECEIVED)
DEFINE_CALLS(Neighbor_allgatherv, Ineighbor_allgatherv, SENT, RECEIVED_V)
DEFINE_CALLS(Neighbor_alltoall, Ineighbor_alltoall, SENT, RECEIVED)
DEFINE_CALLS(Neighbor_alltoallv, Ineighbor_alltoallv, SENT_V, RECEIVED_V)
DEFINE_CALLS(Neighbor_alltoallw, Ineighbor_alltoallw, SENT_W, RECEIVED_W)

struct neighbourhood {
    int topology;
    int *ranks;
    int *our_places; /* this rank's place among each neighbour's neighbours; -1 if ambiguous */
};

static int *graph_neighbours(struct collective *c, int rank, int *count)
{
    MPI_Graph_neighbors_count(c->comm, rank, count);
    int *ranks = trial_alloc(c->t, *count, sizeof *ranks);
    MPI_Graph_neighbors(c->comm, rank, *count, ranks);
    return ranks;
}

static int only_place_of(int rank, const int *ranks, int count)
{
    int place = -1;
    for (int i = 0, seen = 0; i < count; i++)
        if (ranks[i] == rank)
            place = seen++ ? -1 : i;
    return place;
}

static void find_neighbours(struct collective *c, struct neighbourhood *n)
{
    int dimensions;
    MPI_Topo_test(c->comm, &n->topology);
    if (n->topology == MPI_GRAPH) {
        n->ranks = graph_neighbours(c, c->rank, &c->peers);
    } else if (n->topology == MPI_CART) {
        MPI_Cartdim_get(c->comm, &dimensions);
        c->peers = 2 * dimensions;
        n->ranks = trial_alloc(c->t, c->peers, sizeof *n->ranks);
        for (int i = 0; i < c->peers; i += 2)
            MPI_Cart_shift(c->comm, i / 2, 1, &n->ranks[i], &n->ranks[i + 1]);
    } else {
        c->peers = c->size > 2 ? 2 : 1;
        n->ranks = trial_alloc(c->t, 2, sizeof *n->ranks);
        n->ranks[0] = (c->rank + c->size - 1) % c->size;
        n->ranks[1] = (c->rank + 1) % c->size;
    }
}

/* Where one rank is a neighbour twice, libraries older than MPI 4.0 match the blocks either way. */
static void find_our_places(struct collective *c, struct neighbourhood *n)
{
    n->our_places = trial_alloc(c->t, c->peers, sizeof *n->our_places);
    for (int i = 0; i < c->peers; i++) {
        n->our_places[i] = c->peers > 1 ? i ^ 1 : 0;
        if (n->topology == MPI_GRAPH) {
            int count, *theirs = graph_neighbours(c, n->ranks[i], &count);
            if (only_place_of(c->rank, theirs, count) < 0 &&
                only_place_of(n->ranks[i], n->ranks, c->peers) >= 0)
                trial_reject(c->t, "the graph must have each edge at both of its ends");
            n->our_places[i] = only_place_of(c->rank, theirs, count);
        }
        if (only_place_of(n->ranks[i], n->ranks, c->peers) < 0)
            n->our_places[i] = -1;
    }
}

static void plan_gathering(struct collective *c)
{
    struct neighbourhood *n = c->own = trial_alloc(c->t, 1, sizeof *n);
    find_neighbours(c, n);
    find_our_places(c, n);
    c->t->send_bytes = c->t->send_block;
    c->t->recv_bytes = size_times(c->t->recv_block, c->peers);
    plan_v(c);
}

static void plan_exchange(struct collective *c)
{
    plan_gathering(c);
    c->t->send_bytes = size_times(c->t->send_block, c->peers);
}

static void setup_neighbours(struct collective *c)
{
    struct neighbourhood *n = c->own;
    const int weights[] = { 1, 1 };
    if (n->topology != MPI_CART && n->topology != MPI_GRAPH)
        MPI_Dist_graph_create_adjacent(c->t->comm, c->peers, n->ranks, weights, c->peers, n->ranks,
                                       weights, MPI_INFO_NULL, 0, &c->comm);
    setup_v(c);
}

static void setup_in_bytes(struct collective *c)
{
    setup_neighbours(c);
    c->out = make_blocks(c, sent_to_each, c->a->send_type, extent_of(c->a->send_type), true);
    c->in = make_blocks(c, received_from_each, c->a->recv_type, extent_of(c->a->recv_type), true);
}

static void free_ring(struct collective *c)
{
    if (c->comm != c->t->comm)
        MPI_Comm_free(&c->comm);
}

static void verify_gathering(struct collective *c)
{
    const struct neighbourhood *n = c->own;
    for (int i = 0; i < c->peers; i++)
        if (n->ranks[i] != MPI_PROC_NULL)
            expect_copy(c->t, received_block(c, i), n->ranks[i], sent_block(c, 0));
}

static void verify_exchange(struct collective *c)
{
    const struct neighbourhood *n = c->own;
    for (int i = 0; i < c->peers; i++)
        if (n->ranks[i] != MPI_PROC_NULL && n->our_places[i] >= 0)
            expect_copy(c->t, received_block(c, i), n->ranks[i], sent_block(c, n->our_places[i]));
}

#define GATHERS                                                                                    \
    alltoall_params, .plan = plan_gathering, .makes_comm = true, .teardown = free_ring,            \
                     .verify = verify_gathering
#define EXCHANGES                                                                                  \
    alltoall_params, .plan = plan_exchange, .makes_comm = true, .teardown = free_ring,             \
                     .verify = verify_exchange

const struct operation neighbour_operations[] = {
    { "Neighbor_allgather", "Ineighbor_allgather",
      "Collect a block from each neighbour: in the communicator's topology, or else in a ring.",
      GATHERS, CALLS(Neighbor_allgather), .setup = setup_neighbours },
    { "Neighbor_allgatherv", "Ineighbor_allgatherv", "The same through the v form.", GATHERS,
      CALLS(Neighbor_allgatherv), .setup = setup_neighbours },
    { "Neighbor_alltoall", "Ineighbor_alltoall", "Trade a block of its own with each neighbour.",
      EXCHANGES, CALLS(Neighbor_alltoall), .setup = setup_neighbours },
    { "Neighbor_alltoallv", "Ineighbor_alltoallv", "The same through the v form.", EXCHANGES,
      CALLS(Neighbor_alltoallv), .setup = setup_neighbours },
    { "Neighbor_alltoallw", "Ineighbor_alltoallw", "The same through the w form.", EXCHANGES,
      CALLS(Neighbor_alltoallw), .setup = setup_in_bytes },
    { 0 },
};

ON_LOAD(neighbourhood)
{
    add_form(SKAMPI_ORIGIN(struct measurement), &blocking_form, neighbour_operations);
}
