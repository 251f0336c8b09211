#include "output/files.h"
#include "base/memory.h"
#include "base/table.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_at(int fd, const char *path)
{
    struct stat own, other;
    return fstat(fd, &own) == 0 && stat(path, &other) == 0 && is_same_file(&own, &other);
}

bool is_own_regular_file(const struct file *file)
{
    struct stat status;
    return file->path && fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode) &&
           !is_at(STDOUT_FILENO, file->path) && !is_at(STDERR_FILENO, file->path);
}

char *path_beside(const char *sko_path, const char *ending)
{
    struct text path = { 0 };
    size_t stem = strlen(sko_path);
    if (stem >= 4 && strcmp(sko_path + stem - 4, ".sko") == 0)
        stem -= 4;
    text_format(&path, "%.*s%s", (int)stem, sko_path, ending);
    return path.bytes;
}

static int open_keeping(struct file *file, const char *path, const char *const *inputs,
                        size_t input_count, struct error *error)
{
    file->path = copy_string(path);
    bool existed = access(path, F_OK) == 0;
    file->fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file->fd < 0) {
        fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT, "cannot write %s: %s", path, strerror(errno));
        return hint(error, "its folder must exist and be writable on rank 0's node");
    }
    file->open = true;
    file->created = !existed;
    for (size_t i = 0; i < input_count; i++) {
        if (is_at(file->fd, inputs[i])) {
            fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT, "the results would overwrite the input %s",
                 path);
            return hint(error, "give them a name of their own, such as -o run.sko");
        }
    }
    return 0;
}

static int open_both(struct files *files, const char *sko_path, const char *record_path,
                     const char *const *inputs, size_t input_count, struct error *error)
{
    files->sko = (struct file){ .fd = STDOUT_FILENO, .open = !sko_path };
    if (sko_path && open_keeping(&files->sko, sko_path, inputs, input_count, error))
        return -1;
    char *beside = NULL;
    if (!record_path && sko_path && is_own_regular_file(&files->sko))
        record_path = beside = path_beside(sko_path, ".jsonl");
    int status =
        record_path ? open_keeping(&files->record, record_path, inputs, input_count, error) : 0;
    free(beside);
    if (status || !files->record.open || !is_at(files->sko.fd, files->record.path))
        return status;
    fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT, "the rows and the record would both go to %s",
         files->record.path);
    return hint(error, "give --json a name of its own");
}

static int report(struct file *file, struct error *error)
{
    if (!error->code) {
        fail(error, EXIT_RUNTIME, OUTSIDE_INPUT, "cannot write %s: %s",
             file->path ? file->path : "the results", strerror(errno));
        hint(error, "what was written before is kept; check the free space and the quota");
    }
    return -1;
}

int files_open(struct files *files, const char *sko_path, const char *record_path,
               const char *const *inputs, size_t input_count, struct error *error)
{
    int status = open_both(files, sko_path, record_path, inputs, input_count, error);
    struct file *both[] = { &files->sko, &files->record };
    for (size_t i = 0; i < LENGTH_OF(both); i++) {
        struct file *file = both[i];
        if (status && file->created)
            unlink(file->path);
        if (status)
            file_close(file, error);
    }
    return status;
}

int file_cut(struct file *file, struct extent kept, struct error *error)
{
    file->written = kept;
    return is_own_regular_file(file) && ftruncate(file->fd, kept.size) ? report(file, error) : 0;
}

int file_write(struct file *file, const char *text, struct error *error)
{
    size_t length = file->open ? strlen(text) : 0;
    for (size_t done = 0; done < length;) {
        ssize_t written = write(file->fd, text + done, length - done);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0) {
            report(file, error);
            file_cut(file, file->written, error);
            file_close(file, error);
            return -1;
        }
        done += written;
    }
    file->written.size += (int64_t)length;
    if (length)
        file->written.hash = hash_bytes(file->written.hash, text, length);
    return 0;
}

int file_close(struct file *file, struct error *error)
{
    bool ours = file->open && file->path;
    file->open = false;
    return ours && close(file->fd) ? report(file, error) : 0;
}

void files_free(struct files *files)
{
    free(files->sko.path);
    free(files->record.path);
}
