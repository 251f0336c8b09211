/* extents.h: which log holds each byte of a window of the file. To keep memory bounded, the
 * window shrinks from its end whenever it holds too many extents. */
#pragma once
#include "folder.h"

/* Also the stored record of the index. */
struct extent {
    int64_t offset, bytes; /* in the file */
    int64_t position;      /* in the log */
    uint64_t piece_id, log_id;
};

struct extents {
    int64_t start, end; /* the window */
    int64_t highest;    /* no extent reaches beyond this */
    int64_t count;
    void *tree;
};

/* Forgets everything; the window then runs from start without end. Takes a struct of zeros. */
void localdisk_extents_reset(struct extents *map, int64_t start);
/* The new extent replaces whatever it overlaps. */
int localdisk_extents_insert(struct extents *map, struct extent extent);
void localdisk_extents_truncate(struct extents *map, int64_t length);
/* The lowest extent that overlaps range, or NULL. */
const struct extent *localdisk_extents_first(const struct extents *map, struct span range);
