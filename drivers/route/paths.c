#include "paths.h"

static const int64_t UNREACHED = INT64_MAX / 4;

int map_network_between(const struct map *map, int a, int b)
{
    if (map->node_network != NO_NETWORK && map->seats[a].node == map->seats[b].node)
        return map->node_network;
    uint64_t shared = map->seats[a].networks & map->seats[b].networks;
    return shared ? __builtin_ctzll(shared) : NO_NETWORK;
}

/* A hop outweighs any choice of networks. */
static int64_t cost_of_hop(const struct map *map, int a, int b)
{
    int network = a == b ? NO_NETWORK : map_network_between(map, a, b);
    if (network == NO_NETWORK)
        return UNREACHED;
    return (int64_t)MAX_PATH * MAX_STATEMENTS + (network == map->node_network ? 0 : 1 + network);
}

void search_from(struct search *search, const struct map *map, int from)
{
    bool settled[MAX_GATEWAYS] = { false };
    int64_t *costs = search->costs;
    search->map = map;
    search->from = from;
    for (int i = 0; i < map->gateway_count; i++) {
        costs[i] = cost_of_hop(map, from, map->gateways[i]);
        settled[i] = map->gateways[i] == from;
    }
    for (;;) {
        int nearest = -1;
        for (int i = 0; i < map->gateway_count; i++)
            if (!settled[i] && costs[i] < (nearest < 0 ? UNREACHED : costs[nearest]))
                nearest = i;
        if (nearest < 0)
            return;
        settled[nearest] = true;
        for (int i = 0; i < map->gateway_count; i++) {
            int64_t cost =
                costs[nearest] + cost_of_hop(map, map->gateways[nearest], map->gateways[i]);
            if (!settled[i] && cost < costs[i])
                costs[i] = cost;
        }
    }
}

/* The gateway before `to` on a best path, or -1. `*lot` chooses among equals, and is used up. */
static int step_back(const struct search *search, int to, int *lot)
{
    const struct map *map = search->map;
    int equals[MAX_GATEWAYS], count = 0;
    int64_t best = UNREACHED - 1;
    for (int i = 0; i < map->gateway_count; i++) {
        int64_t cost = search->costs[i] + cost_of_hop(map, map->gateways[i], to);
        if (cost < best) {
            best = cost;
            count = 0;
        }
        if (cost == best)
            equals[count++] = map->gateways[i];
    }
    if (!count)
        return -1;
    int chosen = equals[*lot % count];
    *lot /= count;
    return chosen;
}

int search_path(const struct search *search, int to, int *path)
{
    int count = 0, lot = search->from + to;
    for (path[count++] = to; map_network_between(search->map, search->from, to) == NO_NETWORK;)
        if ((path[count++] = to = step_back(search, to, &lot)) < 0)
            return 0;
    path[count++] = search->from;
    for (int i = 0; i < count / 2; i++) {
        int rank = path[i];
        path[i] = path[count - 1 - i];
        path[count - 1 - i] = rank;
    }
    return count;
}

static bool are_alike(const struct seat *a, const struct seat *b)
{
    return a->networks == b->networks && a->node == b->node && a->is_gateway == b->is_gateway;
}

static bool has_path(const struct search *search, int to)
{
    const struct map *map = search->map;
    bool found = map_network_between(map, search->from, to) != NO_NETWORK;
    for (int i = 0; i < map->gateway_count && !found; i++)
        found = search->costs[i] + cost_of_hop(map, map->gateways[i], to) < UNREACHED;
    return found;
}

/* Ranks that are alike have the same paths, so two of each kind stand for all. */
static int choose_samples(const struct map *map, int *samples)
{
    int count = 0;
    for (int rank = 0; rank < map->size; rank++) {
        int alike = 0;
        for (int i = count - 1; i >= 0 && alike < 2; i--)
            alike += are_alike(&map->seats[samples[i]], &map->seats[rank]);
        if (alike < 2)
            samples[count++] = rank;
    }
    return count;
}

bool map_find_unjoined(const struct map *map, int *scratch, int *a, int *b)
{
    struct search search;
    int count = choose_samples(map, scratch);
    for (int i = 0; i < count; i++) {
        search_from(&search, map, *a = scratch[i]);
        for (int j = i + 1; j < count; j++)
            if (!has_path(&search, *b = scratch[j]))
                return true;
    }
    return false;
}

void map_cluster_distances(const struct map *map, uint8_t distances[MAX_STATEMENTS][MAX_STATEMENTS])
{
    uint64_t networks[MAX_STATEMENTS] = { 0 };
    int count = map->cluster_count;
    for (int rank = 0; rank < map->size; rank++)
        networks[map->seats[rank].cluster] |= map->seats[rank].networks;
    for (int a = 0; a < count; a++)
        for (int b = 0; b < count; b++)
            distances[a][b] = a == b ? 0 : networks[a] & networks[b] ? 1 : MAX_STATEMENTS;
    for (int via = 0; via < count; via++)
        for (int a = 0; a < count; a++)
            for (int b = 0; b < count; b++)
                if (distances[a][via] + distances[via][b] < distances[a][b])
                    distances[a][b] = distances[a][via] + distances[via][b];
}
