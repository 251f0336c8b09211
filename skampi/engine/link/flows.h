/* flows.h: flows for wires that know none. Each peer's receives meet its messages here. */
#pragma once
#include "engine/link/end.h"

void flows_start(struct end *end);
void flows_finish(struct end *end);
