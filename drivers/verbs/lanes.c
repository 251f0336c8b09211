#include "lanes.h"
#include "ring.h"

/* A transfer's own words. */
enum {
    NUMBER,
    POSTED,      /* bytes that have been granted, or handed to the adapter */
    KEY,         /* of its memory */
    PEER_MEMORY, /* for a read */
    PEER_KEY,
    IS_MATCHED,
    /* A receive that granted early ends with the second of two events: word of its message, and
     * the lane's completion. */
    AWAITS_BOTH,
};

static int counter_of(int flow)
{
    return smaller(flow, COUNTED_FLOWS);
}

static uint64_t next_number(const uint64_t *counts, int flow)
{
    return counts[counter_of(flow)] * (COUNTED_FLOWS + 1) + counter_of(flow);
}

static uint64_t take_number(uint64_t *counts, int flow)
{
    uint64_t number = next_number(counts, flow);
    counts[counter_of(flow)]++;
    return number;
}

static struct lane *lane_of(struct connection *c, enum queue queue)
{
    return queue == EARLY ? &c->early : &c->late;
}

static bool has_room(const struct connection *c, const struct pieces *pieces)
{
    return pieces->posted - pieces->completed < c->depth;
}

static void add_piece(const struct connection *c, struct pieces *pieces, struct transfer *transfer,
                      size_t size)
{
    pieces->items[pieces->posted++ % c->depth] = (struct piece_of_message){ transfer, size };
}

static struct piece_of_message take_piece(const struct connection *c, struct pieces *pieces)
{
    return pieces->items[pieces->completed++ % c->depth];
}

/* The next `size` bytes of the transfer's memory. */
static struct ibv_sge next_part(struct transfer *transfer, size_t size)
{
    uint64_t *own = transfer->own.words;
    struct ibv_sge part = { (uintptr_t)transfer->data + own[POSTED], size, own[KEY] };
    own[POSTED] += size;
    return part;
}

/* Sending. */

/* The one before the send with this number; the last if there is none. */
static struct transfer *before_announced(const struct connection *c, uint64_t number)
{
    struct transfer *previous = NULL;
    for (struct transfer *at = c->announced.first; at && at->own.words[NUMBER] != number;
         at = at->next)
        previous = at;
    return previous;
}

static int answer_grant(struct link *link, struct connection *c, enum queue queue,
                        const struct note *grant)
{
    bool writes = ((struct adapter *)link->state)->op == OP_WRITE;
    struct transfer *previous = before_announced(c, grant->number);
    struct transfer *send = previous ? previous->next : c->announced.first;
    if (send && queue == EARLY && send->size > grant->size)
        send = NULL; /* the receiver reports that when it hears the announcement */
    size_t left = send ? send->size - send->own.words[POSTED] : 0;
    if (send && left <= grant->size)
        transfer_take(&c->announced, previous);
    struct ibv_sge part =
        send ? next_part(send, smaller(left, grant->size)) : (struct ibv_sge){ 0 };
    add_piece(c, &lane_of(c, queue)->sends, send, part.length);
    struct ibv_send_wr request = { .wr_id = request_id(c, queue, false),
                                   .opcode =
                                       writes ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM,
                                   .send_flags = IBV_SEND_SIGNALED,
                                   .imm_data = seal_of(link),
                                   .wr.rdma = { grant->address, grant->key } };
    return queue_send(link, c->queues[queue], &request, part, false);
}

static int answer_grants(struct link *link, struct connection *c, enum queue queue)
{
    struct lane *lane = lane_of(c, queue);
    while (lane->grants.first && has_room(c, &lane->sends)) {
        const struct note *grant = &lane->grants.first->note;
        if (grant->number >= next_number(c->sends, grant->flow))
            break;
        if (answer_grant(link, c, queue, grant))
            return -1;
        items_drop_first(link, &lane->grants);
    }
    return 0;
}

static int announce(struct link *link, struct connection *c, struct transfer *send)
{
    const struct ibv_mr *region = adapter_region(link, send->data, send->size);
    if (!region)
        return -1;
    send->own.words[POSTED] = 0;
    send->own.words[KEY] = region->lkey;
    transfer_push(&c->announced, send);
    ring_note(link, c,
              (struct note){ send->own.words[NUMBER], (uintptr_t)send->data, send->size,
                             region->rkey, send->flow, ANNOUNCE });
    return 0;
}

