/* state.h: the state of udp-async, whose datagrams pass through one io_uring. */
#pragma once
#include "../udp/sockets.h"
#include <liburing.h>

enum {
    ASYNC_SENDS = UDP_COUNTER_COUNT,
    ASYNC_ZEROCOPY_SENDS,
    ASYNC_REPORTS,
    ASYNC_COPIED,
    ASYNC_COPIED_SHARE,
    ASYNC_SUBMISSIONS,
};

/* Linux 6.2's names, which older headers lack. */
#ifndef IORING_SEND_ZC_REPORT_USAGE
#define IORING_SEND_ZC_REPORT_USAGE (1U << 3)
#define IORING_NOTIF_USAGE_ZC_COPIED (1U << 31)
#endif

struct async {
    struct link *link;
    struct udp_channel *channels;
    struct async_peer {
        bool listening;
        bool posted; /* since the last poll */
    } * peers;
    bool blocks, batches, zerocopy, reports_copies, gso, gro;

    struct io_uring ring;
    bool has_ring;

    struct train *spare_trains; /* sending.c */
    int trains_out;

    struct io_uring_buf_ring *shelf; /* receiving.c */
    char *buffers;
    size_t buffer_size;
    struct msghdr layout;
};

/* A completion's user_data is a train's address, or a receiving slot marked by the lowest bit. */
static inline bool is_receive(const struct io_uring_cqe *completion)
{
    return completion->user_data & 1;
}
