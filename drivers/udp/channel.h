/* channel.h: whole messages, in order, from datagrams that may be lost, doubled or reordered.
 * The protocol of udp, udp-async and verbs:op=ud, which differ only in how datagrams travel.
 *
 * Every datagram acknowledges all that has come in order, so an answer needs no second one.
 * Silence is never taken for loss, since a peer may only have lost its core: a sender that makes
 * no progress sends a probe, and repeats what the peer's report shows to be missing. */
#pragma once
#include <skampi/driver.h>

enum {
    UDP_MAX_IN_FLIGHT = 1024, /* datagrams */
    UDP_REPORT_BYTES = UDP_MAX_IN_FLIGHT / 8,
    UDP_LARGEST = 65507,
};

#define UDP_FIRST_NUMBER (UINT32_MAX - 100) /* so that every run meets the wrap */

struct udp_header {
    uint8_t token[LINK_TOKEN_BYTES];
    uint32_t number, acknowledged;
    uint64_t word; /* the kind; above it a message's flow and size, or a probe's round */
};

struct udp_datagram {
    struct udp_datagram *next, *next_due;
    struct transfer *send; /* whose memory the payload is; NULL if it is `copy` */
    const char *payload;
    size_t payload_size;
    uint64_t round; /* in which it was last sent */
    int holders;
    struct udp_header header; /* never changes, since the kernel may be reading it */
    char copy[];
};

/* The way to one peer and back. */
struct udp_channel {
    struct link *link;
    int64_t *counts; /* by the rows below */
    int slot, fd;
    size_t max_payload;
    size_t copy_limit;     /* a message up to this size is copied, and is done once it is sent */
    size_t surcharge;      /* what a larger datagram takes of a buffer, beyond the usual */
    size_t send_buffer;    /* as the kernel granted it */
    size_t window;         /* this, `in_flight` and `unasked` are bytes of a socket's buffer, */
    bool counts_datagrams; /* or, with this, datagrams */

    struct transfer_queue sends;
    struct udp_datagram *oldest, *newest; /* not acknowledged yet */
    struct udp_datagram *due, *last_due, *spare;
    uint32_t next_number;
    size_t in_flight, unasked;
    uint64_t round;
    int64_t probe_at, patience;

    uint32_t expected;
    struct transfer *incoming;
    struct udp_held **held; /* what came out of turn, by its number */
    enum { UDP_ACK_NONE, UDP_ACK_SOON, UDP_ACK_NOW } ack;
    int64_t ack_at;
};

enum { UDP_SENT, UDP_RETRANSMITTED, UDP_SHARE, UDP_DUPLICATES, UDP_CONTROL, UDP_COUNTER_COUNT };

void udp_start(struct udp_channel *channel);
void udp_finish(struct udp_channel *channel);

void udp_post(struct udp_channel *channel, struct transfer *send);

/* From every poll, with the time in nanoseconds. */
void udp_tick(struct udp_channel *channel, int64_t now);

/* The datagram to send next, or NULL. After udp_pop it is the caller's, who releases it once the
 * kernel reads it no more. */
struct udp_datagram *udp_peek(struct udp_channel *channel);
void udp_pop(struct udp_channel *channel);
void udp_release(struct udp_channel *channel, struct udp_datagram *datagram);

/* A datagram has come. Its payload may lie where udp_landing_place said. */
int udp_take(struct udp_channel *channel, const struct udp_header *header, const char *payload,
             size_t size);

/* Where the next payload belongs, if a full one is expected; else NULL. */
static inline char *udp_landing_place(const struct udp_channel *channel)
{
    const struct transfer *in = channel->incoming;
    return in && in->received - in->moved >= channel->max_payload ? (char *)in->data + in->moved
                                                                  : NULL;
}

static inline bool udp_may_sleep(const struct udp_channel *channel)
{
    return channel->ack == UDP_ACK_NONE && !channel->due;
}

static inline size_t udp_size(const struct udp_datagram *datagram)
{
    return sizeof datagram->header + datagram->payload_size;
}

/* Fills one part or two, and returns how many. */
static inline int udp_parts(struct udp_datagram *datagram, struct iovec *parts)
{
    parts[0] = (struct iovec){ &datagram->header,
                               datagram->send ? sizeof datagram->header : udp_size(datagram) };
    if (datagram->send)
        parts[1] = (struct iovec){ (char *)datagram->payload, datagram->payload_size };
    return datagram->send ? 2 : 1;
}
