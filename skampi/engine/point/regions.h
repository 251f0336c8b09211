/* regions.h: the send and receive regions of a point's repetitions. All of these are local. */
#pragma once
#include "engine/point/point.h"

void regions_place(struct point *point);
/* Makes the pages of the next `repetitions` exist. */
void regions_touch(struct point *point, int64_t repetitions);
/* Before a repetition: readies its data. True if it wrote any. */
bool regions_ready(struct point *point);
/* After a repetition: verifies the data if asked to, and moves on. */
void regions_finish(struct point *point);
