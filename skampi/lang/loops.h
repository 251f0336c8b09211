/* loops.h: runs a for or autorefine statement. */
#pragma once
#include "lang/machine.h"

int execute_loop(struct machine *machine, const struct node *node);
