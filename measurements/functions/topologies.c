#include <skampi/arithmetic.h>
#include <skampi/settings.h>
#include <string.h>

/* clang-format off */
#define INTS(name) { name, .kind = PARAM_INTS }
#define PARENT { "c", .kind = PARAM_COMM }
#define REORDER { "reorder", .kind = PARAM_INT }
/* clang-format on */
#define MAKES_TOPOLOGY .returns = PARAM_COMM, .collective = OVER_FIRST_ARGUMENT

/* Of the entries that are not 0; -1 if one is negative. */
static double product_of_given(struct ints dims, int *zeros)
{
    double product = 1;
    *zeros = 0;
    for (int i = 0; i < dims.count; i++) {
        if (dims.items[i] < 0)
            return -1;
        *zeros += dims.items[i] == 0;
        product *= dims.items[i] ? dims.items[i] : 1;
    }
    return product;
}

FUNCTION(dims_create, .doc = "dims, with its zeros filled in by MPI_Dims_create.",
         TAKES({ "nodes", .kind = PARAM_POSITIVE }, INTS("dims")), .returns = PARAM_INTS)
{
    int nodes = (int)call->args[0].integer, zeros;
    struct ints given = call->args[1].ints;
    double product = product_of_given(given, &zeros);
    if (product < 0 || product > nodes || nodes % (int)product || (!zeros && product != nodes)) {
        call_reject(call, "no grid of %d nodes has these dimensions", nodes);
        return;
    }
    int *dims = call_alloc(call, given.count, sizeof *dims);
    memcpy(dims, given.items, given.count * sizeof *dims);
    MPI_Dims_create(nodes, given.count, dims);
    call_return_ints(call, dims, given.count);
}

/* False, with a null result, on ranks outside the parent or if it is too small. */
static bool has_room(struct call *call, double nodes)
{
    int size;
    call->result.comm = MPI_COMM_NULL;
    if (call->args[0].comm == MPI_COMM_NULL)
        return false;
    MPI_Comm_size(call->args[0].comm, &size);
    if (nodes > size)
        call_reject(call, "the topology needs %.0f ranks, but the communicator has %d", nodes,
                    size);
    return nodes <= size;
}

/* Both start from a copy, for the reason that skampi_copy_comm gives. */
static void make_grid(struct call *call, struct ints dims, struct ints periodic)
{
    MPI_Comm parent = skampi_copy_comm(call->args[0].comm);
    MPI_Cart_create(parent, dims.count, dims.items, periodic.items, call->args[3].integer != 0,
                    &call->result.comm);
    MPI_Comm_free(&parent);
}

static void make_graph(struct call *call, struct ints index, const int *edges, bool reorder)
{
    MPI_Comm parent = skampi_copy_comm(call->args[0].comm);
    MPI_Graph_create(parent, index.count, index.items, edges, reorder, &call->result.comm);
    MPI_Comm_free(&parent);
}

FUNCTION(topology_cartesian, .doc = "A grid, by MPI_Cart_create.", MAKES_TOPOLOGY,
         TAKES(PARENT, INTS("dims"), INTS("periodic"), REORDER))
{
    struct ints dims = call->args[1].ints, periodic = call->args[2].ints;
    int zeros;
    double nodes = product_of_given(dims, &zeros);
    if (dims.count != periodic.count)
        call_reject(call, "dims and periodic must be equally long");
    else if (nodes < 0 || zeros)
        call_reject(call, "each dimension must be at least 1");
    else if (has_room(call, nodes))
        make_grid(call, dims, periodic);
}

static bool all_within(struct ints values, int end)
{
    for (int i = 0; i < values.count; i++)
        if (values.items[i] < 0 || values.items[i] >= end)
            return false;
    return true;
}

static bool counts_up_to(struct ints index, int total)
{
    for (int i = 0; i < index.count; i++)
        if (index.items[i] < (i ? index.items[i - 1] : 0))
            return false;
    return total == (index.count ? index.items[index.count - 1] : 0);
}

FUNCTION(topology_graph, .doc = "A graph, by MPI_Graph_create.", MAKES_TOPOLOGY,
         TAKES(PARENT, INTS("index"), INTS("edges"), REORDER))
{
    struct ints index = call->args[1].ints, edges = call->args[2].ints;
    if (!counts_up_to(index, edges.count))
        call_reject(call, "index must rise to the number of edges, which is %d", edges.count);
    else if (!all_within(edges, index.count))
        call_reject(call, "edges must name nodes from 0 to %d", index.count - 1);
    else if (has_room(call, index.count))
        make_graph(call, index, edges.items, call->args[3].integer);
}

/* A loop on one node is entered once. */
static bool is_entered(struct ints pairs, int end)
{
    return end % 2 == 0 || pairs.items[end] != pairs.items[end - 1];
}

static void create_from_pairs(struct call *call, struct ints pairs, int nodes)
{
    int *index = call_alloc(call, nodes + 1, sizeof *index);
    int *edges = call_alloc(call, pairs.count, sizeof *edges);
    for (int end = 0; end < pairs.count; end++)
        index[pairs.items[end] + 1] += is_entered(pairs, end);
    for (int node = 0; node < nodes; node++)
        index[node + 1] += index[node];
    /* Filling moves each node's entry from its first edge to past its last, as MPI wants it. */
    for (int end = 0; end < pairs.count; end++)
        if (is_entered(pairs, end))
            edges[index[pairs.items[end]]++] = pairs.items[end ^ 1];
    make_graph(call, (struct ints){ index, nodes }, edges, call->args[2].integer);
}

FUNCTION(topology_graph2, .doc = "A graph from a flat list of undirected edges: {u0, v0, u1, v1}.",
         MAKES_TOPOLOGY, TAKES(PARENT, INTS("pairs"), REORDER))
{
    struct ints pairs = call->args[1].ints;
    int highest = -1;
    for (int i = 0; i < pairs.count; i++)
        highest = larger(highest, pairs.items[i]);
    if (pairs.count % 2 || !all_within(pairs, INT32_MAX))
        call_reject(call, "pairs must hold two node numbers, from 0, for each edge");
    else if (has_room(call, highest + 1))
        create_from_pairs(call, pairs, highest + 1);
}
