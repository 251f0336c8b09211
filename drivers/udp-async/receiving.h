/* receiving.h: one standing request for each socket fills buffers from a shelf that all share.
 * While the shelf is empty, datagrams wait in their socket. */
#pragma once
#include "state.h"

int receiving_start(struct async *a);
void receiving_stop(struct async *a);
void receiving_listen(struct async *a, int slot);
int receiving_complete(struct async *a, const struct io_uring_cqe *completion);
