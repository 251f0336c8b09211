/* topology.h: where a rank stands among the clusters that a layer joins.
 * Under a layer that knows no clusters, each node is one, and its lowest rank is its gateway. */
#pragma once
#include <skampi/function.h>
#include <skampi/link.h>

enum { MAX_CLUSTERS = 64 };

/* Passed by value and in arrays, so it never grows: a new fact gets a function of its own. */
struct place {
    int cluster, cluster_count; /* clusters count from 0 */
    bool is_gateway;
    uint8_t detours[MAX_CLUSTERS]; /* see place_distance */
};

/* How many links between clusters lie between the two. */
static inline int place_distance(const struct place *from, const struct place *to)
{
    if (from->cluster == to->cluster)
        return 0;
    return 1 + (to->cluster < MAX_CLUSTERS ? from->detours[to->cluster] : 0);
}

/* This rank's place under an open layer. */
SKAMPI_API struct place link_place(const struct link *);

/* The same for a function, by the layer's name on rank 0. Collective over the world. A wrong name
 * rejects the call on every rank. */
SKAMPI_API struct place call_place(struct call *, const char *layer);

/* For a driver that knows clusters: the places of all world ranks, which are copied. It says so at
 * the end of both `check` and `open`, and thus overrules the layers that it owns. */
SKAMPI_API void link_set_places(struct link *, const struct place *places);

/* From `open`, on at least one end of a pair: that world rank relays the pair's messages. */
SKAMPI_API void link_add_gateway(struct link *, int rank);
