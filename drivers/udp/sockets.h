/* sockets.h: a connected UDP socket for each peer. The kernel then turns strangers away, and each
 * peer's window has a buffer to itself. */
#pragma once
#include "channel.h"

enum { UDP_NAP_MS = 2 }; /* a sleeper must wake up to probe */

/* clang-format off */
#define UDP_COUNTERS(prefix)                                                                       \
    [UDP_SENT] = { prefix "_datagrams" },                                                          \
    [UDP_RETRANSMITTED] = { prefix "_retransmitted" },                                             \
    [UDP_SHARE] = { prefix "_retransmitted_share", true, UDP_RETRANSMITTED, UDP_SENT },            \
    [UDP_DUPLICATES] = { prefix "_duplicates" },                                                   \
    [UDP_CONTROL] = { prefix "_control_datagrams" }

#define UDP_OPTIONS                                                                                \
    INTERFACE_OPTION, WAIT_OPTION,                                                                 \
    { "datagram", "", "most bytes in a datagram; without it, what fits the MTU",                   \
      .low = 256, .high = UDP_LARGEST },                                                           \
    { "buffer", "2mb", "the socket buffers to ask for, which bound the window",                    \
      .low = 64 << 10, .high = 256 << 20 }
/* clang-format on */

/* A driver's open, connect and close. There is a channel for each slot. Datagrams
 * are no larger than `largest`, unless the user says so. */
int udp_open(struct link *link, struct udp_channel **channels, size_t copy_limit, size_t largest);
int udp_connect(struct link *link, struct udp_channel *channels);
void udp_close(struct link *link, struct udp_channel *channels);
/* Ends the link because a socket gave this errno. */
int udp_lose(const struct udp_channel *channel, int error);
