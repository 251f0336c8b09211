#include "catalog.h"
#include "checksum.h"
#include "piece.h"

#include <stdlib.h>
#include <string.h>

/* A stored record: the home lists every piece, so that a missing one is noticed and named. */
struct member {
    uint64_t piece_id;
    char node[NODE_NAME_BYTES];
};

/* What each node that can be reached holds of a file. The arrays go by node. */
struct survey {
    const struct reach *reach;
    struct place *place;
    int nodes;
    struct sighting *sightings;
    struct call *calls;
    int call_count; /* of the latest ask_all */
    bool makes_successor;
};

int localdisk_name_place(const char *filename, struct place *place)
{
    if (localdisk_stored_name(filename, place->name))
        return 0;
    return FAIL(MPI_ERR_BAD_FILE,
                "a name must be " LOCALDISK_PREFIX "NAME, with a NAME of 1 to %d bytes "
                "('/' and '%%' count three times)",
                STORED_NAME_BYTES - 1);
}

struct call localdisk_call(const struct place *place, int node, enum operation operation,
                           enum object_kind kind, uint64_t number)
{
    struct call call = { .node = node };
    call.request.operation = operation;
    call.request.kind = kind;
    call.request.file_id = place->manifest.file_id;
    call.request.number = number;
    memcpy(call.request.name, place->name, sizeof place->name);
    return call;
}

int localdisk_home_length(const struct reach *reach, const struct place *place,
                          enum object_kind kind, int64_t *length)
{
    struct call call = localdisk_call(place, place->pieces[0].node, OP_LENGTH, kind, 0);
    int error = localdisk_run(reach, &call, 1);
    *length = call.reply.value;
    return error;
}

int localdisk_home_read(const struct reach *reach, const struct place *place, enum object_kind kind,
                        struct span span, void *data)
{
    int error = 0;
    for (int64_t done = 0; !error && done < span.bytes; done += MAX_REQUEST_BYTES) {
        struct span part = { span.offset + done, smaller(span.bytes - done, MAX_REQUEST_BYTES) };
        struct call call = localdisk_call(place, place->pieces[0].node, OP_READ, kind, 0);
        call.request.value = true;
        call.request.bytes = part.bytes;
        call.request.span_count = 1;
        call.spans = &part;
        call.data = (char *)data + done;
        error = localdisk_run(reach, &call, 1);
    }
    return error;
}

int localdisk_home_append(const struct reach *reach, const struct place *place,
                          enum object_kind kind, void *data, int64_t bytes)
{
    struct call call = localdisk_call(place, place->pieces[0].node, OP_APPEND, kind, 0);
    call.request.bytes = bytes;
    call.data = data;
    return localdisk_run(reach, &call, 1);
}

static bool reachable(const struct reach *reach, int node)
{
    return node == reach->disks->node || reach->server[node] >= 0;
}

static bool all_reachable(const struct reach *reach)
{
    for (int node = 0; node < reach->disks->node_count; node++)
        if (!reachable(reach, node))
            return false;
    return true;
}

static int survey_begin(struct survey *survey, const struct reach *reach, struct place *place)
{
    int nodes = reach->disks->node_count;
    *survey = (struct survey){ reach, place, nodes, calloc(nodes, sizeof(struct sighting)),
                               .calls = calloc(nodes, sizeof(struct call)) };
    free(place->pieces);
    place->pieces = calloc(nodes, sizeof(struct piece));
    place->piece_count = 0;
    return survey->sightings && survey->calls && place->pieces ? 0 : FAIL_NO_MEMORY();
}

static int survey_end(struct survey *survey, int error)
{
    free(survey->sightings);
    free(survey->calls);
    return error;
}

static int ask_all(struct survey *survey, enum operation operation)
{
    survey->call_count = 0;
    for (int node = 0; node < survey->nodes; node++) {
        if (!reachable(survey->reach, node))
            continue;
        struct call *call = &survey->calls[survey->call_count++];
        *call = localdisk_call(survey->place, node, operation, 0, 0);
        if (operation == OP_LOOK_UP) {
            survey->sightings[node].found = survey->sightings[node].found_next = false;
            call->request.bytes = sizeof(struct sighting);
            call->data = &survey->sightings[node];
        }
    }
    return localdisk_run(survey->reach, survey->calls, survey->call_count);
}

