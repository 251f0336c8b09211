/* log.c: every rank appends what it writes to a log of its own, on its own disk, and notes where
 * it belongs (the idea of PLFS: Bent et al., SC 2009). Notes go to one index, at the file's home,
 * where a later one wins. Readers replay that index. */
#include "checksum.h"
#include "extents.h"
#include "file.h"

#include <stdlib.h>
#include <string.h>

enum { NOTES = 4096 };
/* The position of an index record that only changes the file's length, to its offset. */
enum { SET_LENGTH = -1, RAISE_LENGTH = -2 };

struct log {
    uint64_t id, piece_id;
    bool created;
    int64_t end; /* of this rank's log */
    /* The first stored_notes describe data that is in the log; the rest wait for the batch. */
    int note_count, stored_notes;
    struct extent notes[NOTES];

    int64_t index_length, replayed, replayed_length;
    struct extents map;
    struct extent incoming[NOTES];
};

static int start(struct localdisk_file *file)
{
    if (file->log)
        return 0;
    if (!(file->log = calloc(1, sizeof *file->log)))
        return FAIL_NO_MEMORY();
    localdisk_extents_reset(&file->log->map, 0);
    return 0;
}

static void release(struct localdisk_file *file)
{
    if (file->log)
        localdisk_extents_reset(&file->log->map, 0);
    free(file->log);
}

static int publish(struct localdisk_file *file)
{
    struct log *log = file->log;
    if (!log || !log->note_count)
        return 0;
    int error = localdisk_home_append(&file->reach, &file->place, OBJECT_INDEX, log->notes,
                                      log->note_count * (int64_t)sizeof *log->notes);
    if (!error)
        log->note_count = log->stored_notes = 0;
    return error;
}

static int written(struct localdisk_file *file, int error)
{
    struct log *log = file->log;
    if (!log)
        return error;
    file->stale = true;
    if (error) {
        /* The log's tail is in doubt, so the next write starts a new log. */
        log->note_count = log->stored_notes;
        log->created = false;
        return error;
    }
    if (log->stored_notes > 0 && log->note_count == log->stored_notes + 1) {
        struct extent *next = &log->notes[log->stored_notes], *last = next - 1;
        if (last->log_id == next->log_id && last->offset + last->bytes == next->offset) {
            last->bytes += next->bytes;
            log->note_count--;
        }
    }
    log->stored_notes = log->note_count;
    return 0;
}

static int create_log(struct localdisk_file *file)
{
    struct log *log = file->log;
    int node = file->disks->node;
    log->piece_id = localdisk_piece_on(&file->place, node)->id; /* every writer's node has one */
    log->id = localdisk_random_id();
    log->end = 0;
    struct call call = localdisk_call(&file->place, node, OP_CREATE, OBJECT_LOG, log->id);
    call.request.value = file->place.manifest.mode;
    int error = localdisk_run(&file->reach, &call, 1);
    log->created = !error;
    return error;
}

static int write_range(struct localdisk_file *file, struct span range, char *memory)
{
    int error = start(file);
    struct log *log = file->log;
    if (!error && !log->created)
        error = create_log(file);
    if (!error && log->note_count == NOTES && !(error = localdisk_batch_flush(&file->batch)))
        error = publish(file);
    if (error)
        return error;
    struct span span = { log->end, range.bytes };
    log->notes[log->note_count++] =
        (struct extent){ range.offset, range.bytes, log->end, log->piece_id, log->id };
    log->end += range.bytes;
    return localdisk_batch_add(&file->batch, file->disks->node, log->id, span, memory);
}

static int apply(struct log *log, struct extent record)
{
    if (record.position == SET_LENGTH) {
        log->replayed_length = record.offset;
        localdisk_extents_truncate(&log->map, record.offset);
        return 0;
    }
    log->replayed_length = larger(log->replayed_length, record.offset + record.bytes);
    return localdisk_extents_insert(&log->map, record);
}

static void rewind_index(struct log *log, int64_t window_start)
{
    localdisk_extents_reset(&log->map, window_start);
    log->replayed = log->replayed_length = 0;
}

