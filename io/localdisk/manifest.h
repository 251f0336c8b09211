/* manifest.h: the text file that says which piece of which file a folder holds. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

enum { NODE_NAME_BYTES = 248, MAX_LANES = 16 };

struct manifest {
    uint64_t file_id;  /* tells a file from an earlier one of the same name */
    uint64_t piece_id; /* this folder's piece */
    uint64_t home_id;  /* the piece that lists all pieces, and holds a log's index */
    int64_t stripe_bytes;
    int lanes;   /* stripe files in each piece */
    int pieces;  /* at creation; a log gains more when new nodes write to it */
    mode_t mode; /* the file's permissions, stored as those of the manifest itself */
    char layout[16];
    char home_node[NODE_NAME_BYTES];
};

/* While a file is being replaced, its directories also hold the pieces of its successor. */
#define MANIFEST "manifest"
#define NEXT_MANIFEST "ffffffffffffffff-next"

/* `name` is one of those two. Returns MPI_ERR_NO_SUCH_FILE if the directory has no such file. */
int localdisk_manifest_load(const char *directory, const char *name, struct manifest *manifest);
/* The manifest appears whole or not at all. Returns MPI_ERR_FILE_EXISTS if there is one. */
int localdisk_manifest_store(const char *directory, const char *name,
                             const struct manifest *manifest);

/* The mode of a file after it was replaced with a copy of `source`: its old one, but nothing for
 * the group or for others if they may not read the source. */
static inline mode_t mode_after_copy(mode_t old, mode_t source)
{
    return old & (0700 | (source & 0040 ? 0070 : 0) | (source & 0004 ? 0007 : 0));
}