/* A job that died while it replaced the file may have left some pieces as successors. */
static void count_successors(struct survey *survey)
{
    struct sighting *all = survey->sightings, *end = all + survey->nodes;
    for (struct sighting *one = all; one < end; one++) {
        for (const struct sighting *other = all; one->found_next && other < end; other++) {
            if (other->found && other->manifest.file_id == one->next.file_id) {
                one->manifest = one->next;
                one->found = true;
                break;
            }
        }
    }
}

static int look_around(struct survey *survey)
{
    const struct sighting *first = NULL;
    int error = ask_all(survey, OP_LOOK_UP);
    count_successors(survey);
    for (int node = 0; !error && node < survey->nodes; node++) {
        const struct sighting *sighting = &survey->sightings[node];
        if (sighting->found && !first)
            first = sighting;
        else if (sighting->found && sighting->manifest.file_id != first->manifest.file_id)
            error = FAIL(MPI_ERR_IO, "two different files have this name, on nodes %s and %s",
                         first->node, sighting->node);
    }
    if (error)
        return error;
    if (!first)
        return FAIL(MPI_ERR_NO_SUCH_FILE, "no such file%s",
                    all_reachable(survey->reach)
                        ? ""
                        : " on these ranks' nodes (asking the others needs MPI_THREAD_MULTIPLE)");
    survey->place->manifest = first->manifest;
    return 0;
}

static int add_piece(struct survey *survey, uint64_t id, const char *node_name)
{
    struct place *place = survey->place;
    for (int i = 0; i < place->piece_count; i++)
        if (place->pieces[i].id == id)
            return 0;
    for (int node = 0; node < survey->nodes; node++) {
        if (survey->sightings[node].found && survey->sightings[node].manifest.piece_id == id) {
            place->pieces[place->piece_count++] = (struct piece){ id, node };
            return 0;
        }
    }
    if (!all_reachable(survey->reach))
        return FAIL(MPI_ERR_UNSUPPORTED_OPERATION,
                    "node %s holds a piece and takes no part in this call: "
                    "that needs MPI_THREAD_MULTIPLE",
                    node_name);
    return FAIL(MPI_ERR_IO, "node %s: its piece is missing, or the node is not in this job",
                node_name);
}

static int add_members(struct survey *survey)
{
    struct place *place = survey->place;
    int64_t bytes;
    int error = localdisk_home_length(survey->reach, place, OBJECT_MEMBERS, &bytes);
    if (error)
        return error;
    int64_t count = bytes / (int64_t)sizeof(struct member);
    if (count < place->manifest.pieces)
        return FAIL(MPI_ERR_IO, "node %s: the file's creation was never finished",
                    place->manifest.home_node);
    struct member *members = calloc(1, bytes);
    if (!members)
        return FAIL_NO_MEMORY();
    error = localdisk_home_read(survey->reach, place, OBJECT_MEMBERS, (struct span){ 0, bytes },
                                members);
    /* Pieces are made before they are listed, so a second look finds any that has just joined. */
    if (!error && count > place->manifest.pieces)
        error = look_around(survey);
    for (int64_t i = 0; !error && i < count; i++)
        error = add_piece(survey, members[i].piece_id, members[i].node);
    free(members);
    return error;
}

static int find(struct survey *survey)
{
    struct place *place = survey->place;
    place->piece_count = 0;
    int error = look_around(survey);
    if (!error)
        error = add_piece(survey, place->manifest.home_id, place->manifest.home_node);
    return error ? error : add_members(survey);
}

int localdisk_catalog_find(const struct reach *reach, struct place *place)
{
    struct survey survey;
    int error = survey_begin(&survey, reach, place);
    return survey_end(&survey, error ? error : find(&survey));
}

