/* sampling.h: warms up, and repeats the operation until the stop rule is met. */
#pragma once
#include "engine/point/point.h"

/* Collective. Fills in the samples and what follows from them. */
void point_sample(struct point *point, double (*run)(struct trial *t), struct result *result);
