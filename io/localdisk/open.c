/* open.c: the life of a file: open, with its hints; close; delete. */
#include "checksum.h"
#include "file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_STRIPE_BYTES = 2 << 20, MAX_STRIPE_BYTES = 1 << 30, HINT_BYTES = 64 };

static const struct layout *layout_named(const char *name)
{
    static const struct layout *const layouts[] = { &localdisk_striped, &localdisk_log };
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (strcmp(layouts[i]->name, name) == 0)
            return layouts[i];
    return NULL;
}

/* The hint, else the environment variable, else NULL. */
static const char *setting(MPI_Info info, const char *key, const char *variable,
                           char value[HINT_BYTES])
{
    int found = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, key, HINT_BYTES - 1, value, &found);
    const char *text = found ? value : getenv(variable);
    return text && *text ? text : NULL;
}

static int choose_shape(MPI_Info info, int most_ranks_on_a_node, struct manifest *shape)
{
    char value[HINT_BYTES], *rest = "";
    const char *text = setting(info, "localdisk_layout", "SKAMPI_LOCALDISK_LAYOUT", value);
    const struct layout *layout = text ? layout_named(text) : &localdisk_striped;
    if (!layout)
        return FAIL(MPI_ERR_INFO_VALUE,
                    "localdisk_layout or SKAMPI_LOCALDISK_LAYOUT is '%s': use striped or log",
                    text);
    stpcpy(shape->layout, layout->name);
    text = setting(info, "localdisk_stripe_size", "SKAMPI_LOCALDISK_STRIPE_SIZE", value);
    shape->stripe_bytes = text ? strtoll(text, &rest, 10) : DEFAULT_STRIPE_BYTES;
    if (*rest || shape->stripe_bytes < 1 || shape->stripe_bytes > MAX_STRIPE_BYTES)
        return FAIL(MPI_ERR_INFO_VALUE,
                    "localdisk_stripe_size or SKAMPI_LOCALDISK_STRIPE_SIZE is '%s': "
                    "use a number of bytes from 1 to %d",
                    text, MAX_STRIPE_BYTES);
    if (layout == &localdisk_striped)
        shape->lanes = (int)smaller(MAX_LANES, 4 * (int64_t)most_ranks_on_a_node - 3);
    return 0;
}

static int check_amode(int amode)
{
    int access = amode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
    if (access != MPI_MODE_RDONLY && access != MPI_MODE_WRONLY && access != MPI_MODE_RDWR)
        return FAIL(MPI_ERR_AMODE, "give exactly one of MPI_MODE_RDONLY, _WRONLY and _RDWR");
    if (access == MPI_MODE_RDONLY && (amode & (MPI_MODE_CREATE | MPI_MODE_EXCL)))
        return FAIL(MPI_ERR_AMODE, "MPI_MODE_RDONLY excludes MPI_MODE_CREATE and MPI_MODE_EXCL");
    if (access == MPI_MODE_RDWR && (amode & MPI_MODE_SEQUENTIAL))
        return FAIL(MPI_ERR_AMODE, "MPI_MODE_RDWR excludes MPI_MODE_SEQUENTIAL");
    return 0;
}

/* Without threads, a node is served by the lowest of the file's own ranks there. */
static int map_ranks(struct localdisk_file *file, int *ranks_on_node)
{
    const struct localdisk *disks = file->disks;
    MPI_Group group, attached;
    int error = 0;
    memcpy(file->reach.server, disks->always.server, disks->node_count * sizeof(int));
    PMPI_Comm_group(file->comm, &group);
    PMPI_Comm_group(disks->comm, &attached);
    for (int rank = 0, there; !error && rank < file->size; rank++) {
        PMPI_Group_translate_ranks(group, 1, &rank, attached, &there);
        if (there == MPI_UNDEFINED) {
            error = FAIL(MPI_ERR_COMM, "rank %d of the communicator belongs to another job", rank);
        } else if (ranks_on_node[disks->node_of_rank[there]]++ == 0) {
            file->steward[disks->node_of_rank[there]] = rank;
            if (!disks->threaded)
                file->reach.server[disks->node_of_rank[there]] = there;
        }
    }
    PMPI_Group_free(&group);
    PMPI_Group_free(&attached);
    return error;
}

