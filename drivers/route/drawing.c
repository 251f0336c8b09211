#include "drawing.h"
#include "host_pattern.h"
#include "parser.h"
#include "paths.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct drawing {
    const struct description *description;
    const char *const *hosts;
    struct map *map;
    struct mistake *mistake;
    uint64_t *listed; /* by rank: the statements that hold it */
    uint64_t of_kind[GATEWAYS + 1];
};

static uint64_t bit(int statement)
{
    return (uint64_t)1 << statement;
}

static bool holds(const struct drawing *d, int statement, const struct member *member, int rank)
{
    switch (member->kind) {
    case RANKS:
        return rank >= member->low && rank <= member->high;
    case RANKS_FROM:
        return rank >= member->low;
    case PART:
        return (int64_t)rank * member->high / d->map->size == member->low - 1;
    case HOSTS:
        return host_pattern_matches(member->pattern, d->hosts[rank]);
    case NAMED:
        return d->listed[rank] & bit(member->low);
    default:
        return d->listed[rank] & d->of_kind[GATEWAYS] & (bit(statement) - 1);
    }
}

static int refuse_member(const struct drawing *d, int statement, const struct member *member)
{
    int line = d->description->statements[statement].line, size = d->map->size;
    if (member->kind == HOSTS)
        return mistake_at(d->mistake, line, "correct the pattern, or start ranks on that host",
                          "%.80s matches no host of this job; rank 0 is on %.80s", member->word,
                          d->hosts[0]);
    return mistake_at(d->mistake, line, "start more ranks, or change the file",
                      "%.80s needs more ranks than this job's %d", member->word, size);
}

static int list_member(struct drawing *d, int statement, const struct member *member)
{
    int size = d->map->size, found = 0;
    for (int i = 0; i < size && (member->pick == EVERY || !found); i++) {
        int rank = member->pick == LAST ? size - 1 - i : i;
        if (holds(d, statement, member, rank)) {
            d->listed[rank] |= bit(statement);
            found++;
        }
    }
    if (!found || (member->kind == RANKS && member->high >= size))
        return refuse_member(d, statement, member);
    return 0;
}

static int list_statement(struct drawing *d, int index)
{
    const struct statement *statement = &d->description->statements[index];
    struct network *network = &d->map->networks[index];
    d->of_kind[statement->kind] |= bit(index);
    snprintf(network->name, sizeof network->name, "%s",
             statement->kind == NODES ? "nodes" : statement->name);
    snprintf(network->layer, sizeof network->layer, "%s", statement->layer);
    if (statement->kind == NODES)
        d->map->node_network = index;
    for (int i = 0; i < statement->member_count; i++)
        if (list_member(d, index, &statement->members[i]))
            return -1;
    return 0;
}

static const struct statement *first_of(const struct drawing *d, uint64_t statements)
{
    return &d->description->statements[__builtin_ctzll(statements)];
}

static int seat_rank(struct drawing *d, int rank)
{
    struct map *map = d->map;
    struct seat *seat = &map->seats[rank];
    uint64_t clusters = d->listed[rank] & d->of_kind[CLUSTER], later = clusters & (clusters - 1);
    uint64_t gateway_lines = d->listed[rank] & d->of_kind[GATEWAYS];
    if (!clusters)
        return mistake_at(
            d->mistake, 0, "add it to a cluster line; a range such as 8- goes to the last rank",
            "rank %d%s%.80s is in no cluster", rank, *d->hosts[rank] ? " on " : "", d->hosts[rank]);
    if (later && !gateway_lines)
        return mistake_at(d->mistake, first_of(d, later)->line,
                          "only a gateway may be in two clusters",
                          "rank %d is in cluster %s already", rank, first_of(d, clusters)->name);
    if (gateway_lines && map->gateway_count == MAX_GATEWAYS)
        return mistake_at(d->mistake, first_of(d, gateway_lines)->line,
                          "first(host(NAME)) is one rank of a host",
                          "the gateways are beyond the limit of %d", MAX_GATEWAYS);
    if (gateway_lines)
        map->gateways[map->gateway_count++] = rank;
    seat->is_gateway = gateway_lines;
    seat->cluster =
        __builtin_popcountll(d->of_kind[CLUSTER] & (bit(__builtin_ctzll(clusters)) - 1));
    for (int i = 0; i < d->description->count; i++)
        seat->networks |= *map->networks[i].layer ? d->listed[rank] & bit(i) : 0;
    return 0;
}

static int check_clusters_have_ranks(const struct drawing *d)
{
    uint64_t empty = d->of_kind[CLUSTER];
    for (int rank = 0; rank < d->map->size; rank++)
        empty &= ~bit(__builtin_ctzll(d->listed[rank] & d->of_kind[CLUSTER]));
    if (!empty)
        return 0;
    return mistake_at(d->mistake, first_of(d, empty)->line, "make it a network",
                      "all ranks of %s belong to earlier clusters", first_of(d, empty)->name);
}

/* `firsts` is room for a number for each rank. */
static void find_nodes(const struct drawing *d, int *firsts)
{
    struct seat *seats = d->map->seats;
    for (int rank = 0, count = 0; rank < d->map->size; rank++) {
        int node = count - 1; /* the latest is the likeliest */
        while (node >= 0 && (seats[firsts[node]].cluster != seats[rank].cluster ||
                             strcmp(d->hosts[firsts[node]], d->hosts[rank]) != 0))
            node--;
        if (node < 0)
            firsts[node = count++] = rank;
        seats[rank].node = firsts[node];
    }
}

static int check_paths(const struct drawing *d, int *scratch)
{
    int a, b;
    if (!map_find_unjoined(d->map, scratch, &a, &b))
        return 0;
    const struct statement *of_a = first_of(d, d->listed[a] & d->of_kind[CLUSTER]),
                           *of_b = first_of(d, d->listed[b] & d->of_kind[CLUSTER]);
    return mistake_at(
        d->mistake, of_b->line,
        of_a == of_b
            ? "end the cluster's line with: over LAYER"
            : "put both on one network, or name gateways that are on the networks of both sides",
        "no path leads from rank %d in %s to rank %d in %s", a, of_a->name, b, of_b->name);
}

static int draw(struct drawing *d, int *scratch)
{
    for (int i = 0; i < d->description->count; i++)
        if (list_statement(d, i))
            return -1;
    d->map->cluster_count = __builtin_popcountll(d->of_kind[CLUSTER]);
    for (int rank = 0; rank < d->map->size; rank++)
        if (seat_rank(d, rank))
            return -1;
    if (check_clusters_have_ranks(d))
        return -1;
    if (d->map->node_network != NO_NETWORK)
        find_nodes(d, scratch);
    return check_paths(d, scratch);
}

int map_draw(const struct description *description, int size, const char *const *hosts,
             struct map *map, struct mistake *mistake)
{
    struct drawing d = { description, hosts, map, mistake,
                         .listed = calloc(size, sizeof *d.listed) };
    int *scratch = calloc(size, sizeof *scratch);
    map->size = size;
    map->node_network = NO_NETWORK;
    int status =
        d.listed && scratch ? draw(&d, scratch) : mistake_at(mistake, 0, "", "out of memory");
    free(d.listed);
    free(scratch);
    return status;
}
