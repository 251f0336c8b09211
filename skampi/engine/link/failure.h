/* failure.h: how a link ends, and how all ranks agree on the cause. */
#pragma once
#include "engine/link/end.h"

/* Ends the link with this error, in the name of its layer. Returns -1. */
int end_with_error(struct end *end, enum link_health health, const struct error *why);
