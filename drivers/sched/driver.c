/* The driver: its options, its opening and its poll. */
#include "receiving.h"
#include "sampling.h"
#include "sending.h"
#include <skampi/arithmetic.h>
#include <stdio.h>
#include <string.h>

static const struct strategy *find_strategy(struct link *link)
{
    const char *name = link_text(link, "strategy");
    char known[200] = "";
    for (size_t i = 0; skampi_strategy(i); i++) {
        if (strcmp(skampi_strategy(i)->name, name) == 0)
            return skampi_strategy(i);
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                 skampi_strategy(i)->name);
    }
    link_reject(link, "there is no strategy called %s", name);
    link_hint(link, "there are %s; --plugin loads more", known);
    return NULL;
}

static int sched_check(struct link *link)
{
    return find_strategy(link) ? 0 : -1;
}

static int open_rails(struct link *link)
{
    struct sched *s = link->state;
    int *ranks = link_alloc(link, link->peer_count, sizeof *ranks);
    for (int slot = 0; slot < link->peer_count; slot++)
        ranks[slot] = link->peers[slot].rank;
    for (; s->rail_count < link->inner_count; s->rail_count++) {
        s->rails[s->rail_count] =
            link_open_inner(link, link->inner[s->rail_count], ranks, link->peer_count);
        if (!s->rails[s->rail_count])
            return -1;
    }
    return 0;
}

static void lay_lanes(struct link *link, int rail)
{
    struct sched *s = link->state;
    /* Unpacking may read a damaged packet's last record before it sees the damage. */
    size_t stride = round_up(s->packet_room + sizeof(struct record), 64);
    char *packets = link_alloc(link, link->peer_count, 2 * stride);
    link_pin(s->rails[rail], packets, 2 * stride * link->peer_count);
    for (struct peer *peer = s->peers; peer < s->peers + link->peer_count; peer++) {
        peer->lanes[rail] = (struct lane){ .link = s->rails[rail],
                                           .out_packet = packets,
                                           .in_packet = packets + stride };
        peer->rails[rail] = &peer->lanes[rail].rail;
        packets += 2 * stride;
    }
}

static int sched_open(struct link *link)
{
    struct sched *s = link->state;
    s->strategy = find_strategy(link);
    if (open_rails(link)) /* which also finds whether any rank lacks the strategy */
        return -1;
    s->largest_small = link_number(link, "packet");
    s->packet_room = sizeof(packet_number) + sizeof(struct record) + s->largest_small;
    s->peers = link_alloc(link, link->peer_count, sizeof *s->peers);
    for (int slot = 0; slot < link->peer_count; slot++)
        s->peers[slot] =
            (struct peer){ slot, link->peers[slot].rank,
                           .lanes = link_alloc(link, s->rail_count, sizeof(struct lane)) };
    for (int rail = 0; rail < s->rail_count; rail++)
        lay_lanes(link, rail);
    if (link_agree(link))
        return -1;
    return s->strategy->sampled && s->rail_count > 1 ? sample_rails(link) : 0;
}

/* All that can be done without polling a rail. */
static int serve_peers(struct link *link)
{
    const struct sched *s = link->state;
    for (struct peer *peer = s->peers; peer < s->peers + link->peer_count; peer++) {
        for (int unpacked = 1; unpacked;) {
            if (peer->sending && feed_rails(link, peer))
                return -1;
            unpacked = drain_rails(link, peer);
            if (unpacked < 0)
                return -1;
        }
    }
    return 0;
}

/* A caller that would block is waiting, and may have what it waits for before any rail is asked.
 * Of several rails none may sleep, since another's packet would not wake it. */
static int sched_poll(struct link *link, bool may_block)
{
    const struct sched *s = link->state;
    uint64_t before = *link->activity;
    if (serve_peers(link))
        return -1;
    if (may_block && *link->activity != before)
        return 0;
    for (int rail = 0; rail < s->rail_count; rail++)
        if (link_poll(s->rails[rail], may_block && s->rail_count == 1))
            return -1;
    return *link->activity == before ? 0 : serve_peers(link);
}

static const struct layer_option options[] = {
    { "strategy", "aggregate", .doc = "what builds the packets; --list shows the strategies" },
    { "packet", "32kb", "bytes in a packet; a larger message goes by rendezvous", .low = 128,
      .high = 4 << 20 },
    { 0 }
};

static const struct layer_counter counters[] = {
    [PACKETS] = { .name = "sched_packets" },
    [REQUESTS] = { .name = "sched_requests" },
    [OVERTAKES] = { .name = "sched_overtakes" },
    { "sched_requests_per_packet", .is_ratio = true, .of = REQUESTS, .per = PACKETS },
    { "sched_packets_per_operation", .is_ratio = true, .of = PACKETS, .per = LINK_OPERATIONS },
    { 0 },
};

DRIVER(sched, .doc = "Queues requests, and packs them for its rails, as in sched(tcp+tcp:if=eth1).",
       .options = options, .counters = counters, .min_inner = 1, .max_inner = MAX_RAILS,
       .state_size = sizeof(struct sched), .check = sched_check, .open = sched_open,
       .post_send = sched_post_send, .poll = sched_poll, .matched = sched_matched);
