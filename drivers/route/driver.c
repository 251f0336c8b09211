/* Clusters joined by gateways, after MPICH/Madeleine III (Aumage and Mercier, 2003). */
#include "loading.h"
#include "relay.h"
#include "wiring.h"

static int route_open(struct link *link)
{
    const struct map *map = topology_share(link);
    if (!map || route_wire(link, map))
        return -1;
    topology_publish(link, map);
    return relay_start(link);
}

/* A direct pair's transfer is posted again as it is, and so gets the slot of the owned link. */
static int route_post_send(struct link *link, struct transfer *send)
{
    const struct way *way = &((const struct route *)link->state)->ways[send->slot];
    link->counts[CROSSING_BYTES] += way->crossings * (int64_t)send->size;
    if (way->direct)
        return link_send(way->direct, send, send->peer, send->flow, send->data, send->size);
    return relay_send(link, send);
}

static int route_post_recv(struct link *link, struct transfer *receive)
{
    struct link *direct = ((const struct route *)link->state)->ways[receive->slot].direct;
    if (direct)
        return link_receive(direct, receive, receive->peer, receive->flow, receive->data,
                            receive->size);
    return link_keep_receive(link, receive);
}

/* A rank with several links cannot sleep in one of them. */
static int route_poll(struct link *link, bool may_block)
{
    const struct route *route = link->state;
    if (route->busy_count == 1 && !route->lane_count)
        return link_poll(route->busy[0], may_block);
    may_block = may_block && route->busy_count == 1 && relay_advance(link) == 0;
    for (int i = 0; i < route->busy_count; i++)
        if (link_poll(route->busy[i], may_block) || relay_advance(link) < 0)
            return -1;
    return 0;
}

static const struct layer_option options[] = {
    { "file", "", .doc = "the topology: clusters, networks and gateways" },
    { "forward", "pipeline", "what a gateway passes on: each fragment, or only whole messages",
      .choices = "pipeline|store" },
    { "fragment", "64kb", "bytes; a larger message waits for its receive", .low = 64,
      .high = 64 << 20 },
    { "window", "16", "fragments in flight from one rank to the next", .low = 1, .high = 1024 },
    { "buffer", "16mb", "bytes for a rank's incoming fragments; windows shrink to fit", .low = 64,
      .high = (int64_t)16 << 30 },
    { 0 },
};

static const struct layer_counter counters[] = {
    [RELAYED_BYTES] = { .name = "route_relayed_bytes" },
    [FRAGMENTS] = { .name = "route_fragments" },
    [CROSSING_BYTES] = { .name = "route_crossing_bytes" },
    { "route_crossing_bytes_per_operation", .is_ratio = true, .of = CROSSING_BYTES,
      .per = LINK_OPERATIONS },
    { 0 },
};

DRIVER(route,
       .doc = "Each pair's best direct layer, or a path through gateways, by a topology file.",
       .options = options, .counters = counters, .state_size = sizeof(struct route),
       .check = topology_check, .open = route_open, .close = relay_stop,
       .post_send = route_post_send, .post_recv = route_post_recv, .poll = route_poll,
       .matched = relay_matched);