static struct call make_piece_call(struct survey *survey, int node, uint64_t piece_id)
{
    struct manifest *manifest = &survey->sightings[node].manifest;
    *manifest = survey->place->manifest;
    manifest->piece_id = piece_id;
    struct call call = localdisk_call(survey->place, node, OP_MAKE_PIECE, 0, 0);
    call.request.value = survey->makes_successor;
    call.request.bytes = sizeof *manifest;
    call.data = manifest;
    return call;
}

static int list_member(struct survey *survey, int node)
{
    const struct sighting *sighting = &survey->sightings[node];
    struct member member = { .piece_id = sighting->manifest.piece_id };
    stpcpy(member.node, sighting->node);
    return localdisk_home_append(survey->reach, survey->place, OBJECT_MEMBERS, &member,
                                 sizeof member);
}

static int make_pieces(struct survey *survey)
{
    const struct place *place = survey->place;
    for (int i = 0; i < place->piece_count; i++)
        survey->calls[i] = make_piece_call(survey, place->pieces[i].node, place->pieces[i].id);
    int error = localdisk_run(survey->reach, survey->calls, place->piece_count);
    for (int i = 0; !error && i < place->piece_count; i++)
        if (!survey->calls[i].reply.value)
            error = FAIL(MPI_ERR_IO,
                         "node %s: another node or job writes to the same folder: "
                         "SKAMPI_LOCALDISK_DIR must not be on a shared file system",
                         survey->sightings[place->pieces[i].node].node);
    for (int i = 0; !error && i < place->piece_count; i++)
        error = list_member(survey, place->pieces[i].node);
    return error;
}

/* Finishes a replacement that has begun, and removes the pieces of one that has not. */
static int tidy(struct survey *survey)
{
    int error = look_around(survey);
    if (error == MPI_ERR_NO_SUCH_FILE)
        survey->place->manifest.file_id = 0;
    return error && error != MPI_ERR_NO_SUCH_FILE ? error : ask_all(survey, OP_SETTLE);
}

static int create(struct survey *survey, const struct manifest *shape, const int *ranks_on_node)
{
    struct place *place = survey->place;
    struct manifest *manifest = &place->manifest;
    int home = survey->reach->disks->node;
    place->piece_count = 0;
    for (int i = 0; i < survey->nodes; i++) {
        int node = (home + i) % survey->nodes;
        if (ranks_on_node[node])
            place->pieces[place->piece_count++] = (struct piece){ localdisk_random_id(), node };
    }
    *manifest = *shape;
    manifest->file_id = localdisk_random_id();
    manifest->home_id = place->pieces[0].id;
    manifest->pieces = place->piece_count;
    stpcpy(manifest->home_node, survey->sightings[home].node);
    struct fault fault;
    localdisk_fault_save(&fault, make_pieces(survey));
    if (fault.error_class && survey->makes_successor)
        tidy(survey);
    else if (fault.error_class)
        ask_all(survey, OP_REMOVE_PIECE);
    return localdisk_fault_raise(&fault);
}

const struct piece *localdisk_piece_on(const struct place *place, int node)
{
    for (int i = 0; i < place->piece_count; i++)
        if (place->pieces[i].node == node)
            return &place->pieces[i];
    return NULL;
}

/* Gives each writing node a piece of a log. If two openers race, both list the piece that won. */
static int join(struct survey *survey, const int *ranks_on_node)
{
    struct place *place = survey->place;
    int error = 0;
    for (int node = 0; !error && node < survey->nodes; node++) {
        if (!ranks_on_node[node] || localdisk_piece_on(place, node))
            continue;
        struct call call = make_piece_call(survey, node, localdisk_random_id());
        error = localdisk_run(survey->reach, &call, 1);
        if (!error && !call.reply.value)
            error = look_around(survey);
        if (!error)
            error = list_member(survey, node);
        place->pieces[place->piece_count++] =
            (struct piece){ survey->sightings[node].manifest.piece_id, node };
    }
    return error;
}

