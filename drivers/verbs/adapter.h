/* adapter.h: one port of an RDMA adapter, its registered memory and its queue pairs. */
#pragma once
#include <infiniband/verbs.h>
#include <skampi/driver.h>

enum op { OP_SEND, OP_WRITE, OP_READ, OP_UD };
enum { COUNT_REQUESTS, COUNT_INLINE, COUNT_SIGNALLED, COUNT_HANDSHAKES, COUNT_RESENT };
enum { COMPLETIONS_AT_ONCE = 16, CACHE_LINE = 64 };

/* What a peer must know of a port. */
struct port_address {
    union ibv_gid gid;
    uint32_t largest_message;
    uint16_t lid;
    uint8_t mtu;   /* an enum ibv_mtu */
    uint8_t reads; /* how many RDMA reads of one peer it serves at once */
    bool is_roce, needs_gid;
};

/* link->state */
struct adapter {
    enum op op;
    struct ibv_context *context;
    struct ibv_device_attr limits;
    uint8_t port, gid_index;
    struct port_address address;
    struct ibv_pd *domain;
    struct ibv_cq *completions; /* of all queue pairs */
    uint32_t inline_bytes;

    char *buffers; /* the protocol's own */
    struct ibv_mr *buffers_region;
    struct ibv_mr **pins;
    size_t pin_count, pin_room;

    void *protocol;
};

static inline size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t mtu_bytes(int mtu)
{
    return (size_t)128 << mtu;
}

/* In adapter.c. */
int adapter_open(struct link *link);
void adapter_close(struct link *link); /* after the queue pairs are gone */
int adapter_make_buffers(struct link *link, size_t size);
int adapter_pin(struct link *link, void *memory, size_t size);
void adapter_unpin(struct link *link, void *memory);
/* The registration that holds this memory; NULL after a failure. */
const struct ibv_mr *adapter_region(struct link *link, const void *memory, size_t size);
/* Fails the link because the adapter would not do `what`; `cause` is an errno. */
int adapter_refused(struct link *link, const char *what, int cause);

/* In queues.c. */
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

/* How messages are made of queue pairs: connected.c and datagrams.c have one each. */
struct protocol {
    int (*open)(struct link *), (*connect)(struct link *);
    void (*close)(struct link *);
    int (*post_send)(struct link *, struct transfer *);
    int (*post_recv)(struct link *, struct transfer *);
    int (*poll)(struct link *);
};
extern const struct protocol connected_protocol, datagram_protocol;
