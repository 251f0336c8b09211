#include "sending.h"
#include "large.h"
#include <string.h>

/* A packet in the making. */
struct draft {
    struct packet packet; /* first, so that each converts to the other */
    struct link *link;
    struct peer *peer;
    size_t length;
    int requests;
};

_Static_assert(sizeof(struct request) <= sizeof(((struct transfer *)0)->own),
               "a small message's request lies in its transfer");

static struct transfer *transfer_of(struct request *small)
{
    return (struct transfer *)((char *)small - offsetof(struct transfer, own));
}

void enqueue(struct sched *s, struct peer *peer, struct request *request)
{
    request->number = s->posted++;
    QUEUE_PUSH(&peer->waiting, request);
    peer->sending++;
}

int sched_post_send(struct link *link, struct transfer *send)
{
    struct sched *s = link->state;
    struct large *large = send->size > s->largest_small ? large_new(link) : NULL;
    struct request *request = large ? &large->request : (struct request *)&send->own;
    *request = (struct request){ .kind = large ? REQUEST_ANNOUNCEMENT : REQUEST_SMALL,
                                 .flow = send->flow,
                                 .size = send->size };
    if (large)
        large->transfer = send;
    enqueue(s, &s->peers[send->slot], request);
    return 0;
}

static void to_least_backlog(const struct rail *const *rails, int count, size_t size,
                             size_t *shares)
{
    int least = 0;
    for (int rail = 1; rail < count; rail++)
        if (rails[rail]->backlog < rails[least]->backlog)
            least = rail;
    shares[least] = size;
}

static void announce(struct link *link, struct peer *peer, struct large *large, char *body)
{
    const struct sched *s = link->state;
    size_t shares[MAX_RAILS] = { 0 }, size = large->request.size, dealt = 0;
    (s->strategy->share ? s->strategy->share : to_least_backlog)(peer->rails, s->rail_count, size,
                                                                 shares);
    for (int rail = 0; rail < s->rail_count; rail++) {
        dealt += shares[rail] <= size ? shares[rail] : size + 1;
        peer->lanes[rail].rail.backlog += shares[rail];
    }
    if (dealt != size)
        link_fail(link, "the shares of strategy %s do not add up to a message's %zu bytes",
                  s->strategy->name, size);
    large->number = large->request.number;
    large_cut(link, large, shares);
    QUEUE_PUSH(&peer->announced, large);
    peer->awaiting++;
    memcpy(body, &large->number, sizeof large->number);
    memcpy(body + sizeof large->number, shares, s->rail_count * sizeof *shares);
}

int take_grant(struct link *link, struct peer *peer, uint64_t number)
{
    const struct sched *s = link->state;
    struct large *previous = NULL, *large = peer->announced.first;
    for (; large && large->number != number; large = large->next)
        previous = large;
    if (!large)
        return link_fail(link, "rank %d granted a message that was never announced", peer->rank);
    QUEUE_REMOVE(&peer->announced, previous, large);
    peer->awaiting--;
    peer->sending += large->pieces_left;
    char *data = large->transfer->data;
    for (int rail = 0; rail < s->rail_count; rail++) {
        struct piece *piece = &large->pieces[rail];
        piece->transfer.data = data;
        data += piece->request.size;
        if (piece->request.size)
            QUEUE_PUSH(&peer->lanes[rail].granted, &piece->request);
    }
    return 0;
}

static size_t body_length(const struct sched *s, const struct request *request)
{
    if (request->kind == REQUEST_SMALL)
        return request->size;
    return sizeof(uint64_t) + (request->kind == REQUEST_GRANT ? 0 : s->rail_count * sizeof(size_t));
}

/* False if it is not there, or not the first of its flow. */
static bool take_out(struct request_queue *queue, const struct request *request)
{
    struct request *previous = NULL, *at = queue->first;
    for (; at && at->flow != request->flow; at = at->next)
        previous = at;
    if (at != request)
        return false;
    QUEUE_REMOVE(queue, previous, request);
    return true;
}

