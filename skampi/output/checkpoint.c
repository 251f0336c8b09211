#include "output/checkpoint.h"
#include "base/memory.h"
#include "base/table.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD "skampi state 1 "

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

/* After a node's crash the state may be ahead of the results; then an earlier mark holds. */
static int follow_marks(struct checkpoint *checkpoint, FILE *state, const char *sko_path,
                        const char *record_path, struct error *error)
{
    FILE *sko = fopen(sko_path, "rb"), *record = fopen(record_path, "rb");
    struct extent sko_read = { 0 }, record_read = { 0 };
    char line[256];
    while (fgets(line, sizeof line, state) && strchr(line, '\n')) {
        char *at = line;
        struct checkpoint mark = *checkpoint;
        mark.blocks = strtoull(at, &at, 10);
        mark.seconds = strtod(at, &at);
        struct extent *extents[] = { &mark.sko, &mark.record };
        for (size_t i = 0; i < LENGTH_OF(extents); i++) {
            extents[i]->size = strtoll(at, &at, 10);
            extents[i]->hash = strtoull(at, &at, 16);
        }
        bool sko_holds = reaches(sko, &sko_read, mark.sko);
        if (reaches(record, &record_read, mark.record) && sko_holds) {
            *checkpoint = mark;
            continue;
        }
        if (!sko || !record)
            refuse(error, sko_path, sko ? "its record is gone" : "it is gone");
        else if (sko_read.size == mark.sko.size && record_read.size == mark.record.size)
            refuse(error, sko_path, "it or its record has been changed since");
        break;
    }
    if (sko)
        fclose(sko);
    if (record)
        fclose(record);
    return error->code ? -1 : 0;
}

static bool has_content(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

/* The record is searched as text: in the lines that we write, these cannot be inside a string. */
static enum resumption without_state(const struct identity *own, const char *sko_path,
                                     const char *record_path, struct error *error)
{
    static const char key[] = "\"identity\":\"", end[] = "{\"type\":\"end\",\"status\":\"ok\"";
    if (!has_content(sko_path) && !has_content(record_path))
        return RESUME_AFRESH;
    FILE *record = has_content(record_path) ? fopen(record_path, "rb") : NULL; /* not a pipe */
    char *line = NULL;
    size_t room = 0;
    bool finished = false, known = record && getline(&line, &room, record) > 0 && strstr(line, key);
    if (known && check_identity(own, strstr(line, key) + strlen(key), sko_path, error) == 0)
        while (getline(&line, &room, record) > 0)
            finished = strncmp(line, end, strlen(end)) == 0;
    if (!error->code && !finished)
        refuse(error, sko_path, "there is no .state file beside it");
    else if (!error->code && !has_content(sko_path))
        refuse(error, sko_path, "it is gone, and only its record is left");
    free(line);
    if (record)
        fclose(record);
    return RESUME_NOTHING_LEFT;
}

enum resumption checkpoint_read(struct checkpoint *checkpoint, const char *sko_path,
                                const char *record_path, struct error *error)
{
    char *state_path = path_beside(sko_path, ".state"), *beside = path_beside(sko_path, ".jsonl");
    record_path = record_path ? record_path : beside;
    FILE *state = fopen(state_path, "rb");
    char line[256];
    enum resumption resumption = RESUME_AFRESH;
    if (!state || !fgets(line, sizeof line, state) || strncmp(line, HEAD, strlen(HEAD)) != 0)
        resumption = without_state(&checkpoint->identity, sko_path, record_path, error);
    else if (check_identity(&checkpoint->identity, line + strlen(HEAD), sko_path, error) == 0 &&
             follow_marks(checkpoint, state, sko_path, record_path, error) == 0)
        resumption = checkpoint->blocks ? RESUME_AT_BLOCK : RESUME_AFRESH;
    if (state)
        fclose(state);
    free(state_path);
    free(beside);
    return resumption;
}

/* Somebody else's file of that name is left alone, and the run does without. */
static bool may_write(const char *path)
{
    char start[sizeof HEAD] = "";
    FILE *file = fopen(path, "rb");
    bool ours = !file || !fgets(start, sizeof start, file) || strcmp(start, HEAD) == 0;
    if (file)
        fclose(file);
    return ours;
}

static void add_mark(struct text *out, const struct checkpoint *c)
{
    text_format(out, "%zu %.3f %" PRId64 " %" PRIx64 " %" PRId64 " %" PRIx64 "\n", c->blocks,
                c->seconds, c->sko.size, c->sko.hash, c->record.size, c->record.hash);
}

/* The new state replaces the old at one stroke, and before the results are cut. */
static int write_state(struct checkpoint *checkpoint, struct error *error)
{
    struct file *file = &checkpoint->file;
    struct text draft = { 0 }, lines = { 0 };
    text_format(&draft, "%s~", file->path);
    text_add(&lines, HEAD);
    identity_describe(&checkpoint->identity, &lines);
    text_add(&lines, "\n");
    if (checkpoint->blocks)
        add_mark(&lines, checkpoint);
    if (may_write(file->path) && may_write(draft.bytes)) {
        file->fd = open(draft.bytes, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        file->open = file->fd >= 0;
    }
    if (file->open && (file_write(file, lines.bytes, error) || rename(draft.bytes, file->path))) {
        unlink(draft.bytes);
        file_close(file, error);
    }
    text_free(&draft);
    text_free(&lines);
    return error->code ? -1 : 0;
}

int checkpoint_begin(struct checkpoint *checkpoint, struct files *files, struct error *error)
{
    if (is_own_regular_file(&files->sko) && is_own_regular_file(&files->record)) {
        checkpoint->file.path = path_beside(files->sko.path, ".state");
        if (strcmp(checkpoint->file.path, files->record.path) != 0)
            write_state(checkpoint, error);
    }
    if (!error->code && file_cut(&files->sko, checkpoint->sko, error) == 0)
        file_cut(&files->record, checkpoint->record, error);
    if (!error->code)
        return 0;
    file_close(&files->sko, error);
    file_close(&files->record, error);
    return -1;
}

int checkpoint_mark(struct checkpoint *checkpoint, const struct files *files, size_t blocks,
                    double seconds, struct error *error)
{
    if (error->code) /* the block may not be whole */
        return -1;
    struct text line = { 0 };
    add_mark(&line, &(struct checkpoint){ .blocks = blocks,
                                          .seconds = seconds,
                                          .sko = files->sko.written,
                                          .record = files->record.written });
    int status = file_write(&checkpoint->file, text_string(&line), error);
    text_free(&line);
    return status;
}

void checkpoint_end(struct checkpoint *checkpoint, bool finished)
{
    struct error unused = { 0 };
    if (checkpoint->file.open && finished)
        unlink(checkpoint->file.path);
    file_close(&checkpoint->file, &unused);
    free(checkpoint->file.path);
}
