/* options.h: from a layer's name to its driver and the values of its options. */
#pragma once
#include "engine/link/end.h"

/* Every layer has it. */
extern const struct layer_option timeout_option;

/* Finds the driver, and checks the name against it. */
int end_read_name(struct end *end);
