/* handles.h: which MPI_File handles are ours. Each is a real one, opened read-only on an empty
 * dummy, so that error handlers and Fortran conversion work on it without being wrapped. */
#pragma once
#include "../fault.h"
#include "../localdisk.h"

#define EXPORT __attribute__((visibility("default")))

struct handle {
    MPI_File dummy;
    struct localdisk_file *file;
    int split; /* the split collective under way, or 0 */
    MPI_Status split_status;
    struct handle *next;
};

/* NULL for a file of the MPI library's own. */
struct handle *localdisk_handle_find(MPI_File fh);
int localdisk_handle_new(struct handle **out);
void localdisk_handle_free(struct handle *handle);
/* Closes the handle's file, which no visit meets from then on. */
int localdisk_handle_close(struct handle *handle);
/* The action must not use handles. */
void localdisk_handles_visit(void (*action)(struct localdisk_file *));

/* Turns the core's result into an error code whose string is the core's message, and calls the
 * error handler of fh, which may be MPI_FILE_NULL. */
int localdisk_raise(MPI_File fh, int error);
