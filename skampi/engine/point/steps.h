/* steps.h: takes one point through its steps: plan, set up, sample, tear down. */
#pragma once
#include "engine/point/point.h"

/* Local: would it start at agreed instants, as far as this rank can tell? */
bool point_needs_clocks(const struct measurement *measurement);

/* Collective over the communicator. All its ranks get the same status, and on POINT_FAILED the same
 * error; the rest of the result is whole on rank 0. The result must be freed. */
void point_measure(const struct point_request *request, struct result *result, struct error *error);
