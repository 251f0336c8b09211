/* notes.h: what a point was measured on: the implementation, file system, hints and cache. */
#pragma once
#include <skampi/measurement.h>

/* The `metrics` of a measurement whose state begins with its job. */
void io_report(struct trial *t, double seconds);
