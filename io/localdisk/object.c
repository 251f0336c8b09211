#include "object.h"
#include "fault.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* A run's checksums are moved in one go, and its data in slices that are short enough to be still
 * in the CPU's cache when they are summed. */
enum { RUN_BLOCKS = 1024, SLICE_BYTES = 512 << 10 };

struct header {
    char magic[8];
    int64_t length, inverted_length;
};

static struct header header_for(int64_t length)
{
    return (struct header){ { 'S', 'K', 'L', 'D', 'S', 'U', 'M', '1' }, length, ~length };
}

static int64_t sum_position(int64_t block)
{
    return (int64_t)sizeof(struct header) + block * (int64_t)sizeof(uint64_t);
}

static int64_t sums_length(int64_t length)
{
    return sum_position((length + BLOCK_BYTES - 1) / BLOCK_BYTES);
}

static int damaged(const struct object *object, const char *how)
{
    return FAIL(MPI_ERR_IO, "%s is damaged: %s", object->label, how);
}

static int read_fully(const struct object *object, int fd, void *memory, int64_t bytes, int64_t at)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t got = pread(fd, (char *)memory + done, bytes - done, at + done);
        if (got == 0)
            return damaged(object, "it has been cut short");
        if (got < 0 && errno != EINTR)
            return localdisk_fail_errno("read", object->label);
        done += larger(got, 0);
    }
    return 0;
}

static int write_fully(const char *label, int fd, const void *memory, int64_t bytes, int64_t at)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t put = pwrite(fd, (const char *)memory + done, bytes - done, at + done);
        if (put == 0)
            errno = ENOSPC;
        if (put <= 0 && errno != EINTR)
            return localdisk_fail_errno("write", label);
        done += larger(put, 0);
    }
    return 0;
}

static int open_part(const char *path, const char *suffix, int flags, mode_t mode)
{
    char full[PATH_MAX + 8];
    snprintf(full, sizeof full, "%s.%s", path, suffix);
    return open(full, flags | O_CLOEXEC, (mode & 0666) | 0600);
}

