/* queues.h: queue pairs: making them, bringing them up, and posting to them. */
#pragma once
#include "adapter.h"

/* How many messages may be under way to one peer, if the adapter sets no lower limit. */
unsigned queue_depth_wanted(const struct link *link);
/* Posted sends between two that are signalled, for a queue of this depth. */
unsigned queue_signal_interval(const struct link *link, unsigned depth);
int queue_make_completions(struct link *link, size_t count);
/* NULL after a failure. With `inlines`, inline_bytes falls to what the adapter grants. */
struct ibv_qp *queue_create(struct link *link, unsigned sends, unsigned receives, bool inlines);
int queue_route(struct link *link, int slot, const struct port_address *peer,
                struct ibv_ah_attr *route);
int queue_connect(struct link *link, struct ibv_qp *queue, int slot,
                  const struct port_address *peer, uint32_t peer_queue, bool carries_reads);
int queue_start_datagrams(struct link *link, struct ibv_qp *queue, uint32_t key);
/* Adds the data to the request, inline if `may_inline` and it is short enough, and posts it. */
int queue_send(struct link *link, struct ibv_qp *queue, struct ibv_send_wr *request,
               struct ibv_sge data, bool may_inline);
int queue_receive(struct link *link, struct ibv_qp *queue, uint64_t id, struct ibv_sge room);
/* Returns how many there are, or -1. */
int queue_poll(struct link *link, struct ibv_wc completions[COMPLETIONS_AT_ONCE]);

static inline struct ibv_sge own_buffer(const struct adapter *a, const void *start, size_t size)
{
    return (struct ibv_sge){ (uintptr_t)start, (uint32_t)size, a->buffers_region->lkey };
}
