/* engine.h: starts and ends MPI and every part of the engine. */
#pragma once
#include <stdbool.h>

void engine_start(bool threads);
/* Collective. Only a run that measures needs it. */
void engine_prepare(void);
void engine_finish(void);