static int create_part(const char *path, const char *suffix, const char *label, mode_t mode,
                       int64_t bytes)
{
    struct header header = header_for(0);
    int fd = open_part(path, suffix, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (fd < 0)
        return localdisk_fail_errno("create", label);
    int error = write_fully(label, fd, &header, bytes, 0);
    close(fd);
    return error;
}

int localdisk_object_create(const char *path, const char *label, mode_t mode)
{
    int error = create_part(path, "data", label, mode, 0);
    return error ? error : create_part(path, "sums", label, mode, sizeof(struct header));
}

static int set_file_lengths(const struct object *object, int64_t length)
{
    return ftruncate(object->data, length) || ftruncate(object->sums, sums_length(length));
}

static int load_header(struct object *object)
{
    struct header header;
    while (flock(object->sums, object->writing ? LOCK_EX : LOCK_SH))
        if (errno != EINTR)
            return localdisk_fail_errno("lock", object->label);
    int error = read_fully(object, object->sums, &header, sizeof header, 0);
    if (error)
        return error;
    struct header expected = header_for(header.length);
    if (header.length < 0 || memcmp(&header, &expected, sizeof header) != 0)
        return damaged(object, "its checksums have a wrong header");
    /* After an fstat, Linux gives the next write a fresh time stamp, which is slow. */
    int64_t data_bytes = lseek(object->data, 0, SEEK_END);
    if (data_bytes < header.length || lseek(object->sums, 0, SEEK_END) < sums_length(header.length))
        return damaged(object, "it has been cut short");
    /* A killed writer can leave a tail, which must not turn up in a later hole. */
    if (object->writing && data_bytes > header.length && set_file_lengths(object, header.length))
        return localdisk_fail_errno("trim", object->label);
    object->length = object->stored_length = header.length;
    return 0;
}

static void release(struct object *object)
{
    if (object->data >= 0)
        close(object->data);
    if (object->sums >= 0) {
        flock(object->sums, LOCK_UN); /* a child forked meanwhile would keep the lock */
        close(object->sums);
    }
}

int localdisk_object_open(struct object *object, const char *path, const char *label, bool writing)
{
    int flags = writing ? O_RDWR : O_RDONLY, error;
    object->label = label;
    object->writing = writing;
    object->held_block = -1;
    object->held_changed = false;
    object->data = open_part(path, "data", flags, 0);
    object->sums = object->data < 0 ? -1 : open_part(path, "sums", flags, 0);
    if (object->sums >= 0)
        error = load_header(object);
    else if (errno == ENOENT)
        error = FAIL(MPI_ERR_IO, "%s is missing", label);
    else
        error = localdisk_fail_errno("open", label);
    if (error)
        release(object);
    return error;
}

static int read_run(struct object *object, int64_t block, int64_t blocks, char *memory)
{
    uint64_t sums[RUN_BLOCKS];
    int64_t start = block * BLOCK_BYTES, wanted = blocks * BLOCK_BYTES;
    int64_t present = larger(0, smaller(wanted, object->length - start));
    memset(memory + present, 0, wanted - present);
    int error = read_fully(object, object->sums, sums, sums_length(present) - sum_position(0),
                           sum_position(block));
    for (int64_t at = 0; !error && at < present; at += BLOCK_BYTES) {
        if (at % SLICE_BYTES == 0)
            error = read_fully(object, object->data, memory + at,
                               smaller(SLICE_BYTES, present - at), start + at);
        uint64_t sum = localdisk_checksum(memory + at);
        if (!error && memcmp(&sum, &sums[at / BLOCK_BYTES], sizeof sum) != 0)
            error = FAIL(MPI_ERR_IO, "%s is damaged: wrong checksum at byte %" PRId64,
                         object->label, start + at);
    }
    return error;
}

/* memory holds whole blocks, of which the first bytes are stored; the rest are zeros. */
static int write_run(struct object *object, int64_t block, int64_t bytes, const char *memory)
{
    uint64_t sums[RUN_BLOCKS];
    int64_t start = block * BLOCK_BYTES, blocks = 0;
    int error = 0;
    /* Spares the file system an allocation for each page. If it fails, the write will tell. */
    if (bytes >= SLICE_BYTES)
        fallocate(object->data, FALLOC_FL_KEEP_SIZE, start, bytes);
    for (int64_t at = 0; !error && at < bytes; at += BLOCK_BYTES) {
        if (at % SLICE_BYTES == 0)
            error = write_fully(object->label, object->data, memory + at,
                                smaller(SLICE_BYTES, bytes - at), start + at);
        sums[blocks++] = localdisk_checksum(memory + at);
    }
    if (!error)
        error = write_fully(object->label, object->sums, sums, blocks * (int64_t)sizeof *sums,
                            sum_position(block));
    if (!error)
        object->length = larger(object->length, start + bytes);
    return error;
}

int localdisk_object_flush(struct object *object)
{
    int64_t block = object->held_block;
    bool changed = object->held_changed;
    object->held_block = -1;
    object->held_changed = false;
    return changed ? write_run(object, block, object->held_end, object->held) : 0;
}

static int hold(struct object *object, int64_t block)
{
    if (object->held_block == block)
        return 0;
    int error = localdisk_object_flush(object);
    if (!error)
        error = read_run(object, block, 1, object->held);
    if (error)
        return error;
    object->held_block = block;
    object->held_end = larger(0, smaller(BLOCK_BYTES, object->length - block * BLOCK_BYTES));
    return 0;
}

static int move_part(struct object *object, int64_t offset, int64_t bytes, char *memory, bool write)
{
    int64_t within = offset % BLOCK_BYTES;
    int error = hold(object, offset / BLOCK_BYTES);
    if (error)
        return error;
    if (write) {
        memcpy(object->held + within, memory, bytes);
        object->held_end = larger(object->held_end, within + bytes);
        object->held_changed = true;
    } else {
        memcpy(memory, object->held + within, bytes);
    }
    return 0;
}

static int move_run(struct object *object, int64_t block, int64_t blocks, char *memory, bool write)
{
    int error = localdisk_object_flush(object);
    if (error)
        return error;
    return write ? write_run(object, block, blocks * BLOCK_BYTES, memory)
                 : read_run(object, block, blocks, memory);
}

static int move(struct object *object, int64_t offset, int64_t bytes, char *memory, bool write)
{
    int error = 0;
    for (int64_t step; !error && bytes > 0; offset += step, memory += step, bytes -= step) {
        int64_t block = offset / BLOCK_BYTES, within = offset % BLOCK_BYTES;
        if (within || bytes < BLOCK_BYTES) {
            step = smaller(bytes, BLOCK_BYTES - within);
            error = move_part(object, offset, step, memory, write);
        } else {
            int64_t blocks = smaller(bytes / BLOCK_BYTES, RUN_BLOCKS);
            step = blocks * BLOCK_BYTES;
            error = move_run(object, block, blocks, memory, write);
        }
    }
    return error;
}

int localdisk_object_read(struct object *object, int64_t offset, int64_t bytes, char *memory)
{
    return move(object, offset, bytes, memory, false);
}

int localdisk_object_write(struct object *object, int64_t offset, int64_t bytes, char *memory)
{
    return move(object, offset, bytes, memory, true);
}

int localdisk_object_resize(struct object *object, int64_t length)
{
    int64_t within = length % BLOCK_BYTES;
    if (length < object->length && within) {
        int error = hold(object, length / BLOCK_BYTES);
        if (error)
            return error;
        memset(object->held + within, 0, BLOCK_BYTES - within);
        object->held_changed = true;
        if ((error = localdisk_object_flush(object)))
            return error;
    }
    if (set_file_lengths(object, length))
        return localdisk_fail_errno("resize", object->label);
    object->length = length;
    return 0;
}

int localdisk_object_allocate(struct object *object, int64_t length)
{
    if (length == 0)
        return 0;
    if ((errno = posix_fallocate(object->data, 0, length)) ||
        (errno = posix_fallocate(object->sums, 0, sums_length(length))))
        return localdisk_fail_errno("reserve space for", object->label);
    object->length = larger(object->length, length);
    return 0;
}

int localdisk_object_close(struct object *object, int error)
{
    if (!error)
        error = localdisk_object_flush(object);
    /* Gives back the space of a write that filled the disk; what was there before stays valid. */
    if (error && object->writing)
        set_file_lengths(object, object->length);
    if (object->length != object->stored_length) {
        struct header header = header_for(object->length);
        int late = write_fully(object->label, object->sums, &header, sizeof header, 0);
        error = late ? late : error;
    }
    release(object);
    return error;
}
