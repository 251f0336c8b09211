/* placement.h: which ranks share a node, and whether each has a core to itself. */
#pragma once

/* Collective. Fills in that part of `world`. */
void placement_examine(void);
