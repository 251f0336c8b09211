/* map.h: a topology for one job: where each rank stands, and the way from one to another.
 * Networks are numbered by their statements. Nothing here knows of MPI. */
#pragma once
#include "description.h"
#include <stdint.h>

enum { MAX_GATEWAYS = 1024, NO_NETWORK = -1 };

struct seat {
    uint64_t networks; /* a bit for each that it is on, but for that of the nodes */
    int cluster;
    int node; /* the lowest rank of its host and cluster; 0 if nodes have no network */
    bool is_gateway;
};

/* Flat, so that it can be sent. */
struct map {
    struct network {
        char name[MAX_NAME_BYTES + 1], layer[MAX_WORD_BYTES + 1]; /* "" if it is no network */
    } networks[MAX_STATEMENTS];
    int node_network;
    int cluster_count, gateway_count, size;
    int gateways[MAX_GATEWAYS];
    struct seat seats[];
};

static inline size_t map_bytes(int size)
{
    return sizeof(struct map) + (size_t)size * sizeof(struct seat);
}
