/* trace.h: what -d writes, to stderr and to procNNNN.log. Never call it while timing. */
#pragma once
#include "base/error.h"

enum trace_topic { TRACE_POINTS = 1, TRACE_SAMPLES = 2, TRACE_CLOCKS = 4, TRACE_CALLS = 8 };

/* Tracing begins on stderr. Fails if the log would replace anything but an earlier log. */
int trace_open(long topics, int rank, struct error *error);
/* Replaces the log, so call it only once the run is sure to go ahead. */
int trace_begin_log(struct error *error);
void trace(enum trace_topic topic, const char *format, ...) __attribute__((format(printf, 2, 3)));
void trace_close(void);
