/* paths.h: shortest paths, by Dijkstra's algorithm among the gateways, since no other rank
 * forwards. */
#pragma once
#include "map.h"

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