static int use_layout(struct localdisk_file *file)
{
    const struct manifest *manifest = &file->place.manifest;
    file->layout = layout_named(manifest->layout);
    if (!file->layout || (file->layout == &localdisk_striped) != (manifest->lanes > 0))
        return FAIL(MPI_ERR_UNSUPPORTED_OPERATION, "its layout '%s' is unknown to this library",
                    manifest->layout);
    file->batch.reach = &file->reach;
    file->batch.place = &file->place;
    file->batch.kind = file->layout->kind;
    return 0;
}

static int open_on_root(struct localdisk_file *file, MPI_Info info, const int *ranks_on_node)
{
    struct manifest shape = { .mode = file->mode };
    int most = 0;
    for (int node = 0; node < file->disks->node_count; node++)
        most = (int)larger(most, ranks_on_node[node]);
    int error = choose_shape(info, most, &shape);
    if (!error)
        error =
            localdisk_catalog_open(&file->reach, file->amode, &shape, ranks_on_node, &file->place);
    if (!error)
        error = use_layout(file);
    /* Finds missing and truncated stripes now. A log's index is replayed only by those who read. */
    if (!error && file->layout == &localdisk_striped)
        error = localdisk_file_refresh(file);
    return error;
}

static void share_place(struct localdisk_file *file)
{
    struct place *place = &file->place;
    struct {
        struct manifest manifest;
        int piece_count;
        bool stale;
        int64_t length;
        uint64_t handle_id;
    } news = { place->manifest, place->piece_count, file->stale, file->length,
               localdisk_random_id() };
    localdisk_broadcast(file->disks, file->comm, &news, sizeof news, 0);
    place->manifest = news.manifest;
    place->piece_count = news.piece_count;
    file->stale = news.stale;
    file->length = news.length;
    file->handle_id = news.handle_id;
    localdisk_broadcast(file->disks, file->comm, place->pieces,
                        place->piece_count * (int)sizeof *place->pieces, 0);
}

static int seek_to_end(struct localdisk_file *file)
{
    int error = file->rank == 0 ? localdisk_file_length(file, &file->position) : 0;
    if ((error = localdisk_file_agree(file, error)))
        return error;
    localdisk_broadcast(file->disks, file->comm, &file->position, sizeof file->position, 0);
    return localdisk_shared_set(file, file->position);
}

static int open_together(struct localdisk_file *file, MPI_Info info, const int *ranks_on_node)
{
    const struct place *place = &file->place;
    int64_t name_hash = (int64_t)(localdisk_hash_text(place->name) >> 1);
    int error = localdisk_file_same(file, name_hash ^ file->amode, "file name and access mode");
    if (error)
        return error;
    error = file->rank == 0 ? open_on_root(file, info, ranks_on_node) : 0;
    if ((error = localdisk_file_agree(file, error)))
        return error;
    share_place(file);
    if ((error = use_layout(file)))
        return error;
    file->independent =
        file->disks->threaded ||
        (place->piece_count == 1 && ranks_on_node[place->pieces[0].node] == file->size);
    if (!file->independent)
        error = localdisk_file_settle(file, 0);
    return !error && (file->amode & MPI_MODE_APPEND) ? seek_to_end(file) : error;
}

static int prepare(struct localdisk_file *file, const char *filename, int *ranks_on_node)
{
    int nodes = file->disks->node_count, error;
    pthread_mutex_init(&file->mutex, NULL);
    PMPI_Comm_rank(file->comm, &file->rank);
    PMPI_Comm_size(file->comm, &file->size);
    snprintf(file->filename, sizeof file->filename, "%s", filename);
    file->stale = true;
    file->unsynced = !(file->amode & MPI_MODE_RDONLY);
    file->reach = (struct reach){ file->disks, calloc(nodes, sizeof(int)) };
    file->steward = calloc(nodes, sizeof(int));
    file->place.pieces = calloc(nodes, sizeof(struct piece));
    if (!file->reach.server || !file->steward || !file->place.pieces || !ranks_on_node)
        return FAIL_NO_MEMORY();
    if ((error = check_amode(file->amode)) ||
        (error = localdisk_name_place(filename, &file->place)) ||
        (error = map_ranks(file, ranks_on_node)))
        return error;
    return localdisk_view_make(&file->view, file->amode, 0, MPI_BYTE, MPI_BYTE, "native");
}

