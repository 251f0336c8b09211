/* Asynchronous UDP: sends are posted without copying or waiting, and complete later. */
#include "receiving.h"
#include "ring.h"
#include "sending.h"
#include <netinet/udp.h>
#include <skampi/settings.h>

enum {
    COPY_LIMIT = 256,
    LARGEST_UNCOPIED = 14 * 4096, /* however it lies, it has few enough pages */
    PINNING_SURCHARGE = 2 * 4096, /* a socket is charged whole pages for what is not copied */
};

/* The first send after a poll leaves at once, since it may be all there is. Those that follow it
 * gather until the next poll. */
static int async_post_send(struct link *link, struct transfer *send)
{
    struct async *a = link->state;
    struct udp_channel *c = &a->channels[send->slot];
    udp_post(c, send);
    if (a->batches && a->peers[c->slot].posted)
        return 0;
    a->peers[c->slot].posted = true;
    return sending_load(a, c) ? -1 : ring_submit(a, false);
}

static int reap(struct async *a)
{
    struct io_uring_cqe *completion;
    unsigned head, seen = 0;
    int failed = 0;
    io_uring_for_each_cqe(&a->ring, head, completion)
    {
        seen++;
        failed = (is_receive(completion) ? receiving_complete : sending_complete)(a, completion);
        if (failed)
            break;
    }
    io_uring_cq_advance(&a->ring, seen);
    return failed;
}

static int async_poll(struct link *link, bool may_block)
{
    struct async *a = link->state;
    int64_t now = skampi_now(), sent = link->counts[UDP_SENT];
    bool sleeps = may_block && a->blocks;
    for (struct udp_channel *c = a->channels; c < a->channels + link->peer_count; c++) {
        a->peers[c->slot].posted = false;
        udp_tick(c, now);
        if (sending_load(a, c))
            return -1;
        receiving_listen(a, c->slot);
        sleeps = sleeps && udp_may_sleep(c);
    }
    return ring_submit(a, sleeps && sent == link->counts[UDP_SENT]) ? -1 : reap(a);
}

static bool set_udp_option(const struct udp_channel *c, int option, int value)
{
    return setsockopt(c->fd, SOL_UDP, option, &value, sizeof value) == 0;
}

static const char *in_effect(struct link *link, const char *option, bool is_on)
{
    return is_on ? "on" : link_number(link, option) ? "unavailable" : "off";
}

static int async_open(struct link *link)
{
    struct async *a = link->state;
    *a = (struct async){ .link = link,
                         .peers = link_alloc(link, link->peer_count, sizeof *a->peers),
                         .blocks = link_number(link, "wait"),
                         .batches = link_number(link, "batch"),
                         .zerocopy = link_number(link, "zerocopy"),
                         .gso = link_number(link, "gso"),
                         .gro = link_number(link, "gro") };
    if (!link->peer_count)
        return 0;
    if (ring_open(a) || receiving_start(a) ||
        udp_open(link, &a->channels, COPY_LIMIT, a->zerocopy ? LARGEST_UNCOPIED : UDP_LARGEST))
        return -1;
    for (struct udp_channel *c = a->channels; c < a->channels + link->peer_count; c++) {
        c->surcharge = a->zerocopy ? PINNING_SURCHARGE : 0;
        a->gso = a->gso && set_udp_option(c, UDP_SEGMENT, 0);
        a->gro = a->gro && set_udp_option(c, UDP_GRO, 1);
    }
    link_note(link, "zerocopy", "%s", in_effect(link, "zerocopy", a->zerocopy));
    link_note(link, "batch", "%s", in_effect(link, "batch", a->batches));
    link_note(link, "gso", "%s", in_effect(link, "gso", a->gso));
    link_note(link, "gro", "%s", in_effect(link, "gro", a->gro));
    return 0;
}

static int async_connect(struct link *link)
{
    return udp_connect(link, ((struct async *)link->state)->channels);
}

static void async_close(struct link *link)
{
    struct async *a = link->state;
    ring_close(a);
    udp_close(link, a->channels);
}

static const struct layer_option options[] = {
    UDP_OPTIONS,
    { "zerocopy", "on", "the kernel sends from the message's own memory", .choices = "off|on" },
    { "batch", "on", "sends gather, and share a system call", .choices = "off|on" },
    { "gso", "on", "many datagrams pass down the kernel as one", .choices = "off|on" },
    { "gro", "on", "many datagrams pass up the kernel as one", .choices = "off|on" },
    { 0 },
};

static const struct layer_counter counters[] = {
    UDP_COUNTERS("udp_async"),
    [ASYNC_SENDS] = { "udp_async_sends" },
    [ASYNC_ZEROCOPY_SENDS] = { "udp_async_zerocopy_sends" },
    [ASYNC_REPORTS] = { "udp_async_zerocopy_reports" },
    [ASYNC_COPIED] = { "udp_async_copied" },
    [ASYNC_COPIED_SHARE] = { "udp_async_copied_share", true, ASYNC_COPIED, ASYNC_REPORTS },
    [ASYNC_SUBMISSIONS] = { "udp_async_submissions" },
    { 0 },
};

DRIVER(udp_async, .name = "udp-async",
       .doc = "UDP by io_uring, with zero-copy sends, batching and segmentation offload.",
       .options = options, .counters = counters, .state_size = sizeof(struct async),
       .open = async_open, .connect = async_connect, .close = async_close,
       .post_send = async_post_send, .poll = async_poll);
