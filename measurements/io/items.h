/* items.h: what SKaMPI's I/O measurements share. They count in items, each one `memtype`, and see
 * their file through a view of `etype` and `filetype`. */
#pragma once
#include "notes.h"
#include "scratch.h"
#include <skampi/arithmetic.h>

#define IO_FRAME                                                                                   \
    .cycles = true, .verify = io_checked_in_run, .metrics = io_report, .off_network = true,        \
    .own_comm = true

/* Each measurement takes some of these. */
struct item_args {
    union {
        int64_t memsize, count;
    };
    int64_t blocklen, stride;
    struct ints memsizes, blocklens;
    MPI_Datatype memtype, etype, filetype;
    int private, readers, daccess;
};

#define ITEM_PARAM(member, kind, doc) PARAM(struct item_args, member, kind, doc)
#define MEMSIZE_AND_BLOCKLEN                                                                       \
    ITEM_PARAM(memsize, PARAM_INT64, "items for each rank"),                                       \
        ITEM_PARAM(blocklen, PARAM_INT64, "items in one call")
#define THREE_TYPES                                                                                \
    ITEM_PARAM(memtype, PARAM_DATATYPE, "type of one item in memory"),                             \
        ITEM_PARAM(etype, PARAM_DATATYPE, "the view's unit"),                                      \
        ITEM_PARAM(filetype, PARAM_DATATYPE, "the view's tiling of the file")
#define DACCESS ITEM_PARAM(daccess, PARAM_INT, "the data routine's access code, such as 0x111")
#define BYTE_TYPES "MPI_BYTE, MPI_BYTE, MPI_BYTE"

/* A measurement's state begins with this. */
struct items {
    struct io_job job;
    const struct item_args *args;
    int64_t size, extent, etype_size;
    int64_t lowest, span; /* of all the memory that one item may touch */
    int64_t elements, etype_elements, filetype_elements;
    bool view_has_holes;
    int64_t view_start;
    bool idle; /* the access code is none of this function's, so no rank has a time */

    uint64_t key;   /* tells apart the content of files, or of views, with like offsets */
    int64_t period; /* of the content, in bytes */
    char *packed, *expected;
};

/* From `plan`. Makes the state, of `state_size` bytes; NULL if the types will not do. */
struct items *items_plan(struct trial *t, size_t state_size);
/* From `plan`: rejects the point, and returns false, unless value is at least `least`. */
bool items_require(struct trial *t, const char *name, int64_t value, int64_t least);
/* Collective, from `setup`. `codes` is the mask of those that the function takes; no offset lies
 * beyond `reach` items. False if there is nothing to do. */
bool items_begin(struct items *items, int codes, int64_t reach);

/* So many items as an offset in the view. */
int64_t items_offset(const struct items *items, int64_t count);
/* The memory that so many items need, and the buffer argument for memory that starts at `start`. */
int64_t items_need(const struct items *items, int64_t count);
char *items_in(const struct items *items, char *start);

/* The standard open: open, view and atomicity. `open` is io_open or io_open_timed. */
void items_open(struct items *items, void (*open)(struct io_job *, MPI_Comm, int), MPI_Comm comm,
                int mode);
/* Collective over the open file: makes room for the most that any rank asks for. */
void items_reserve(struct items *items, int64_t count);
void items_reserve_bytes(struct items *items, int64_t bytes);
/* io_expect_size, for a rank that has written up to this offset of its view. */
void items_expect_end(struct items *items, int64_t offset);
void items_move(struct items *items, bool writing, int access, int64_t offset, char *buffer,
                int64_t count);

/* Gives items the content that belongs at `offset` of the view, or checks that they have it. */
void items_fill(struct items *items, char *buffer, int64_t count, int64_t offset);
void items_check(struct items *items, const char *buffer, int64_t count, int64_t offset);
/* The routine for untimed transfers: collective if the timed one is, since where local disks have
 * no threads only those work. */
int items_untimed_access(const struct items *items);
