#include "receiving.h"
#include "large.h"
#include "sending.h"
#include <string.h>

int sched_matched(struct link *link, struct transfer *receive, uint64_t cookie)
{
    struct sched *s = link->state;
    struct peer *peer = &s->peers[receive->slot];
    struct large *large = (struct large *)(uintptr_t)cookie;
    char *data = receive->data;
    large->transfer = receive;
    for (int rail = 0; rail < s->rail_count; rail++) {
        struct piece *piece = &large->pieces[rail];
        if (!piece->request.size)
            continue;
        QUEUE_PUSH(&peer->lanes[rail].awaited, &piece->request);
        if (link_receive(s->rails[rail], &piece->transfer, peer->rank, PIECE_FLOW, data,
                         piece->request.size))
            return -1;
        data += piece->request.size;
    }
    peer->awaiting += large->pieces_left;
    enqueue(s, peer, &large->request);
    return 0;
}

static int take_small(struct link *link, struct peer *peer, struct record record, const char *body)
{
    struct transfer *receive = link_arrival(link, peer->slot, record.flow, record.length);
    if (!receive)
        return -1;
    if (record.length)
        memcpy(receive->data, body, record.length);
    link_arrived(link, receive);
    return 0;
}

static int take_announcement(struct link *link, struct peer *peer, int flow, const char *body)
{
    const struct sched *s = link->state;
    struct large *large = large_new(link);
    size_t shares[MAX_RAILS] = { 0 }, size = 0;
    memcpy(&large->number, body, sizeof large->number);
    memcpy(shares, body + sizeof large->number, s->rail_count * sizeof *shares);
    for (int rail = 0; rail < s->rail_count; rail++)
        size += shares[rail];
    large->request = (struct request){ .kind = REQUEST_GRANT, .flow = LINK_ANY_FLOW };
    large_cut(link, large, shares);
    return link_announce(link, peer->slot, flow, size, (uintptr_t)large);
}

static int take_record(struct link *link, struct peer *peer, struct record record, const char *body)
{
    uint64_t number;
    if (record.kind == REQUEST_SMALL)
        return take_small(link, peer, record, body);
    if (record.kind == REQUEST_ANNOUNCEMENT)
        return take_announcement(link, peer, record.flow, body);
    memcpy(&number, body, sizeof number);
    return take_grant(link, peer, number);
}

static int unpack(struct link *link, struct peer *peer, struct lane *lane)
{
    struct record record;
    for (size_t at = sizeof(packet_number); at < lane->in.received; at += record.length) {
        memcpy(&record, lane->in_packet + at, sizeof record);
        at += sizeof record;
        if (at + record.length > lane->in.received)
            return link_fail(link, "a packet from rank %d came damaged", peer->rank);
        if (take_record(link, peer, record, lane->in_packet + at))
            return -1;
    }
    lane->is_listening = false;
    peer->unpacked++;
    link_moved(link);
    return 0;
}

static bool holds_next_packet(const struct peer *peer, const struct lane *lane)
{
    return lane->is_listening && lane->in.done &&
           memcmp(lane->in_packet, &peer->unpacked, sizeof peer->unpacked) == 0;
}

/* Pieces count too: the rail that owes one may be busy with a packet. */
static bool awaits_any(const struct link *link, const struct peer *peer)
{
    return peer->awaiting || link_expects(link, peer->slot, LINK_ANY_FLOW);
}

int drain_rails(struct link *link, struct peer *peer)
{
    const struct sched *s = link->state;
    int count = 0;
    for (struct lane *lane = peer->lanes; lane < peer->lanes + s->rail_count; lane++) {
        while (lane->awaited.first && ((struct piece *)lane->awaited.first)->transfer.done) {
            piece_finish(link, piece_take(&lane->awaited));
            peer->awaiting--;
        }
        if (!lane->is_listening && awaits_any(link, peer)) {
            lane->is_listening = true;
            if (link_receive(lane->link, &lane->in, peer->rank, PACKET_FLOW, lane->in_packet,
                             s->packet_room))
                return -1;
        }
        if (holds_next_packet(peer, lane)) {
            if (unpack(link, peer, lane))
                return -1;
            count++;
        }
    }
    return count;
}
