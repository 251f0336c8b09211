/* point.h: the life of one point: plan, set up, sample, tear down. */
#pragma once
#include "base/error.h"
#include "base/result.h"
#include <skampi/function.h>
#include <skampi/measurement.h>

/* How far a point is taken. The lesser depths only tell whether it could run. */
enum depth { UP_TO_PLAN, UP_TO_SETUP, UP_TO_SAMPLES };

struct point_request {
    const struct measurement *measurement;
    const union argument *args;
    MPI_Comm comm;
    enum depth depth;
    bool beside_others; /* other groups of ranks measure at the same time */
};

/* Local: would it start at agreed instants, as far as this rank can tell? */
bool point_needs_clocks(const struct measurement *measurement);

/* Collective over the communicator. All its ranks get the same status, and on POINT_FAILED the same
 * error; the rest of the result is whole on rank 0. The result must be freed. */
void point_measure(const struct point_request *request, struct result *result, struct error *error);
