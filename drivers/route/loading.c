#include "loading.h"
#include "drawing.h"
#include "parser.h"
#include "paths.h"
#include <errno.h>
#include <skampi/topology.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)MAX_STATEMENTS <= (int)MAX_CLUSTERS, "every cluster needs its distance");

static int report(struct link *link, const char *path, const struct mistake *mistake)
{
    if (mistake->line)
        link_reject(link, "%s:%d: %s", path, mistake->line, mistake->what);
    else
        link_reject(link, "%s: %s", path, mistake->what);
    return link_hint(link, "%s", mistake->advice);
}

static int read_description(struct link *link, const char *path, struct description *description)
{
    char *bytes = link_alloc(link, MAX_TOPOLOGY_BYTES + 1, 1);
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(bytes, 1, MAX_TOPOLOGY_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause) {
        link_reject(link, "cannot read %s: %s", path, strerror(cause));
        return link_hint(link, "rank 0 looks in its working directory, beside the parameter file, "
                               "and among the shipped files");
    }
    struct mistake mistake;
    return description_parse(bytes, size, description, &mistake) ? report(link, path, &mistake) : 0;
}

static int check_layers(struct link *link, const char *path, const struct description *description)
{
    for (int i = 0; i < description->count; i++) {
        const struct statement *statement = &description->statements[i];
        if (*statement->layer && link_check_inner(link, statement->layer))
            return link_locate(link, "%s:%d", path, statement->line);
    }
    return 0;
}

/* Without a job, all ranks are taken to share a host, which gives the most paths. */
static struct map *draw(struct link *link, const char *path, const struct description *description)
{
    int size = link->size ? link->size : description_implied_size(description);
    struct mistake mistake;
    if (!size) {
        if (description_check_joined(description, &mistake))
            report(link, path, &mistake);
        return NULL;
    }
    const char **hosts = link_alloc(link, size, sizeof *hosts);
    for (int rank = 0; rank < size; rank++)
        hosts[rank] = link->size ? skampi_host_name(rank) : "";
    struct map *map = link_alloc(link, 1, map_bytes(size));
    if (map_draw(description, size, hosts, map, &mistake) == 0)
        return map;
    report(link, path, &mistake);
    return NULL;
}

/* NULL if it fails, or if only a job could tell. */
static struct map *load(struct link *link, bool with_layers)
{
    const char *path = link_find_file(link, link_text(link, "file"));
    struct description description = { 0 };
    struct map *map = NULL;
    if (read_description(link, path, &description) == 0 &&
        (!with_layers || check_layers(link, path, &description) == 0))
        map = draw(link, path, &description);
    description_free(&description);
    return map;
}

int topology_check(struct link *link)
{
    if (!*link_text(link, "file")) {
        link_reject(link, "route needs a topology");
        return link_hint(link, "name its file, as in route:file=two_clusters.topology");
    }
    const struct map *map = load(link, true);
    if (map && link->size)
        topology_publish(link, map);
    return map || !link->size ? 0 : -1;
}

const struct map *topology_share(struct link *link)
{
    struct map *map =
        link->rank == 0 ? load(link, false) : link_alloc(link, 1, map_bytes(link->size));
    if (link_agree(link))
        return NULL;
    PMPI_Bcast(map, (int)map_bytes(link->size), MPI_BYTE, 0, link->comm);
    return map;
}

void topology_publish(struct link *link, const struct map *map)
{
    uint8_t distances[MAX_STATEMENTS][MAX_STATEMENTS];
    struct place *places = link_alloc(link, map->size, sizeof *places);
    map_cluster_distances(map, distances);
    for (int rank = 0; rank < map->size; rank++) {
        const struct seat *seat = &map->seats[rank];
        places[rank] =
            (struct place){ seat->cluster, map->cluster_count, .is_gateway = seat->is_gateway };
        for (int other = 0; other < map->cluster_count; other++)
            if (other != seat->cluster)
                places[rank].detours[other] = distances[seat->cluster][other] - 1;
    }
    link_set_places(link, places);
}