/* Under a lock, since many ranks may each create the same file on MPI_COMM_SELF. */
static int find_or_create(struct survey *survey, const struct manifest *shape,
                          const int *ranks_on_node, bool *created)
{
    const struct reach *reach = survey->reach;
    uint64_t key = localdisk_hash_text(survey->place->name);
    int arbiter = all_reachable(reach) ? (int)(key % survey->nodes) : reach->disks->node;
    int error = localdisk_lock(reach, arbiter, key);
    if (error)
        return error;
    error = find(survey);
    *created = error == MPI_ERR_NO_SUCH_FILE;
    if (*created)
        error = create(survey, shape, ranks_on_node);
    return localdisk_unlock(reach, arbiter, key, error);
}

/* Where a piece of the old file is out of reach, it would later clash with the new file. */
static int create_successor(struct survey *survey, int amode, struct manifest shape,
                            const int *ranks_on_node)
{
    int error = find(survey);
    if (error == MPI_ERR_IO)
        return FAIL(error, "%s; to replace a damaged file, delete it first",
                    localdisk_last_error());
    if (error && error != MPI_ERR_NO_SUCH_FILE)
        return error;
    if (!error && (amode & MPI_MODE_EXCL))
        return FAIL(MPI_ERR_FILE_EXISTS, "the file exists");
    if (!error)
        shape.mode = mode_after_copy(survey->place->manifest.mode, shape.mode);
    survey->makes_successor = true;
    error = tidy(survey);
    return error ? error : create(survey, &shape, ranks_on_node);
}

int localdisk_catalog_settle(const struct reach *reach, const struct place *place, bool keep)
{
    struct place copy = *place;
    struct survey survey;
    copy.pieces = NULL;
    int error = survey_begin(&survey, reach, &copy);
    if (!error)
        error = keep ? ask_all(&survey, OP_SETTLE) : tidy(&survey);
    free(copy.pieces);
    return survey_end(&survey, error);
}

int localdisk_catalog_open(const struct reach *reach, int amode, const struct manifest *shape,
                           const int *ranks_on_node, struct place *place)
{
    struct survey survey;
    bool created = false;
    int error = survey_begin(&survey, reach, place);
    if (error)
        return survey_end(&survey, error);
    if (amode & LOCALDISK_SUCCESSOR)
        return survey_end(&survey, create_successor(&survey, amode, *shape, ranks_on_node));
    error = find(&survey);
    /* A piece can seem to be missing because another rank is just creating the file. */
    bool absent = error == MPI_ERR_NO_SUCH_FILE || (error && place->manifest.pieces);
    if (absent && (amode & MPI_MODE_CREATE))
        error = find_or_create(&survey, shape, ranks_on_node, &created);
    if (!error && !created && (amode & MPI_MODE_CREATE) && (amode & MPI_MODE_EXCL))
        error = FAIL(MPI_ERR_FILE_EXISTS, "the file exists");
    if (!error && place->manifest.lanes == 0 && !(amode & MPI_MODE_RDONLY))
        error = join(&survey, ranks_on_node);
    return survey_end(&survey, error);
}

/* A damaged file must be removable too, so most of what find reports is no obstacle. */
static int remove_pieces(struct survey *survey)
{
    struct fault found;
    localdisk_fault_save(&found, find(survey));
    if (found.error_class == MPI_ERR_UNSUPPORTED_OPERATION)
        return found.error_class;
    int error = ask_all(survey, OP_REMOVE_PIECE);
    for (int i = 0; !error && i < survey->call_count; i++)
        if (survey->calls[i].reply.value)
            return 0;
    return error ? error : localdisk_fault_raise(&found);
}

int localdisk_catalog_remove(const struct reach *reach, const char *name)
{
    struct place place = { 0 };
    struct survey survey;
    stpcpy(place.name, name);
    int error = survey_begin(&survey, reach, &place);
    error = survey_end(&survey, error ? error : remove_pieces(&survey));
    free(place.pieces);
    return error;
}
