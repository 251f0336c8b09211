/* latency.h: the timed loop of Pingpong, for measurements that vary its circumstances. */
#pragma once
#include "pair.h"

/* A batch of them, of size_args' bytes. Only leaders report. */
double time_round_trips(struct trial *t);
