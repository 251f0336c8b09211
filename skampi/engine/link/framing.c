#include "engine/link/framing.h"
#include <poll.h>
#include <skampi/arithmetic.h>
#include <string.h>

typedef uint64_t header;
enum { FLOW_BITS = 16, JOINED = 256 /* up to here, a copy is cheaper than a second part */ };

struct framer {
    struct transfer_queue sends;
    struct transfer *incoming;
    char *staged; /* read, and not delivered yet: from `start` to `end` */
    size_t start, end;
};

static ssize_t write_some(struct end *end, const struct transfer *send)
{
    header head = (header)send->size << FLOW_BITS | (header)send->flow;
    char joined[sizeof head + JOINED];
    memcpy(joined, &head, sizeof head);
    size_t front = sizeof head + (send->size <= JOINED ? send->size : 0);
    if (front > sizeof head)
        memcpy(joined + sizeof head, send->data, send->size);
    struct iovec parts[2];
    int count = 0;
    size_t sent = send->moved > sizeof head ? send->moved - sizeof head : 0;
    if (send->moved < front)
        parts[count++] = (struct iovec){ joined + send->moved, front - send->moved };
    if (send->size > JOINED)
        parts[count++] = (struct iovec){ (char *)send->data + sent, send->size - sent };
    return end->driver.write(&end->link, send->slot, parts, count);
}

static int push(struct end *end, struct framer *framer)
{
    for (struct transfer *send; (send = framer->sends.first);) {
        ssize_t written = write_some(end, send);
        if (written <= 0)
            return (int)written;
        link_moved(&end->link);
        send->moved += written;
        if (send->moved < sizeof(header) + send->size)
            return 0;
        transfer_take(&framer->sends, NULL)->done = true;
    }
    return 0;
}

static int post_send(struct link *link, struct transfer *send)
{
    struct framer *framer = &end_of(link)->framers[send->slot];
    transfer_push(&framer->sends, send);
    return framer->sends.first == send ? push(end_of(link), framer) : 0;
}

static bool wants_input(const struct end *end, int slot)
{
    return end->framers[slot].incoming || link_expects(&end->link, slot, LINK_ANY_FLOW);
}

static int deliver_staged(struct end *end, int slot)
{
    struct framer *framer = &end->framers[slot];
    for (;;) {
        if (!framer->incoming) {
            header head;
            if (framer->end - framer->start < sizeof head || !wants_input(end, slot))
                return 0;
            memcpy(&head, framer->staged + framer->start, sizeof head);
            framer->start += sizeof head;
            framer->incoming =
                link_arrival(&end->link, slot, (int)(head % (1 << FLOW_BITS)), head >> FLOW_BITS);
            if (!framer->incoming)
                return -1;
        }
        struct transfer *in = framer->incoming;
        size_t missing = in->received - in->moved;
        size_t taken = smaller(framer->end - framer->start, missing);
        if (taken)
            memcpy((char *)in->data + in->moved, framer->staged + framer->start, taken);
        framer->start += taken;
        in->moved += taken;
        if (taken < missing)
            return 0;
        framer->incoming = NULL;
        link_arrived(&end->link, in);
    }
}

/* Straight into the incoming message, and what follows it into the stage. */
static ssize_t read_some(struct end *end, int slot, bool may_block)
{
    struct framer *framer = &end->framers[slot];
    struct transfer *in = framer->incoming;
    if (framer->start) {
        memmove(framer->staged, framer->staged + framer->start, framer->end - framer->start);
        framer->end -= framer->start;
        framer->start = 0;
    }
    size_t missing = in ? in->received - in->moved : 0;
    struct iovec parts[] = {
        { in ? (char *)in->data + in->moved : NULL, missing },
        { framer->staged + framer->end, sizeof(header) + end->driver.read_ahead - framer->end },
    };
    ssize_t got = end->driver.read(&end->link, slot, parts + !in, in ? 2 : 1, may_block);
    if (got <= 0)
        return got;
    link_moved(&end->link);
    size_t direct = smaller((size_t)got, missing);
    if (in)
        in->moved += direct;
    framer->end += got - direct;
    return got;
}

static int pull(struct end *end, int slot, bool may_block)
{
    struct framer *framer = &end->framers[slot];
    uint64_t before = end->stack->activity;
    if (framer->end > framer->start && deliver_staged(end, slot))
        return -1;
    if (!wants_input(end, slot))
        return 0;
    ssize_t got = read_some(end, slot, may_block && before == end->stack->activity);
    return got <= 0 ? (int)got : deliver_staged(end, slot);
}

/* How many things the link waits for. */
static int note_what_is_awaited(struct end *end)
{
    int count = 0;
    for (int slot = 0; slot < end->link.peer_count; slot++) {
        bool in = wants_input(end, slot), out = end->framers[slot].sends.first;
        end->link.peers[slot].awaits = (short)((in ? POLLIN : 0) | (out ? POLLOUT : 0));
        count += in + 2 * out;
    }
    return count;
}

static int poll_wires(struct link *link, bool may_block)
{
    struct end *end = end_of(link);
    uint64_t before = end->stack->activity;
    may_block = may_block && end->driver.doze;
    bool lone_read = may_block && note_what_is_awaited(end) == 1; /* that read may block */
    for (int slot = 0; slot < link->peer_count; slot++)
        if (push(end, &end->framers[slot]) || pull(end, slot, lone_read))
            return -1;
    return may_block && !lone_read && before == end->stack->activity ? end->driver.doze(link) : 0;
}

void framing_start(struct end *end)
{
    struct link *link = &end->link;
    end->framers = link_alloc(link, link->peer_count, sizeof *end->framers);
    for (int slot = 0; slot < link->peer_count; slot++)
        end->framers[slot].staged = link_alloc(link, sizeof(header) + end->driver.read_ahead, 1);
    end->driver.post_send = post_send;
    end->driver.poll = poll_wires;
}
