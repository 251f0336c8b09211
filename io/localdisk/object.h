/* object.h: a run of bytes on a local disk that notices damage. NAME.data holds the plain bytes;
 * NAME.sums holds their length and a checksum for each block. An open object is locked against
 * other threads and processes, so it is kept open for one request only. */
#pragma once
#include "checksum.h"

#include <stdbool.h>
#include <sys/types.h>

struct object {
    const char *label; /* what messages call it */
    int data, sums;
    int64_t length, stored_length;
    bool writing;
    /* Parts of one block are gathered here, since its checksum needs all of it. */
    int64_t held_block, held_end;
    bool held_changed;
    char held[BLOCK_BYTES];
};

/* path lacks the suffix. Whatever the mode, the owner may read and write. */
int localdisk_object_create(const char *path, const char *label, mode_t mode);
int localdisk_object_open(struct object *object, const char *path, const char *label, bool writing);
/* Takes the outcome of the work so far, and returns the outcome of all of it. */
int localdisk_object_close(struct object *object, int error);

/* Holes, and bytes past the end, read as zeros. */
int localdisk_object_read(struct object *object, int64_t offset, int64_t bytes, char *memory);
int localdisk_object_write(struct object *object, int64_t offset, int64_t bytes, char *memory);
/* Stores a partly written block now, which the close would do otherwise. */
int localdisk_object_flush(struct object *object);
int localdisk_object_resize(struct object *object, int64_t length);
/* Reserves space for the first length bytes; never shrinks. */
int localdisk_object_allocate(struct object *object, int64_t length);