static int replay(struct localdisk_file *file)
{
    struct log *log = file->log;
    int error = 0;
    while (!error && log->replayed < log->index_length) {
        struct span span = { log->replayed,
                             smaller(log->index_length - log->replayed, sizeof log->incoming) };
        error = localdisk_home_read(&file->reach, &file->place, OBJECT_INDEX, span, log->incoming);
        for (size_t i = 0; !error && i < span.bytes / sizeof *log->incoming; i++)
            error = apply(log, log->incoming[i]);
        log->replayed += span.bytes;
    }
    if (error) {
        rewind_index(log, 0);
        file->stale = true;
    }
    return error;
}

static int refresh(struct localdisk_file *file)
{
    int error = start(file);
    if (!error)
        error = publish(file);
    int64_t index_length = 0;
    if (!error)
        error = localdisk_home_length(&file->reach, &file->place, OBJECT_INDEX, &index_length);
    if (error)
        return error;
    file->log->index_length = index_length;
    if (!(error = replay(file)))
        file->length = file->log->replayed_length;
    return error;
}

static int node_holding(const struct place *place, uint64_t piece_id)
{
    for (int i = 0; i < place->piece_count; i++)
        if (place->pieces[i].id == piece_id)
            return place->pieces[i].node;
    return -1;
}

/* Another opener may have added nodes since this one looked. */
static int find_node(struct localdisk_file *file, uint64_t piece_id, int *node)
{
    if ((*node = node_holding(&file->place, piece_id)) >= 0)
        return 0;
    struct place now = file->place;
    now.pieces = NULL;
    int error = localdisk_catalog_find(&file->reach, &now);
    if (!error && (*node = node_holding(&now, piece_id)) < 0)
        error = FAIL(MPI_ERR_IO, "node %s: the index names an unknown piece",
                     file->place.manifest.home_node);
    free(error ? now.pieces : file->place.pieces);
    if (!error)
        file->place = now;
    return error;
}

/* Handles the front of the range, up to the next border of an extent, and says how much it was. */
static int read_front(struct localdisk_file *file, struct span range, char *memory, int64_t *step)
{
    struct extents *map = &file->log->map;
    int error, node;
    if (range.offset < map->start || range.offset >= map->end) {
        rewind_index(file->log, range.offset);
        if ((error = replay(file)))
            return error;
    }
    range.bytes = smaller(range.bytes, map->end - range.offset);
    const struct extent *extent = localdisk_extents_first(map, range);
    if (!extent || extent->offset > range.offset) {
        *step = extent ? extent->offset - range.offset : range.bytes;
        memset(memory, 0, *step);
        return 0;
    }
    int64_t within = range.offset - extent->offset;
    *step = smaller(range.bytes, extent->bytes - within);
    if ((error = find_node(file, extent->piece_id, &node)))
        return error;
    struct span span = { extent->position + within, *step };
    return localdisk_batch_add(&file->batch, node, extent->log_id, span, memory);
}

static int read_range(struct localdisk_file *file, struct span range, char *memory)
{
    int error = 0;
    for (int64_t done = 0, step = 0; !error && done < range.bytes; done += step) {
        struct span rest = { range.offset + done, range.bytes - done };
        error = read_front(file, rest, memory + done, &step);
    }
    return error;
}

/* Nobody knows yet which node will write what, so no space can be reserved. */
static int resize(struct localdisk_file *file, int64_t length, bool reserve)
{
    struct extent record = { .offset = length, .position = reserve ? RAISE_LENGTH : SET_LENGTH };
    if (file->rank != 0)
        return 0;
    return localdisk_home_append(&file->reach, &file->place, OBJECT_INDEX, &record, sizeof record);
}

const struct layout localdisk_log = {
    .name = "log",
    .kind = OBJECT_LOG,
    .read = read_range,
    .write = write_range,
    .written = written,
    .publish = publish,
    .refresh = refresh,
    .resize = resize,
    .release = release,
};
