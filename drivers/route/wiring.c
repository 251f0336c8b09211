#include "wiring.h"
#include "paths.h"
#include <skampi/arithmetic.h>
#include <skampi/topology.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOBODY = -1 };

/* A rank's part in the path between ranks low and high. */
struct duty {
    int rank, low, high;
    struct side {
        int next, hops; /* towards that end */
    } down, up;
    int crossings;
};

struct duties {
    struct duty *items;
    int count;
};

static int count_crossings(const struct map *map, const int *path, int length)
{
    int crossings = 0;
    for (int i = 1; i < length; i++)
        crossings += map->seats[path[i - 1]].cluster != map->seats[path[i]].cluster;
    return crossings;
}

static void note_path(struct link *link, const struct map *map, const int *path, int length)
{
    char text[400];
    int used = snprintf(text, sizeof text, "%d", path[0]);
    for (int i = 1; i < length && used < (int)sizeof text; i++)
        used +=
            snprintf(text + used, sizeof text - used, " (%s) %d",
                     map->networks[map_network_between(map, path[i - 1], path[i])].name, path[i]);
    link_note(link, "route", "%s", text);
}

/* With `items` NULL, it only counts. */
static void list_duties(struct link *link, const struct search *search, struct duties *duties)
{
    int path[MAX_PATH];
    duties->count = 0;
    for (int slot = 0; slot < link->peer_count; slot++) {
        int high = link->peers[slot].rank;
        int length = high > link->rank ? search_path(search, high, path) : 0;
        int crossings = count_crossings(search->map, path, length);
        for (int i = 0; i < length && duties->items; i++)
            duties->items[duties->count + i] =
                (struct duty){ path[i],
                               link->rank,
                               high,
                               .down = { i ? path[i - 1] : NOBODY, i },
                               .up = { i + 1 < length ? path[i + 1] : NOBODY, length - 1 - i },
                               crossings };
        for (int i = 1; i < length - 1; i++)
            link_add_gateway(link, path[i]);
        duties->count += length;
    }
}

static int by_rank(const void *a, const void *b)
{
    return ((const struct duty *)a)->rank - ((const struct duty *)b)->rank;
}

static struct duties exchange(struct link *link, struct duties given)
{
    int *counts[2], *starts[2], bytes = 0;
    for (int i = 0; i < 2; i++) {
        counts[i] = link_alloc(link, link->size, sizeof(int));
        starts[i] = link_alloc(link, link->size, sizeof(int));
    }
    qsort(given.items, given.count, sizeof *given.items, by_rank);
    for (int i = given.count - 1; i >= 0; i--) {
        counts[0][given.items[i].rank] += sizeof(struct duty);
        starts[0][given.items[i].rank] = i * (int)sizeof(struct duty);
    }
    PMPI_Alltoall(counts[0], 1, MPI_INT, counts[1], 1, MPI_INT, link->comm);
    for (int rank = 0; rank < link->size; bytes += counts[1][rank++])
        starts[1][rank] = bytes;
    struct duties own = { link_alloc(link, bytes, 1), bytes / (int)sizeof(struct duty) };
    PMPI_Alltoallv(given.items, counts[0], starts[0], MPI_BYTE, own.items, counts[1], starts[1],
                   MPI_BYTE, link->comm);
    return own;
}

static struct duties learn_duties(struct link *link, const struct map *map)
{
    struct search search;
    struct duties given = { 0 };
    search_from(&search, map, link->rank);
    list_duties(link, &search, &given);
    given.items = link_alloc(link, given.count, sizeof *given.items);
    list_duties(link, &search, &given);
    return exchange(link, given);
}

static void note_last_path(struct link *link, const struct map *map)
{
    struct search search;
    int path[MAX_PATH], peer = link->peers[link->peer_count - 1].rank;
    search_from(&search, map, smaller(peer, link->rank));
    note_path(link, map, path, search_path(&search, larger(peer, link->rank), path));
}

static bool is_direct(const struct duty *duty)
{
    return duty->down.hops + duty->up.hops == 1;
}

/* Opens each network that any rank needs, for the direct pairs or for the others. */
static int open_networks(struct link *link, const struct map *map, struct duties duties,
                         bool direct, struct link **opened)
{
    struct route *route = link->state;
    int *networks = link_alloc(link, link->size, sizeof *networks); /* by rank, counted from 1 */
    int *peers = link_alloc(link, link->size, sizeof *peers);
    int needed[MAX_STATEMENTS] = { false };
    for (const struct duty *duty = duties.items; duty < duties.items + duties.count; duty++) {
        const int neighbours[] = { duty->down.next, duty->up.next };
        for (int i = 0; i < 2 && is_direct(duty) == direct; i++) {
            if (neighbours[i] == NOBODY)
                continue;
            int network = map_network_between(map, link->rank, neighbours[i]);
            networks[neighbours[i]] = 1 + network;
            needed[network] = true;
        }
    }
    PMPI_Allreduce(MPI_IN_PLACE, needed, MAX_STATEMENTS, MPI_INT, MPI_LOR, link->comm);
    for (int network = 0; network < MAX_STATEMENTS; network++) {
        int count = 0;
        if (!needed[network])
            continue;
        for (int rank = 0; rank < link->size; rank++)
            if (networks[rank] == 1 + network)
                peers[count++] = rank;
        if (!(opened[network] = link_open_inner(link, map->networks[network].layer, peers, count)))
            return -1;
        if (link_has_peers(opened[network]))
            route->busy[route->busy_count++] = opened[network];
    }
    return 0;
}

