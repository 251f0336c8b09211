/* sending.h: datagrams leave in trains: one request, which the kernel or the adapter cuts up. */
#pragma once
#include "state.h"

/* Hands the ring all that the channel has to send. */
int sending_load(struct async *a, struct udp_channel *channel);
int sending_complete(struct async *a, const struct io_uring_cqe *completion);
