/* watchdog.h: ends a job that makes no progress, and says where each rank was.
 * It is a timer that progress keeps putting off, so no thread runs and no signal comes until it is
 * too late. Nothing here may be called between start and stop. */
#pragma once
#include "base/error.h"
#include <mpi.h>
#include <stdint.h>

/* 0 seconds turn it off. Starting and ending MPI get a minute at least. */
void watchdog_start(double seconds, const char *doing);
void watchdog_be_patient(const char *doing);

/* The block and point, or NULL; the text is borrowed. */
void watchdog_context(const char *context);
/* What this rank does next, as in "setting the point up". Returns what it did before. */
const char *watchdog_doing(const char *doing);
/* Says that too, and that there has been progress. */
void watchdog_progress(const char *doing);
/* The same, where every rank of the world has seen it. */
void watchdog_progress_of_all(const char *doing);

/* Called once, in the signal handler, after this rank has spoken. */
void watchdog_on_timeout(void (*act)(void *context, const struct error *why), void *context);

/* Ranks outside a point cannot see its progress, so if it lasts long its rank 0 tells them now and
 * then; they listen while they wait. */
void watchdog_progress_of_point(MPI_Comm comm, const char *doing);
void watchdog_listen(void);

/* How long ranks may go without hearing of each other; infinite when it is off. */
double watchdog_safe_seconds(void);
