/* mpi_errors.h: what happens when an MPI call fails.
 * Between repetitions the call returns, and the ranks agree on the error. In one, or in the
 * engine's own traffic, others may be waiting for the failed call, so the job is aborted. */
#pragma once
#include "base/error.h"
#include <stdbool.h>

void mpi_errors_install(void);

/* From here on the first failure is put into `error`; NULL goes back to aborting.
 * Returns the previous choice. */
struct error *mpi_errors_catch(struct error *error);

/* Names what is being measured, for the message of an abort. The text must outlast the point. */
void mpi_errors_context(const char *context);

/* Prints the message and ends the job, when the ranks cannot agree. */
_Noreturn void abort_job(int code, const char *message);