/* A lane, before it is made. */
struct lane_key {
    int rank, hops_left, is_outgoing;
};

static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct lane_key));
}

static int by_ends(const void *a, const void *b)
{
    const struct circuit *x = a, *y = b;
    return x->from != y->from ? x->from - y->from : x->to - y->to;
}

struct circuit *route_circuit(const struct route *route, int from, int to)
{
    return bsearch(&(struct circuit){ .from = from, .to = to }, route->circuits,
                   route->circuit_count, sizeof *route->circuits, by_ends);
}

/* Sorted, and each once. */
static struct lane_key *list_lanes(struct link *link, struct duties duties, int *count)
{
    struct lane_key *keys = link_alloc(link, 4 * (size_t)duties.count, sizeof *keys);
    size_t listed = 0;
    for (const struct duty *duty = duties.items; duty < duties.items + duties.count; duty++) {
        const struct side sides[] = { duty->down, duty->up };
        for (int i = 0; i < 2 && !is_direct(duty); i++) {
            if (sides[i].next == NOBODY)
                continue;
            keys[listed++] = (struct lane_key){ sides[i].next, sides[i].hops - 1, true };
            keys[listed++] = (struct lane_key){ sides[i].next, sides[1 - i].hops, false };
        }
    }
    qsort(keys, listed, sizeof *keys, by_key);
    for (size_t i = 0; i < listed; i++)
        if (i == 0 || by_key(&keys[i], &keys[*count - 1]) != 0)
            keys[(*count)++] = keys[i];
    return keys;
}

static void add_circuit(struct route *route, const struct lane_key *keys, int from, int to,
                        struct side side)
{
    if (side.next == NOBODY)
        return;
    const struct lane_key *key = bsearch(&(struct lane_key){ side.next, side.hops - 1, true }, keys,
                                         route->lane_count, sizeof *keys, by_key);
    route->circuits[route->circuit_count++] =
        (struct circuit){ from, to, .lane = &route->lanes[key - keys] };
}

static void lay_lanes(struct link *link, const struct map *map, struct duties duties,
                      struct link *const *trunks)
{
    struct route *route = link->state;
    const struct lane_key *keys = list_lanes(link, duties, &route->lane_count);
    route->lanes = link_alloc(link, route->lane_count, sizeof *route->lanes);
    for (int i = 0; i < route->lane_count; i++) {
        int network = map_network_between(map, link->rank, keys[i].rank);
        route->lanes[i] = (struct lane){ trunks[network], network, keys[i].rank, keys[i].hops_left,
                                         .is_outgoing = keys[i].is_outgoing };
    }
    route->circuits = link_alloc(link, 2 * (size_t)duties.count, sizeof *route->circuits);
    for (const struct duty *duty = duties.items; duty < duties.items + duties.count; duty++) {
        if (is_direct(duty))
            continue;
        add_circuit(route, keys, duty->low, duty->high, duty->up);
        add_circuit(route, keys, duty->high, duty->low, duty->down);
    }
    qsort(route->circuits, route->circuit_count, sizeof *route->circuits, by_ends);
}

static void set_ways(struct link *link, const struct map *map, struct duties duties,
                     struct link *const *directs)
{
    struct route *route = link->state;
    route->ways = link_alloc(link, link->peer_count, sizeof *route->ways);
    route->slots = link_alloc(link, link->size, sizeof *route->slots);
    for (int slot = 0; slot < link->peer_count; slot++)
        route->slots[link->peers[slot].rank] = slot;
    for (const struct duty *duty = duties.items; duty < duties.items + duties.count; duty++) {
        if (duty->down.hops && duty->up.hops)
            continue;
        int peer = duty->up.hops ? duty->high : duty->low;
        struct way *way = &route->ways[route->slots[peer]];
        way->crossings = duty->crossings;
        if (is_direct(duty))
            way->direct = directs[map_network_between(map, link->rank, peer)];
        else
            way->lane = route_circuit(route, link->rank, peer)->lane;
    }
}

int route_wire(struct link *link, const struct map *map)
{
    struct link *directs[MAX_STATEMENTS], *trunks[MAX_STATEMENTS];
    struct duties duties = learn_duties(link, map);
    if (open_networks(link, map, duties, true, directs) ||
        open_networks(link, map, duties, false, trunks))
        return -1;
    lay_lanes(link, map, duties, trunks);
    set_ways(link, map, duties, directs);
    if (link->peer_count)
        note_last_path(link, map);
    return 0;
}
