/* ring.h: the io_uring itself. */
#pragma once
#include "state.h"

/* Switches off what the kernel lacks. */
int ring_open(struct async *a);
void ring_close(struct async *a);
/* Makes no system call unless there is something to hand over or to fetch. */
int ring_submit(struct async *a, bool sleeps);
