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

/* Fills a zeroed map for `size` ranks on these hosts. It fails unless every pair has a path. */
int map_draw(const struct description *, int size, const char *const *hosts, struct map *,
             struct mistake *);

/* The rest is in paths.c. */

/* The best network that two different ranks share. */
int map_network_between(const struct map *, int a, int b);

/* What it costs to get from one rank to each gateway. */
struct search {
    const struct map *map;
    int from;
    int64_t costs[MAX_GATEWAYS];
};

void search_from(struct search *, const struct map *, int from);

/* Writes the path's ranks, both ends too, and returns their number; 0 if there is none.
 * It has the fewest hops, and then the earliest networks. Pairs are dealt among equal paths. */
enum { MAX_PATH = MAX_GATEWAYS + 2 };
int search_path(const struct search *, int to, int *path);

/* False if every pair has a path. `scratch` is room for a number for each rank. */
bool map_find_unjoined(const struct map *, int *scratch, int *a, int *b);

/* How many links lie between two clusters. */
void map_cluster_distances(const struct map *, uint8_t distances[MAX_STATEMENTS][MAX_STATEMENTS]);
