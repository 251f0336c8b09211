/* wiring.h: the lower rank of each pair finds its path, and tells every rank on it what its part
 * is. */
#pragma once
#include "state.h"

/* Collective. Finds the ways, and opens the links and lanes that they need. */
int route_wire(struct link *, const struct map *);
struct circuit *route_circuit(const struct route *, int from, int to);
