/* buffer.h: the memory that messages are sent from and received into.
 * Its pages are touched only as far as points need them, and never while a clock runs. */
#pragma once
#include "base/error.h"
#include "engine/memory/layout.h"
#include <mpi.h>

int64_t buffer_size(void);

/* With `info`, the memory comes from MPI_Alloc_mem. */
int buffer_replace(int64_t size, const MPI_Info *info, struct error *error);

/* The pool, grown if the alignments ask for it; NULL on failure. */
char *buffer_pool(const struct demand *demand, struct error *error);

/* Makes sure that the first `bytes` of the pool exist. */
void buffer_touch(int64_t bytes);
/* From now on buffer_touch also overwrites what earlier points have left. */
void buffer_refill(void);
void buffer_finish(void);

enum { BUFFER_FILL = 0x55 };