static void free_file(struct localdisk_file *file)
{
    if (file->layout && file->layout->release)
        file->layout->release(file);
    localdisk_view_free(&file->view);
    localdisk_batch_free(&file->batch);
    pthread_mutex_destroy(&file->mutex);
    PMPI_Comm_free(&file->comm);
    free(file->reach.server);
    free(file->steward);
    free(file->place.pieces);
    free(file);
}

int localdisk_open(struct localdisk *disks, MPI_Comm comm, const char *filename, int amode,
                   MPI_Info info, struct localdisk_file **out)
{
    return localdisk_open_with_mode(disks, comm, filename, amode & ~LOCALDISK_SUCCESSOR, 0666, info,
                                    out);
}

int localdisk_open_with_mode(struct localdisk *disks, MPI_Comm comm, const char *filename,
                             int amode, mode_t mode, MPI_Info info, struct localdisk_file **out)
{
    int inter = 0;
    MPI_Comm own;
    if (comm == MPI_COMM_NULL || (PMPI_Comm_test_inter(comm, &inter), inter))
        return localdisk_report(filename, FAIL(MPI_ERR_COMM, "it needs an intracommunicator"));
    PMPI_Comm_dup(comm, &own);
    PMPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    struct localdisk_file *file = calloc(1, sizeof *file);
    if (!file) {
        int error = localdisk_agree(disks, own, FAIL_NO_MEMORY());
        PMPI_Comm_free(&own);
        return localdisk_report(filename, error);
    }
    file->disks = disks;
    file->comm = own;
    file->amode = amode;
    file->mode = mode;
    int *ranks_on_node = calloc(disks->node_count, sizeof *ranks_on_node);
    int error = localdisk_file_agree(file, prepare(file, filename, ranks_on_node));
    if (!error && ranks_on_node)
        error = open_together(file, info, ranks_on_node);
    free(ranks_on_node);
    if (error)
        free_file(file);
    else
        *out = file;
    return localdisk_report(filename, error);
}

int localdisk_close(struct localdisk_file **handle)
{
    struct localdisk_file *file = *handle;
    bool doomed = file->amode & MPI_MODE_DELETE_ON_CLOSE;
    struct fault fault;
    localdisk_fault_save(&fault, localdisk_file_agree(file, localdisk_file_publish(file)));
    localdisk_shared_release(file);
    int error = localdisk_fault_raise(&fault);
    if (doomed && file->rank == 0)
        error = localdisk_catalog_remove(&file->reach, file->place.name);
    error = localdisk_report(file->filename, localdisk_file_agree(file, error));
    free_file(file);
    *handle = NULL;
    return error;
}

int localdisk_delete(struct localdisk *disks, const char *filename)
{
    struct place place = { 0 };
    int error = localdisk_name_place(filename, &place);
    if (!error)
        error = localdisk_catalog_remove(&disks->always, place.name);
    return localdisk_report(filename, error);
}

int localdisk_get_info(struct localdisk_file *file, MPI_Info *info)
{
    char number[24];
    PMPI_Info_create(info);
    PMPI_Info_set(*info, "localdisk_layout", file->layout->name);
    snprintf(number, sizeof number, "%d", file->place.piece_count);
    PMPI_Info_set(*info, "localdisk_nodes", number);
    if (file->layout == &localdisk_striped) {
        snprintf(number, sizeof number, "%" PRId64, file->place.manifest.stripe_bytes);
        PMPI_Info_set(*info, "localdisk_stripe_size", number);
    }
    return 0;
}
