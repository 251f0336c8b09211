/* validate.h: the engine's side of --validate; skampi/validate.h has that of measurements. */
#pragma once
#include "engine/point/point.h"

/* Fills the current slot with this repetition's data. */
void validate_fill(struct point *point);
/* The most bytes that its copies take. */
int64_t validate_memory(const struct point *point);
