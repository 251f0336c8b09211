#include "output/checkpoint.h"
#include "base/table.h"
#include "output/content.h"
#include "output/holder.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEAD "skampi state 1 "
#define UNSYNCED "unsynced "

/* Syncing may take this long, and this share of the run besides. */
static const double free_sync_seconds = 0.1, sync_share = 0.1;

void identity_describe(const struct identity *identity, struct text *out)
{
    text_format(out, "%016" PRIx64 "-%016" PRIx64 "-%d", identity->input, identity->options,
                identity->ranks);
}

static int refuse(struct error *error, const char *path, const char *why)
{
    fail(error, EXIT_OPTION, OUTSIDE_INPUT, "cannot resume %s: %s", path, why);
    return hint(error, "repeat the first command exactly; or leave out --resume, which starts "
                       "afresh and overwrites the results");
}

static int check_identity(const struct identity *own, char *text, const char *path,
                          struct error *error)
{
    uint64_t input = strtoull(text, &text, 16), options = strtoull(text + !!*text, &text, 16);
    long ranks = strtol(text + !!*text, NULL, 10);
    char why[96];
    snprintf(why, sizeof why, "it began on %ld rank%s, and now there are %d", ranks, plural(ranks),
             own->ranks);
    if (input != own->input)
        return refuse(error, path, "the parameter file has changed");
    if (ranks != own->ranks)
        return refuse(error, path, why);
    if (options != own->options)
        return refuse(error, path, "the options, a -D value or the MPI library have changed");
    return 0;
}

/* Reads on to the end of `wanted`; true if the file is so far what was written. */
static bool reaches(FILE *file, struct extent *read, struct extent wanted)
{
    char chunk[1 << 14];
    for (size_t got = 1; file && got && read->size < wanted.size; read->size += (int64_t)got) {
        int64_t left = wanted.size - read->size;
        got = fread(chunk, 1, left < (int64_t)sizeof chunk ? (size_t)left : sizeof chunk, file);
        read->hash = hash_bytes(read->hash, chunk, got);
    }
    return read->size == wanted.size && read->hash == wanted.hash;
}

