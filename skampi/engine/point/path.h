/* path.h: finds the device that carries a point's bytes. */
#pragma once
#include "engine/point/point.h"

/* Collective. False if that ends the point. */
bool point_prove_path(struct point *point);
