/* host.h: runs a checked program. It gives the language its host, made of engine and journal. */
#pragma once
#include "run/input.h"

/* Collective. All ranks end with the same error. */
int session_run(const struct options *options, const struct input *input, struct error *error);