/* What follows `prefix` in the line, or NULL. */
static char *after(const char *prefix, char *line)
{
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static struct extent read_extent(char **at)
{
    int64_t size = strtoll(*at, at, 10);
    return (struct extent){ size, strtoull(*at, at, 16) };
}

static struct mark read_mark(char *at)
{
    struct mark mark;
    mark.blocks = strtoull(at, &at, 10);
    mark.seconds = strtod(at, &at);
    mark.sko = read_extent(&at);
    mark.record = read_extent(&at);
    return mark;
}

static void add_mark(struct text *out, const struct mark *mark)
{
    text_format(out, "%zu %.3f %" PRId64 " %" PRIx64 " %" PRId64 " %" PRIx64 "\n", mark->blocks,
                mark->seconds, mark->sko.size, mark->sko.hash, mark->record.size,
                mark->record.hash);
}

/* Finds the last mark that the results reach. */
static int follow_marks(struct mark *last, FILE *state, const struct files *files,
                        struct error *error)
{
    FILE *sko = fopen(files->sko.path, "rb"), *record = fopen(files->record.path, "rb");
    struct extent sko_read = { 0 }, record_read = { 0 };
    char line[256];
    bool holds = true;
    while (!error->code && fgets(line, sizeof line, state) && strchr(line, '\n')) {
        char *unsynced = after(UNSYNCED, line);
        struct mark mark = read_mark(unsynced ? unsynced : line);
        if (!mark.blocks) /* a crash can leave zeros */
            break;
        holds &= reaches(sko, &sko_read, mark.sko);
        holds &= reaches(record, &record_read, mark.record);
        if (holds)
            *last = mark;
        else if (!sko || !record)
            refuse(error, files->sko.name, sko ? "its record is gone" : "it is gone");
        else if (!unsynced && sko_read.size == mark.sko.size &&
                 record_read.size == mark.record.size)
            refuse(error, files->sko.name, "it or its record has been changed since");
    }
    if (sko)
        fclose(sko);
    if (record)
        fclose(record);
    return error->code ? -1 : 0;
}

/* The record is searched as text: in the lines that we write, these cannot be inside a string. */
static enum resumption without_state(const struct identity *own, const struct files *files,
                                     struct error *error)
{
    static const char key[] = "\"identity\":\"", end[] = "{\"type\":\"end\",\"status\":\"ok\"";
    const char *name = files->sko.name;
    bool has_rows = content_of(files->sko.path), has_record = content_of(files->record.path);
    if (!has_rows && !has_record)
        return RESUME_AFRESH;
    FILE *record = has_record ? fopen(files->record.path, "rb") : NULL;
    char *line = NULL;
    size_t room = 0;
    bool finished = false, known = record && getline(&line, &room, record) > 0 && strstr(line, key);
    if (known && check_identity(own, strstr(line, key) + strlen(key), name, error) == 0)
        while (getline(&line, &room, record) > 0)
            finished = after(end, line);
    if (!error->code && !finished)
        refuse(error, name, "there is no .state file beside it");
    else if (!error->code && !has_rows)
        refuse(error, name, "it is gone, and only its record is left");
    free(line);
    if (record)
        fclose(record);
    return RESUME_NOTHING_LEFT;
}

enum resumption checkpoint_read(struct checkpoint *checkpoint, const struct files *files,
                                struct error *error)
{
    FILE *state = files->state.path ? fopen(files->state.path, "rb") : NULL;
    char line[256];
    char *identity = state && fgets(line, sizeof line, state) ? after(HEAD, line) : NULL;
    enum resumption resumption = RESUME_AFRESH;
    if (!identity)
        resumption = without_state(&checkpoint->identity, files, error);
    else if (check_identity(&checkpoint->identity, identity, files->sko.name, error) == 0 &&
             follow_marks(&checkpoint->start, state, files, error) == 0)
        resumption = checkpoint->start.blocks ? RESUME_AT_BLOCK : RESUME_AFRESH;
    if (state)
        fclose(state);
    return resumption;
}

static int sync_results(struct files *files, struct error *error)
{
    return file_sync(&files->sko, error) ? -1 : file_sync(&files->record, error);
}

static int write_state(const struct checkpoint *checkpoint, struct files *files,
                       struct error *error)
{
    if (!files->state.path)
        return 0;
    if (checkpoint->start.blocks && sync_results(files, error))
        return -1;
    struct text lines = { 0 };
    text_add(&lines, HEAD);
    identity_describe(&checkpoint->identity, &lines);
    text_add(&lines, "\n");
    if (checkpoint->start.blocks)
        add_mark(&lines, &checkpoint->start);
    int status = file_replace(&files->state, lines.bytes, error);
    text_free(&lines);
    return status;
}

/* The new state comes before the results are cut, so that no state tells of more than they hold. */
int checkpoint_begin(const struct checkpoint *checkpoint, struct files *files, struct error *error)
{
    if (files_open(files, error) || write_state(checkpoint, files, error) ||
        file_cut(&files->sko, checkpoint->start.sko, error) ||
        file_cut(&files->record, checkpoint->start.record, error) ||
        file_sync_name(&files->sko, error) || file_sync_name(&files->record, error))
        return checkpoint_end(files, error);
    return 0;
}

int checkpoint_mark(struct checkpoint *checkpoint, struct files *files, size_t blocks,
                    double seconds, struct error *error)
{
    if (error->code) /* the block may not be whole */
        return -1;
    double allowed = free_sync_seconds + sync_share * (seconds - checkpoint->start.seconds);
    bool syncs = checkpoint->seconds_syncing <= allowed;
    double began = uptime();
    if (syncs && sync_results(files, error))
        return -1;
    struct text line = { 0 };
    text_add(&line, syncs ? "" : UNSYNCED);
    add_mark(&line, &(struct mark){ blocks, seconds, files->sko.written, files->record.written });
    if (file_write(&files->state, line.bytes, error) == 0 && syncs) {
        file_sync(&files->state, error);
        checkpoint->seconds_syncing += uptime() - began;
    }
    text_free(&line);
    return error->code ? -1 : 0;
}

int checkpoint_end(struct files *files, struct error *error)
{
    sync_results(files, error);
    file_close(&files->sko, error);
    file_close(&files->record, error);
    file_close(&files->state, error);
    if (error->code || claim_renew(&files->claim, error))
        return -1;
    if (files->state.path)
        file_remove(&files->state);
    return 0;
}
