/* drawing.h: gives a description's members their ranks. */
#pragma once
#include "map.h"

/* Fills a zeroed map for `size` ranks on these hosts. It fails unless every pair has a path. */
int map_draw(const struct description *, int size, const char *const *hosts, struct map *,
             struct mistake *);
