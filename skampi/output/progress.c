#include "output/progress.h"
#include "output/label.h"
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The launcher wakes up to forward each line, and may do so on a measuring rank's core. */
static const double terminal_pause = 0.2, plain_pause = 5;

struct progress progress_start(bool shown, size_t block_count)
{
    return (struct progress){ .shown = shown,
                              .terminal = isatty(STDERR_FILENO),
                              .block_count = block_count };
}

void progress_begin_block(struct progress *progress, const char *name, double now)
{
    if (progress->blocks_begun++ == 0)
        progress->first_block_at = now;
    progress->block = name;
    progress->block_shown = false;
}

static void add_duration(struct text *out, double seconds)
{
    if (seconds < 90)
        text_format(out, "%.*f s", seconds < 10, seconds);
    else if (seconds < 5400)
        text_format(out, "%.0f min", seconds / 60);
    else
        text_format(out, "%.1f h", seconds / 3600);
}

void progress_clear(struct progress *progress)
{
    if (progress->line_open)
        fputs("\r\033[K", stderr);
    progress->line_open = false;
}

static void redraw(struct progress *progress, const struct text *line)
{
    struct winsize window;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", (known ? window.ws_col : 80) - 1, text_string(line));
    progress->line_open = true;
}

void progress_point(struct progress *progress, const char *point, double share, double now)
{
    double pause = progress->terminal ? terminal_pause : plain_pause;
    if (!progress->shown || (progress->block_shown && now - progress->last_shown_at < pause))
        return;
    progress->block_shown = true;
    progress->last_shown_at = now;

    struct text line = { 0 };
    text_format(&line, "[%zu/%zu] ", progress->blocks_begun, progress->block_count);
    add_as_one_line(&line, progress->block);
    text_format(&line, "%s%s", *point ? ": " : "", point);
    double done = (double)progress->blocks_begun - 1 + share;
    if (done > 0) {
        text_add(&line, ", about ");
        add_duration(&line,
                     (now - progress->first_block_at) / done * (progress->block_count - done));
        text_add(&line, " left");
    }
    if (progress->terminal)
        redraw(progress, &line);
    else
        fprintf(stderr, "%s\n", text_string(&line));
    text_free(&line);
}

/* So that the suggested command can be pasted. */
static void add_shell_word(struct text *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    text_add(out, quote);
    for (; *word; word++)
        text_format(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    text_add(out, quote);
}

void progress_summary(struct progress *progress, const struct files *files, double now)
{
    if (!progress->shown)
        return;
    progress_clear(progress);
    const size_t *points = progress->points;
    long long measured = (long long)points[POINT_OK] + (long long)points[POINT_UNCONVERGED];
    struct text out = { 0 };
    text_format(&out, "Measured %lld point%s in %zu block%s, in ", measured, plural(measured),
                progress->blocks_begun, plural((long long)progress->blocks_begun));
    add_duration(&out, now);
    if (points[POINT_UNCONVERGED])
        text_format(&out, "; %zu did not converge", points[POINT_UNCONVERGED]);
    if (points[POINT_SKIPPED] || points[POINT_TOO_LARGE])
        text_format(&out, "; skipped %zu more", points[POINT_SKIPPED] + points[POINT_TOO_LARGE]);
    text_format(&out, ".\nWrote %s", files->sko.name);
    if (files->record.name) {
        text_format(&out, " and %s. To read them: sko table ", files->record.name);
        add_shell_word(&out, files->record.name);
    }
    fprintf(stderr, "%s\n", text_string(&out));
    text_free(&out);
}
