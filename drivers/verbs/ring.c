#include "ring.h"
#include <arpa/inet.h>
#include <string.h>

enum { CREDIT_SHIFT = 16 };

static size_t cell_offset(const struct link *link, const struct connection *c, uint64_t count)
{
    return count % c->depth * connections_of(link)->cell_size;
}

static int offer_cell(struct link *link, struct connection *c, uint64_t count)
{
    const struct adapter *a = link->state;
    size_t room = a->op == OP_WRITE ? 0 : connections_of(link)->cell_size;
    return queue_receive(link, c->queues[RING], request_id(c, RING, true),
                         own_buffer(a, c->ring.in + cell_offset(link, c, count), room));
}

int ring_start(struct link *link, struct connection *c)
{
    c->ring.credits = c->depth;
    c->ring.signal_interval = queue_signal_interval(link, c->depth);
    for (unsigned cell = 0; cell < c->depth; cell++)
        if (offer_cell(link, c, cell))
            return -1;
    return 0;
}

static bool can_post(const struct connection *c, unsigned credits_kept)
{
    return c->ring.credits > credits_kept && c->ring.sent - c->ring.completed < c->depth;
}

static char *next_cell(const struct link *link, const struct connection *c)
{
    return c->ring.out + cell_offset(link, c, c->ring.sent);
}

/* Sends so many bytes of the next cell. */
static int post(struct link *link, struct connection *c, uint32_t label, size_t size)
{
    const struct adapter *a = link->state;
    char *cell = next_cell(link, c);
    memcpy(cell + size, &(uint32_t){ seal_of(link) }, SEAL_BYTES);
    struct ring *ring = &c->ring;
    struct ibv_send_wr request = {
        .wr_id = request_id(c, RING, false),
        .opcode = a->op == OP_WRITE ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM,
        .send_flags = (ring->sent + 1) % ring->signal_interval ? 0 : IBV_SEND_SIGNALED,
        .imm_data = htonl(ring->owed << CREDIT_SHIFT | label),
        .wr.rdma = { ring->peer_cells + cell_offset(link, c, ring->sent), ring->peer_key },
    };
    ring->sent++;
    ring->credits--;
    ring->owed = 0;
    return queue_send(link, c->queues[RING], &request, own_buffer(a, cell, size + SEAL_BYTES),
                      true);
}

static int post_message(struct link *link, struct connection *c, struct transfer *small)
{
    if (small->size)
        memcpy(next_cell(link, c), small->data, small->size);
    small->done = true;
    return post(link, c, small->flow, small->size);
}

static int post_notes(struct link *link, struct connection *c)
{
    struct items *waiting = &c->ring.waiting;
    struct note *notes = (struct note *)next_cell(link, c);
    size_t count = 0, room = (connections_of(link)->cell_size - SEAL_BYTES) / sizeof *notes;
    while (count < room && waiting->first && !waiting->first->message) {
        notes[count++] = waiting->first->note;
        items_drop_first(link, waiting);
    }
    return post(link, c, HOLDS_NOTES, count * sizeof *notes);
}

int ring_serve(struct link *link, struct connection *c)
{
    struct items *waiting = &c->ring.waiting;
    while (waiting->first && can_post(c, 1)) {
        struct transfer *small = waiting->first->message;
        if (small)
            items_drop_first(link, waiting);
        if (small ? post_message(link, c, small) : post_notes(link, c))
            return -1;
    }
    return c->ring.owed >= c->depth / 2 && can_post(c, 0) ? post(link, c, HOLDS_NOTES, 0) : 0;
}

int ring_send(struct link *link, struct connection *c, struct transfer *small)
{
    if (!c->ring.waiting.first && can_post(c, 1))
        return post_message(link, c, small);
    struct item *item = item_make(link, (struct note){ 0 });
    item->message = small;
    QUEUE_PUSH(&c->ring.waiting, item);
    return ring_serve(link, c);
}

void ring_note(struct link *link, struct connection *c, struct note note)
{
    struct item *item = item_make(link, note);
    QUEUE_PUSH(&c->ring.waiting, item);
    mark_busy(link, c);
}

int ring_take(struct link *link, struct connection *c, const struct ibv_wc *completion,
              struct cell *cell)
{
    uint32_t immediate = ntohl(completion->imm_data);
    *cell = (struct cell){ (int)(immediate % (1 << CREDIT_SHIFT)),
                           c->ring.in + cell_offset(link, c, c->ring.received),
                           (size_t)completion->byte_len - SEAL_BYTES };
    if (cell->size > connections_of(link)->cell_size - SEAL_BYTES ||
        memcmp(cell->data + cell->size, &(uint32_t){ seal_of(link) }, SEAL_BYTES) != 0)
        return refuse_stranger(link, c);
    c->ring.credits += immediate >> CREDIT_SHIFT;
    return 0;
}

int ring_give_back(struct link *link, struct connection *c)
{
    c->ring.owed++;
    return offer_cell(link, c, c->ring.received++);
}
