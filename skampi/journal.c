#include "journal.h"
#include "base/memory.h"
#include "engine/agree.h"
#include "engine/world.h"
#include "output/record.h"
#include "output/sko.h"
#include "survey.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double since(int64_t start)
{
    return to_seconds(skampi_now() - start);
}

void journal_start(struct journal *journal, const struct options *options,
                   const struct input *input, struct error *error)
{
    const struct node *root = input->program.root;
    size_t blocks = 0;
    for (size_t i = 0; i < root->count; i++)
        blocks +=
            root->children[i]->kind == NODE_BLOCK && is_block_wanted(options, root->children[i]);
    bool shown = world.rank == 0 && options->output && !options->quiet;
    *journal = (struct journal){ .options = options,
                                 .input = input,
                                 .error = error,
                                 .began = skampi_now(),
                                 .progress = progress_start(shown, blocks) };
    survey_run(options, input, &journal->run_line);
}

/* Uses the text up. */
static void write_out(struct journal *journal, struct file *file, struct text *text)
{
    file_write(file, text_string(text), journal->error);
    text_free(text);
}

/* Late, so that a mistake in the statements before the first block costs no earlier results. */
static void open_once(struct journal *journal)
{
    if (world.rank > 0 || journal->opened || journal->error->code)
        return;
    journal->opened = true;
    const struct sources *sources = &journal->input->sources;
    const char **inputs = allocate(sources->count, sizeof *inputs);
    for (size_t i = 0; i < sources->count; i++)
        inputs[i] = sources->files[i]->path;
    files_open(&journal->files, journal->options->output, journal->options->json, inputs,
               sources->count, journal->error);
    free(inputs);
    struct text header = { 0 };
    sko_header(&header);
    write_out(journal, &journal->files.sko, &header);
    write_out(journal, &journal->files.record, &journal->run_line);
}

void journal_text(struct journal *journal, const char *text)
{
    if (*text && world.rank > 0) {
        text_add(&journal->text, text);
    } else if (*text) {
        open_once(journal);
        file_write(&journal->files.sko, text, journal->error);
    }
}

void journal_begin_block(struct journal *journal, const struct node *block, bool wanted)
{
    size_t from = journal->echoed;
    journal->echoed = block->text_end;
    if (world.rank > 0 || !wanted)
        return;
    open_once(journal);
    struct text lines = { 0 };
    if (journal->options->echo)
        sko_echo(&lines, journal->input->program.text.bytes + from, block->text_end - from);
    sko_begin_block(&lines, block->name);
    write_out(journal, &journal->files.sko, &lines);
    journal->block_began = skampi_now();
    progress_begin_block(&journal->progress, block->name, since(journal->began));
}

void journal_end_block(struct journal *journal, const struct node *block, size_t index)
{
    struct text lines = { 0 };
    double seconds = since(journal->block_began);
    sko_end_block(&lines, block->name, seconds);
    write_out(journal, &journal->files.sko, &lines);
    record_block(&lines, block->name, index, seconds, text_string(&journal->block_paths));
    text_free(&journal->block_paths);
    write_out(journal, &journal->files.record, &lines);
}

void journal_point(struct journal *journal, const struct point_name *name,
                   const struct result *result)
{
    sko_point(&journal->row, name, result, skampi_settings()->unit);
    record_point(&journal->record, name, result);
    text_add(&journal->path, result->path ? result->path : "");
    journal->row_status = (char)('0' + result->status);
}

void journal_progress(struct journal *journal, const struct point_name *name, double share)
{
    struct text point = { 0 };
    describe_loops(name, &point);
    progress_point(&journal->progress, text_string(&point), share, since(journal->began));
    text_free(&point);
}

void journal_warn(struct journal *journal, const struct error *warning)
{
    if (world.rank > 0)
        return;
    struct text message = { 0 };
    sources_explain(&journal->input->sources, "warning", warning, &message);
    progress_clear(&journal->progress);
    fputs(text_string(&message), stderr);
    text_free(&message);
}

static void hold_row(struct journal *journal, const char *row)
{
    journal->held = grow(journal->held, journal->held_count, sizeof *journal->held);
    size_t i = journal->held_count++;
    for (; i > 0 && journal->held[i - 1].at > *journal->hold_at; i--)
        journal->held[i] = journal->held[i - 1];
    journal->held[i] = (struct held_row){ *journal->hold_at, copy_string(row) };
}

void journal_release_rows(struct journal *journal)
{
    for (size_t i = 0; i < journal->held_count; i++) {
        journal_text(journal, journal->held[i].text);
        free(journal->held[i].text);
    }
    free(journal->held);
    journal->held = NULL;
    journal->held_count = 0;
}

static void note_path(struct text *paths, const char *path)
{
    size_t length = strlen(path);
    for (const char *at = text_string(paths); *at; at += strspn(at, ",")) {
        if (strcspn(at, ",") == length && strncmp(at, path, length) == 0)
            return;
        at += strcspn(at, ",");
    }
    if (length)
        text_format(paths, "%s%s", paths->length ? "," : "", path);
}

/* A parcel is a status character and four terminated strings: text, row, record, path. */
static void unpack(void *context, const struct text *parcel)
{
    struct journal *journal = context;
    const char *text = parcel->bytes + 1, *row = text + strlen(text) + 1;
    journal_text(journal, text);
    if (journal->hold_at)
        hold_row(journal, row);
    else
        journal_text(journal, row);
    const char *record = row + strlen(row) + 1;
    file_write(&journal->files.record, record, journal->error);
    note_path(&journal->block_paths, record + strlen(record) + 1);
    if (parcel->bytes[0])
        journal->progress.points[parcel->bytes[0] - '0']++;
}

static bool has_parcel(const struct journal *journal)
{
    return journal->text.length || journal->record.length;
}

bool journal_has_mail(const struct journal *journal)
{
    return world.rank > 0 && has_parcel(journal);
}

void journal_deliver(struct journal *journal, bool any_mail, const double *hold_at)
{
    struct text parcel = { 0 },
                *parts[] = { &journal->text, &journal->row, &journal->record, &journal->path };
    bool filled = has_parcel(journal);
    if (filled)
        text_add_bytes(&parcel, &journal->row_status, 1);
    for (size_t i = 0; filled && i < LENGTH_OF(parts); i++) {
        text_add_bytes(&parcel, text_string(parts[i]), parts[i]->length + 1);
        text_free(parts[i]);
    }
    journal->row_status = 0;
    journal->hold_at = hold_at;
    if (any_mail)
        collect_texts(world.comm, &parcel, unpack, journal);
    else if (filled)
        unpack(journal, &parcel);
    journal->hold_at = NULL;
    text_free(&parcel);
}

void journal_finish(struct journal *journal)
{
    struct files *files = &journal->files;
    struct text lines = { 0 };
    open_once(journal);
    journal_release_rows(journal);
    journal_deliver(journal, true, NULL);
    if (!journal->error->code)
        sko_footer(&lines, since(journal->began));
    write_out(journal, &files->sko, &lines);
    file_close(&files->sko, journal->error);
    record_end(&lines, journal->error, since(journal->began));
    write_out(journal, &files->record, &lines);
    file_close(&files->record, journal->error);

    progress_clear(&journal->progress);
    if (!journal->error->code)
        progress_summary(&journal->progress, files, since(journal->began));
    files_free(files);
    text_free(&journal->run_line);
    text_free(&journal->block_paths);
}