int lanes_post_send(struct link *link, struct transfer *send)
{
    struct connection *c = connection_of(link, send);
    send->own.words[NUMBER] = take_number(c->sends, send->flow);
    if (send->size <= c->eager ? ring_send(link, c, send) : announce(link, c, send))
        return -1;
    return answer_grants(link, c, EARLY);
}

static void hear_of_fetch(struct connection *c, const struct note *note)
{
    struct transfer *previous = before_announced(c, note->number);
    struct transfer *send = previous ? previous->next : c->announced.first;
    send->moved += note->size;
    if (send->moved == send->size)
        transfer_take(&c->announced, previous)->done = true;
}

/* Receiving. */

static int grant(struct link *link, struct connection *c, enum queue queue,
                 struct transfer *receive, size_t size)
{
    struct ibv_sge part = next_part(receive, size);
    const struct ibv_mr *region = adapter_region(link, (void *)(uintptr_t)part.addr, size);
    if (!region)
        return -1;
    add_piece(c, &lane_of(c, queue)->receives, receive, size);
    ring_note(link, c,
              (struct note){ receive->own.words[NUMBER], part.addr, size, region->rkey,
                             receive->flow, queue == EARLY ? GRANT_EARLY : GRANT_LATE });
    part.lkey = region->lkey;
    part.length = ((struct adapter *)link->state)->op == OP_WRITE ? 0 : size;
    return queue_receive(link, c->queues[queue], request_id(c, queue, true), part);
}

static int fetch(struct link *link, struct connection *c, struct transfer *receive, size_t size)
{
    const uint64_t *own = receive->own.words;
    struct ibv_send_wr request = { .wr_id = request_id(c, LATE, false),
                                   .opcode = IBV_WR_RDMA_READ,
                                   .send_flags = IBV_SEND_SIGNALED,
                                   .wr.rdma = { own[PEER_MEMORY] + own[POSTED], own[PEER_KEY] } };
    struct ibv_sge part = next_part(receive, size);
    const struct ibv_mr *region = adapter_region(link, (void *)(uintptr_t)part.addr, size);
    if (!region)
        return -1;
    part.lkey = region->lkey;
    add_piece(c, &c->late.sends, receive, size);
    return queue_send(link, c->queues[LATE], &request, part, false);
}

static int serve_matched(struct link *link, struct connection *c)
{
    bool reads = ((struct adapter *)link->state)->op == OP_READ;
    while (c->matched.first && has_room(c, reads ? &c->late.sends : &c->late.receives)) {
        struct transfer *receive = c->matched.first;
        size_t left = receive->received - receive->own.words[POSTED];
        size_t size = smaller(left, c->largest_piece);
        if (size == left)
            transfer_take(&c->matched, NULL);
        if (reads ? fetch(link, c, receive, size) : grant(link, c, LATE, receive, size))
            return -1;
    }
    return 0;
}

static bool may_grant_early(const struct connection *c, const struct transfer *receive)
{
    const struct pieces *granted = &c->early.receives;
    return receive->size > c->eager && receive->size <= c->largest_piece && c->queues[EARLY] &&
           receive->flow < COUNTED_FLOWS && has_room(c, granted) &&
           (granted->posted == granted->completed || c->early_flow == receive->flow);
}

int lanes_post_recv(struct link *link, struct transfer *receive)
{
    struct connection *c = connection_of(link, receive);
    uint64_t *own = receive->own.words;
    own[NUMBER] = take_number(c->receives, receive->flow);
    own[POSTED] = own[IS_MATCHED] = own[AWAITS_BOTH] = 0;
    if (link_keep_receive(link, receive))
        return -1;
    if (receive->done || own[IS_MATCHED] || !may_grant_early(c, receive))
        return 0;
    own[AWAITS_BOTH] = true;
    c->early_flow = receive->flow;
    return grant(link, c, EARLY, receive, receive->size);
}

static void settle(struct link *link, struct transfer *receive)
{
    if (receive->own.words[AWAITS_BOTH])
        receive->own.words[AWAITS_BOTH] = false;
    else
        link_arrived(link, receive);
}