static bool add_record(struct draft *draft, struct lane *lane, struct request *request)
{
    const struct sched *s = draft->link->state;
    struct record record = { request->kind, request->flow, body_length(s, request) };
    size_t end = draft->length + sizeof record + record.length;
    if (end > s->packet_room || !take_out(&draft->peer->waiting, request))
        return false;
    char *body = mempcpy(lane->out_packet + draft->length, &record, sizeof record);
    draft->length = end;
    if (request->kind == REQUEST_ANNOUNCEMENT) {
        announce(draft->link, draft->peer, (struct large *)request, body);
    } else if (request->kind == REQUEST_GRANT) {
        memcpy(body, &((struct large *)request)->number, record.length);
    } else {
        if (record.length)
            memcpy(body, transfer_of(request)->data, record.length);
        transfer_push(&lane->out_messages, transfer_of(request));
    }
    return true;
}

static bool is_older(const struct request *one, const struct request *other)
{
    return one && one->number < other->number;
}

bool packet_add(struct packet *packet, struct request *request)
{
    struct draft *draft = (struct draft *)packet;
    struct lane *lane = &draft->peer->lanes[packet->rail];
    if (!request || lane->out_piece)
        return false;
    if (request == lane->granted.first && !draft->requests)
        lane->out_piece = piece_take(&lane->granted);
    else if (request->kind == REQUEST_PIECE || !add_record(draft, lane, request))
        return false;
    packet->waiting = draft->peer->waiting.first;
    packet->piece = lane->granted.first;
    draft->requests++;
    draft->link->counts[OVERTAKES] +=
        request->kind == REQUEST_SMALL &&
        (is_older(packet->waiting, request) || is_older(packet->piece, request));
    return true;
}

/* Leaves the lane idle if the strategy has nothing for it. */
static int send_next(struct link *link, struct peer *peer, int rail)
{
    const struct sched *s = link->state;
    struct lane *lane = &peer->lanes[rail];
    struct draft draft = { { peer->waiting.first, lane->granted.first, peer->rails, rail,
                             s->rail_count },
                           .link = link,
                           .peer = peer,
                           .length = sizeof(packet_number) };
    s->strategy->pack(&draft.packet);
    if (!draft.requests)
        return 0;
    lane->is_sending = true;
    peer->sending += 1 - draft.requests;
    link->counts[PACKETS]++;
    link->counts[REQUESTS] += draft.requests;
    const struct piece *piece = lane->out_piece;
    if (piece)
        return link_send(lane->link, &lane->out, peer->rank, PIECE_FLOW, piece->transfer.data,
                         piece->request.size);
    memcpy(lane->out_packet, &peer->packed, sizeof peer->packed);
    peer->packed++;
    return link_send(lane->link, &lane->out, peer->rank, PACKET_FLOW, lane->out_packet,
                     draft.length);
}

/* Not as soon as they are copied: their owner might stop polling with the packet half sent. */
static void finish_sends(struct link *link, struct peer *peer, struct lane *lane)
{
    while (lane->out_messages.first)
        transfer_take(&lane->out_messages, NULL)->done = true;
    if (lane->out_piece) {
        lane->rail.backlog -= lane->out_piece->request.size;
        piece_finish(link, lane->out_piece);
    }
    lane->out_piece = NULL;
    lane->is_sending = false;
    peer->sending--;
    link_moved(link);
}

int feed_rails(struct link *link, struct peer *peer)
{
    const struct sched *s = link->state;
    for (bool some_finished = true; some_finished && peer->sending;) {
        bool some_busy = some_finished = false;
        for (int rail = 0; rail < s->rail_count; rail++) {
            struct lane *lane = &peer->lanes[rail];
            bool has_work = peer->waiting.first || lane->granted.first;
            if (!lane->is_sending && has_work && send_next(link, peer, rail))
                return -1;
            some_busy |= lane->is_sending;
            if (lane->is_sending && lane->out.done) {
                finish_sends(link, peer, lane);
                some_finished = true;
            }
        }
        if (!some_busy)
            return link_fail(link, "strategy %s packs nothing, though every rail is idle",
                             s->strategy->name);
    }
    return 0;
}
