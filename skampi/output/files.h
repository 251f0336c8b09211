/* files.h: the two result files. Each piece of text goes to the kernel whole and at once, so a
 * killed job keeps what it wrote. */
#pragma once
#include "base/error.h"
#include "base/text.h"
#include <stdbool.h>
#include <stdint.h>

/* The start of a file. */
struct extent {
    int64_t size;
    uint64_t hash;
};

struct file {
    char *path; /* NULL for stdout, or no file */
    int fd;
    bool open, created;
    struct extent written;
};

struct files {
    struct file sko, record;
};

/* Opens both or neither, and keeps their contents; neither may be one of `inputs`.
 * Without `sko_path` that is stdout; without `record_path` the record goes beside a regular file.
 */
int files_open(struct files *files, const char *sko_path, const char *record_path,
               const char *const *inputs, size_t input_count, struct error *error);

/* "run.sko" with another ending; to be freed. */
char *path_beside(const char *sko_path, const char *ending);
/* As opposed to a device, a pipe, or another name for stdout or stderr. */
bool is_own_regular_file(const struct file *file);
/* Writing goes on after `kept`. */
int file_cut(struct file *file, struct extent kept, struct error *error);

/* Does nothing to a file that is not open, and closes one that fails, without the part of the text
 * that it took. An earlier error stands. */
int file_write(struct file *file, const char *text, struct error *error);
int file_close(struct file *file, struct error *error);
void files_free(struct files *files);