/* The cookie is the announcement. */
int lanes_matched(struct link *link, struct transfer *receive, uint64_t cookie)
{
    struct connection *c = connection_of(link, receive);
    struct item *announcement = (struct item *)(uintptr_t)cookie;
    uint64_t *own = receive->own.words;
    own[IS_MATCHED] = true;
    own[NUMBER] = announcement->note.number;
    own[PEER_MEMORY] = announcement->note.address;
    own[PEER_KEY] = announcement->note.key;
    item_release(link, announcement);
    if (own[POSTED]) {
        settle(link, receive);
        return 0;
    }
    link->counts[COUNT_HANDSHAKES]++;
    transfer_push(&c->matched, receive);
    return serve_matched(link, c);
}

static int take_small_message(struct link *link, struct connection *c, int flow, const char *data,
                              size_t size)
{
    take_number(c->arrivals, flow);
    struct transfer *receive = link_arrival(link, c->slot, flow, size);
    if (!receive)
        return -1;
    if (size)
        memcpy(receive->data, data, size);
    settle(link, receive);
    return 0;
}

/* A message that came early may stand for its own announcement, if it is the next of its flow. */
static int hear_announcement(struct link *link, struct connection *c, struct note note)
{
    if (note.number != next_number(c->arrivals, note.flow))
        return 0;
    take_number(c->arrivals, note.flow);
    return link_announce(link, c->slot, note.flow, note.size, (uintptr_t)item_make(link, note));
}

static int take_large_piece(struct link *link, struct connection *c, enum queue queue,
                            uint32_t size)
{
    struct transfer *receive = take_piece(c, &lane_of(c, queue)->receives).transfer;
    struct note implied = { receive->own.words[NUMBER], .size = size, .flow = receive->flow };
    receive->moved += size;
    if (queue == EARLY && size && hear_announcement(link, c, implied))
        return -1;
    if (queue == EARLY || receive->moved == receive->received)
        settle(link, receive);
    return 0;
}

/* Both. */

static int hear(struct link *link, struct connection *c, const struct note *note)
{
    if (note->kind == ANNOUNCE)
        return hear_announcement(link, c, *note);
    if (note->kind == FETCHED) {
        hear_of_fetch(c, note);
        return 0;
    }
    struct items *grants = note->kind == GRANT_EARLY ? &c->early.grants : &c->late.grants;
    struct item *item = item_make(link, *note);
    QUEUE_PUSH(grants, item);
    return 0;
}

static int take_cell(struct link *link, struct connection *c, struct cell cell)
{
    if (cell.flow != HOLDS_NOTES)
        return take_small_message(link, c, cell.flow, cell.data, cell.size);
    for (size_t i = 0; i < cell.size / sizeof(struct note); i++)
        if (hear(link, c, (const struct note *)cell.data + i))
            return -1;
    return 0;
}

int lanes_received(struct link *link, struct connection *c, enum queue queue,
                   const struct ibv_wc *completion)
{
    struct cell cell;
    if (queue == RING)
        return ring_take(link, c, completion, &cell) || take_cell(link, c, cell)
                   ? -1
                   : ring_give_back(link, c);
    if (!(completion->wc_flags & IBV_WC_WITH_IMM) || completion->imm_data != seal_of(link))
        return refuse_stranger(link, c);
    return take_large_piece(link, c, queue, completion->byte_len);
}

void lanes_sent(struct link *link, struct connection *c, enum queue queue)
{
    struct piece_of_message piece = take_piece(c, &lane_of(c, queue)->sends);
    struct transfer *transfer = piece.transfer;
    if (!transfer)
        return;
    transfer->moved += piece.size;
    if (((struct adapter *)link->state)->op != OP_READ) {
        transfer->done = transfer->moved == transfer->size;
        return;
    }
    ring_note(link, c,
              (struct note){ transfer->own.words[NUMBER], .size = piece.size, .kind = FETCHED });
    if (transfer->moved == transfer->received)
        link_arrived(link, transfer);
}

int lanes_serve(struct link *link, struct connection *c)
{
    if (answer_grants(link, c, EARLY) || answer_grants(link, c, LATE))
        return -1;
    return serve_matched(link, c);
}
