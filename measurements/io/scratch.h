/* scratch.h: one point's scratch file: its place, its name and its removal. */
#pragma once
#include "calls.h"

/* The back end of that name, or the one that stands in for it in the working directory. */
const struct backend *io_find_backend(const char *name);
/* Collective. Finds a name that is free, and tries the file out. io_end must follow. */
bool io_begin(struct io_job *job, MPI_Comm comm, const char *backend);
void io_end(struct io_job *job);
/* The path of another rank's file. */
void io_path_of(const struct io_job *job, int group, char path[IO_PATH_BYTES + IO_NAME_BYTES]);
/* Collective: the file is gone afterwards, if it was there. */
void io_remove(struct io_job *job);
/* Local: fails unless the folder has room. */
void io_need_space(struct io_job *job, int64_t bytes);

/* The `teardown` of a measurement whose state begins with its job. */
void io_teardown(struct trial *t);
