/* sampling.h: each rail's latency and speed, measured as the layer opens. One pair of ranks stands
 * for all pairs within a host, and one for all between hosts, so the cost does not grow with the
 * job. */
#pragma once
#include "state.h"

/* Collective. */
int sample_rails(struct link *link);
