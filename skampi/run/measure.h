/* measure.h: a measure statement, from the language's request to the lines in the result files. */
#pragma once
#include "run/session.h"

/* Collective over the world. `self` is the session. */
int session_measure(void *self, const struct measure_request *request,
                    struct measure_outcome *outcome, struct error *error);
