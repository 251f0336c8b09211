/* open.h: a link's life. An end must be closed, however its check or its opening went. */
#pragma once
#include "engine/link/end.h"

/* Local. */
struct end *end_check(struct stack *stack, const char *layer);
/* Collective over the world. */
struct end *end_open(struct stack *stack, const char *layer, const int *peers, int peer_count);
void end_close(struct end *end);
