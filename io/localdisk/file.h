/* file.h: an open file, and the table that a layout fills in. */
#pragma once
#include "batch.h"
#include "typemap.h"

/* Leaves room for sums of offsets and lengths. */
#define MAX_FILE_BYTES (INT64_C(1) << 62)

struct view {
    int64_t displacement, etype_size;
    MPI_Datatype etype, filetype;
    struct typemap *map;
    const char *datarep;
};

struct localdisk_file {
    struct localdisk *disks;
    MPI_Comm comm;
    int rank, size, amode;
    mode_t mode; /* for a new file */
    char filename[STORED_NAME_BYTES + sizeof LOCALDISK_PREFIX];
    uint64_t handle_id; /* the same on all ranks of comm */
    struct reach reach; /* during a collective call; if independent is set, at any time */
    bool independent;   /* a rank can get at the whole file without the others' help */
    int *steward;       /* for each node, the rank of comm that syncs and resizes its piece */

    pthread_mutex_t mutex; /* guards what follows against the program's other threads */
    struct place place;
    const struct layout *layout;
    struct log *log;
    struct batch batch;
    int64_t length; /* of the file, as far as this rank knows */
    bool stale;     /* the layout must refresh before the next read */
    bool unsynced, ever_synced, atomic;

    struct view view;
    int64_t position;        /* in etypes, as is the next */
    int64_t shared_position; /* unless the home keeps it */
    bool pointer_stored;     /* this rank has had the home keep it */
};

struct layout {
    const char *name;
    enum object_kind kind;
    /* Add the transfer of a range of the file to file->batch, which the caller flushes. */
    int (*read)(struct localdisk_file *file, struct span range, char *memory);
    int (*write)(struct localdisk_file *file, struct span range, char *memory);
    /* Optional: follows the flush of every write with its outcome, and returns the final one. */
    int (*written)(struct localdisk_file *file, int error);
    /* Optional: lets others see this rank's writes. */
    int (*publish)(struct localdisk_file *file);
    /* Learns what others have published, file->length included. */
    int (*refresh)(struct localdisk_file *file);
    /* Called on all ranks, between two barriers. With reserve it never shrinks the file. */
    int (*resize)(struct localdisk_file *file, int64_t length, bool reserve);
    void (*release)(struct localdisk_file *file); /* optional */
};

extern const struct layout localdisk_striped, localdisk_log;

/* localdisk_open, with rank 0's `mode` for a file that is created. */
int localdisk_open_with_mode(struct localdisk *disks, MPI_Comm comm, const char *filename,
                             int amode, mode_t mode, MPI_Info info, struct localdisk_file **out);

/* The last step of every public call: puts the file's name before an error's message. */
int localdisk_report(const char *filename, int error);

/* Collective: localdisk_agree, among the file's ranks. */
int localdisk_file_agree(struct localdisk_file *file, int error);
/* Collective: fails unless all ranks give the same value. */
int localdisk_file_same(struct localdisk_file *file, int64_t value, const char *what);
/* Collective: ends a call that may have changed the file's length. */
int localdisk_file_settle(struct localdisk_file *file, int error);
int localdisk_file_publish(struct localdisk_file *file);
/* The next read first learns what the other ranks have published. */
void localdisk_file_expect_news(struct localdisk_file *file);
int localdisk_file_refresh(struct localdisk_file *file);
int localdisk_file_length(struct localdisk_file *file, int64_t *length);

int localdisk_view_make(struct view *view, int amode, int64_t displacement, MPI_Datatype etype,
                        MPI_Datatype filetype, const char *datarep);
void localdisk_view_free(struct view *view);
/* Fails unless so many bytes from that offset, in etypes, lie within MAX_FILE_BYTES. */
int localdisk_view_check(const struct view *view, int64_t offset, int64_t bytes);
/* Where byte number position of the view is in the file, and how many follow it there. */
struct span localdisk_view_locate(const struct view *view, int64_t position);

/* Advance the shared pointer, and give this rank's start; all in etypes. The second is
 * collective, and goes in rank order. */
int localdisk_shared_advance(struct localdisk_file *file, int64_t etypes, int64_t *start);
int localdisk_shared_advance_ordered(struct localdisk_file *file, int64_t etypes, int64_t *start);
/* Collective. The caller makes sure that no other use of the pointer is under way. */
int localdisk_shared_set(struct localdisk_file *file, int64_t position);
void localdisk_shared_release(struct localdisk_file *file);
