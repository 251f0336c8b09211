#include "writeback.h"
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

enum { WORTH_STEPS = 128 << 20, STEP_BYTES = 64 << 20 };

static void step_through(struct trial *t, int folder, const char *name, unsigned action)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    for (off_t at = 0, end = lseek(fd, 0, SEEK_END); at < end; at += STEP_BYTES) {
        sync_file_range(fd, at, STEP_BYTES, action);
        trial_note_progress(t);
    }
    close(fd);
}

/* A back end with a store of its own may keep a directory of files. */
static void step_through_all(struct trial *t, const char *path, unsigned action)
{
    DIR *directory = opendir(path);
    if (!directory) {
        step_through(t, AT_FDCWD, path, action);
        return;
    }
    for (struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            step_through(t, dirfd(directory), entry->d_name, action);
    closedir(directory);
}

void io_write_back(struct io_job *job)
{
    if (job->unsynced_bytes > WORTH_STEPS && !job->backend->direct) {
        step_through_all(job->t, job->own_part, SYNC_FILE_RANGE_WRITE);
        step_through_all(job->t, job->own_part, SYNC_FILE_RANGE_WAIT_BEFORE);
    }
    job->unsynced_bytes = 0;
    trial_note_progress(job->t);
}
