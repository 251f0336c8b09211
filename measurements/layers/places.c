/* The topology, as parameter files see it. */
#include <skampi/settings.h>
#include <skampi/topology.h>

#define TAKES_LAYER TAKES({ "layer", .kind = PARAM_LAYER }), .collective = OVER_WORLD

FUNCTION(get_cluster, TAKES_LAYER, .returns = PARAM_INT,
         .doc = "This rank's cluster under a route, from 0; under other layers, its node.")
{
    call->result.integer = call_place(call, call->args[0].string).cluster;
}

FUNCTION(get_cluster_count, TAKES_LAYER, .returns = PARAM_INT,
         .doc = "The number of a route's clusters; under other layers, of nodes.")
{
    call->result.integer = call_place(call, call->args[0].string).cluster_count;
}

FUNCTION(comm_cluster, TAKES_LAYER, .returns = PARAM_COMM,
         .doc = "On each rank, the ranks of its own cluster.")
{
    int cluster = call_place(call, call->args[0].string).cluster;
    call->result.comm = skampi_split_comm(MPI_COMM_WORLD, cluster, 0);
}

FUNCTION(comm_gateways, TAKES_LAYER, .returns = PARAM_COMM,
         .doc = "A route's gateways; under other layers, the lowest rank of each node.")
{
    bool is_gateway = call_place(call, call->args[0].string).is_gateway;
    call->result.comm = skampi_split_comm(MPI_COMM_WORLD, is_gateway ? 0 : MPI_UNDEFINED, 0);
}

FUNCTION(comm_node, .collective = OVER_WORLD, .returns = PARAM_COMM,
         .doc = "On each rank, the ranks of its own node.")
{
    call->result.comm = skampi_split_comm(MPI_COMM_WORLD, skampi_node(), 0);
}
