/* calls.h: a call that moves data, and the detour that some calls on ordinary files take.
 * The asynchronous I/O of Open MPI's OMPIO crashes when a second thread makes progress, as ours
 * does. So while such threads run, nonblocking and split calls are made as blocking ones. */
#pragma once
#include "handles.h"

#ifdef OPEN_MPI
#define ASYNCHRONOUS_IO_IS_UNSAFE true
#else
#define ASYNCHRONOUS_IO_IS_UNSAFE false
#endif

enum { WRITING = 0x1000 };

struct data_call {
    int access; /* with WRITING */
    MPI_Offset offset;
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
};

/* The same on all ranks. */
bool localdisk_detour_needed(void);
/* These return the MPI library's own error codes. */
int localdisk_detour_blocking(MPI_File fh, struct data_call call, MPI_Status *status);
int localdisk_detour_nonblocking(MPI_File fh, struct data_call call, MPI_Request *request);
int localdisk_detour_begin(MPI_File fh, struct data_call call);
int localdisk_detour_end(MPI_File fh, MPI_Status *status);

/* Copies the count. to may be MPI_STATUS_IGNORE. */
void localdisk_copy_status(const MPI_Status *from, MPI_Status *to);
int localdisk_finished_request(const MPI_Status *status, MPI_Request *request);
