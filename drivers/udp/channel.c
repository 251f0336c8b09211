#include "channel.h"
#include <skampi/arithmetic.h>
#include <stdlib.h>
#include <string.h>

/* The first three carry data, and say how soon their sender needs an acknowledgement. */
enum kind { DATA = UDP_ACK_NONE, AWAITED = UDP_ACK_SOON, URGENT = UDP_ACK_NOW, ACK, PROBE, REPORT };

enum { KIND_BITS = 8, FLOW_BITS = 16 };

enum {
    /* Nanoseconds. The first is also how late a datagram may be without being taken for lost. */
    LEAST_PATIENCE = 500 * 1000,
    MOST_PATIENCE = 500 * 1000 * 1000,
    ACK_DELAY = 4000, /* for an answer to ride on, or for more data to cover */
};

enum { UNARMED = 0, LONGEST_UNASKED = 512 << 10, FEW = 4 };

struct udp_held {
    struct udp_header header;
    size_t size;
    char payload[];
};

static bool precedes(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

static enum kind kind_of(const struct udp_header *header)
{
    return (enum kind)(header->word % (1 << KIND_BITS));
}

/* An upper estimate of what the kernel charges to a socket: it rounds small buffers up to a power
 * of two, and adapters give even the least frame half a page. */
static size_t charge_for(const struct udp_channel *c, size_t payload_size)
{
    if (c->counts_datagrams)
        return 1;
    return 2304 + payload_size + smaller(payload_size, 16 << 10) +
           (payload_size > c->copy_limit ? c->surcharge : 0);
}

void udp_start(struct udp_channel *c)
{
    c->next_number = c->expected = UDP_FIRST_NUMBER;
    c->patience = LEAST_PATIENCE;
    c->round = 1;
    c->held = link_alloc(c->link, UDP_MAX_IN_FLIGHT, sizeof *c->held);
}

void udp_finish(struct udp_channel *c)
{
    for (int i = 0; c->held && i < UDP_MAX_IN_FLIGHT; i++)
        free(c->held[i]);
}

/* Sending */

/* How many of a send's datagrams still point into its memory. */
static uint64_t *borrowers(struct transfer *send)
{
    return &send->own.words[0];
}

void udp_post(struct udp_channel *c, struct transfer *send)
{
    *borrowers(send) = 0;
    transfer_push(&c->sends, send);
}

static void make_due(struct udp_channel *c, struct udp_datagram *d)
{
    d->holders++;
    d->next_due = NULL;
    *(c->due ? &c->last_due->next_due : &c->due) = d;
    c->last_due = d;
}

static struct udp_datagram *compose(struct udp_channel *c, enum kind kind, uint64_t detail)
{
    struct udp_datagram *d = c->spare;
    if (d)
        c->spare = d->next;
    else
        d = link_alloc(c->link, 1, sizeof *d + c->copy_limit + UDP_REPORT_BYTES);
    *d = (struct udp_datagram){ .payload = d->copy,
                                .header = { .number = c->next_number,
                                            .acknowledged = c->expected,
                                            .word = detail << KIND_BITS | kind } };
    memcpy(d->header.token, c->link->token, sizeof d->header.token);
    c->ack = UDP_ACK_NONE;
    make_due(c, d);
    return d;
}

static void restart_timer(struct udp_channel *c)
{
    c->probe_at = UNARMED;
    c->patience = LEAST_PATIENCE;
}

static uint32_t datagrams_in_flight(const struct udp_channel *c)
{
    return c->oldest ? c->next_number - c->oldest->header.number : 0;
}

static void enter_window(struct udp_channel *c, struct udp_datagram *d)
{
    if (datagrams_in_flight(c) < FEW) /* its answer will acknowledge the others too */
        restart_timer(c);
    *(c->oldest ? &c->newest->next : &c->oldest) = d;
    c->newest = d;
    c->next_number++;
    c->in_flight += charge_for(c, d->payload_size);
    d->holders++;
}

static void cut_next_piece(struct udp_channel *c, struct transfer *send)
{
    size_t size = smaller(send->size - send->moved, c->max_payload), charge = charge_for(c, size);
    if (c->oldest &&
        (c->in_flight + charge > c->window || datagrams_in_flight(c) == UDP_MAX_IN_FLIGHT))
        return;
    bool is_last = send->moved + size == send->size;
    bool is_copied = size == send->size && size <= c->copy_limit;
    c->unasked = smaller(c->unasked, c->in_flight) + charge;
    bool asks = c->unasked >= smaller(c->window / 4, LONGEST_UNASKED);
    if (asks)
        c->unasked = 0;
    enum kind kind = asks ? URGENT : is_last && !is_copied ? AWAITED : DATA;
    struct udp_datagram *d = compose(c, kind, (uint64_t)send->size << FLOW_BITS | send->flow);
    d->payload_size = size;
    enter_window(c, d);
    if (!is_copied) {
        d->send = send;
        d->payload = (const char *)send->data + send->moved;
        ++*borrowers(send);
    } else if (size) {
        memcpy(d->copy, send->data, size);
    }
    send->moved += size;
    if (is_last)
        transfer_take(&c->sends, NULL)->done = is_copied;
}

struct udp_datagram *udp_peek(struct udp_channel *c)
{
    if (!c->due && c->sends.first)
        cut_next_piece(c, c->sends.first);
    if (!c->due && c->ack == UDP_ACK_NOW)
        compose(c, ACK, 0);
    return c->due;
}

void udp_pop(struct udp_channel *c)
{
    struct udp_datagram *d = c->due;
    c->due = d->next_due;
    c->counts[kind_of(&d->header) < ACK ? UDP_SENT : UDP_CONTROL]++;
    c->counts[UDP_RETRANSMITTED] += d->round != 0;
    d->round = c->round;
}

void udp_release(struct udp_channel *c, struct udp_datagram *d)
{
    if (--d->holders)
        return;
    if (d->send && --*borrowers(d->send) == 0 && d->send->moved == d->send->size)
        d->send->done = true;
    d->next = c->spare;
    c->spare = d;
}

/* A round begins whenever the timer is set. A probe asks about the rounds before it, whose
 * datagrams have thus had at least LEAST_PATIENCE to arrive. */
void udp_tick(struct udp_channel *c, int64_t now)
{
    if (c->ack == UDP_ACK_SOON && c->ack_at == UNARMED)
        c->ack_at = now + ACK_DELAY;
    else if (c->ack == UDP_ACK_SOON && now >= c->ack_at)
        c->ack = UDP_ACK_NOW;
    if (!c->oldest || now < c->probe_at)
        return;
    if (c->probe_at != UNARMED) {
        compose(c, PROBE, c->round);
        c->patience = smaller(2 * c->patience, MOST_PATIENCE);
    }
    c->round++;
    c->probe_at = now + c->patience;
}

static void take_acknowledgement(struct udp_channel *c, uint32_t acknowledged)
{
    for (struct udp_datagram *d; (d = c->oldest) && precedes(d->header.number, acknowledged);) {
        c->oldest = d->next;
        c->in_flight -= charge_for(c, d->payload_size);
        udp_release(c, d);
        restart_timer(c);
        link_moved(c->link);
    }
}

static void repeat_what_is_missing(struct udp_channel *c, const struct udp_header *report,
                                   const char *arrived)
{
    uint64_t round = report->word >> KIND_BITS;
    for (struct udp_datagram *d = c->oldest; d; d = d->next) {
        uint32_t place = d->header.number - report->acknowledged;
        bool has_left = d->holders == 1;
        if (has_left && d->round < round && place < UDP_MAX_IN_FLIGHT &&
            !(arrived[place / 8] >> place % 8 & 1))
            make_due(c, d);
    }
    restart_timer(c);
}

/* Receiving */

static struct udp_held **place_of(const struct udp_channel *c, uint32_t number)
{
    return &c->held[number % UDP_MAX_IN_FLIGHT];
}

static void answer_probe(struct udp_channel *c, const struct udp_header *probe)
{
    struct udp_datagram *d = compose(c, REPORT, probe->word >> KIND_BITS);
    d->payload_size = UDP_REPORT_BYTES;
    uint8_t *arrived = memset(d->copy, 0, UDP_REPORT_BYTES);
    for (uint32_t place = 0; place < UDP_MAX_IN_FLIGHT; place++) {
        if (!precedes(c->expected + place, probe->number))
            break;
        arrived[place / 8] |= (*place_of(c, c->expected + place) != NULL) << place % 8;
    }
}

static int deliver(struct udp_channel *c, const struct udp_header *header, const char *payload,
                   size_t size)
{
    uint64_t detail = header->word >> KIND_BITS;
    if (!c->incoming)
        c->incoming =
            link_arrival(c->link, c->slot, (int)(detail % (1 << FLOW_BITS)), detail >> FLOW_BITS);
    struct transfer *in = c->incoming;
    if (!in)
        return -1;
    if (size > in->received - in->moved)
        return link_fail(c->link, "a datagram from rank %d overruns its message", in->peer);
    if (size && payload != (char *)in->data + in->moved)
        memcpy((char *)in->data + in->moved, payload, size);
    in->moved += size;
    c->expected++;
    if (in->moved == in->received) {
        c->incoming = NULL;
        link_arrived(c->link, in);
    }
    return 0;
}

static int deliver_held(struct udp_channel *c)
{
    for (struct udp_held *held; (held = *place_of(c, c->expected));) {
        *place_of(c, c->expected) = NULL;
        int failed = deliver(c, &held->header, held->payload, held->size);
        free(held);
        if (failed)
            return -1;
        c->ack = UDP_ACK_NOW;
    }
    return 0;
}

static int hold(struct udp_channel *c, const struct udp_header *header, const char *payload,
                size_t size)
{
    struct udp_held *held = *place_of(c, header->number) = malloc(sizeof *held + size);
    if (!held)
        return link_fail(c->link, "no memory for a datagram that came out of turn");
    *held = (struct udp_held){ *header, size };
    memcpy(held->payload, payload, size);
    return 0;
}

static int take_data(struct udp_channel *c, const struct udp_header *header, const char *payload,
                     size_t size)
{
    if (header->number - c->expected >= UDP_MAX_IN_FLIGHT || *place_of(c, header->number)) {
        c->counts[UDP_DUPLICATES]++;
        return 0;
    }
    link_moved(c->link);
    if (header->number != c->expected)
        return hold(c, header, payload, size);
    if ((int)kind_of(header) > (int)c->ack)
        c->ack = (int)kind_of(header);
    c->ack_at = UNARMED;
    return deliver(c, header, payload, size) ? -1 : deliver_held(c);
}

int udp_take(struct udp_channel *c, const struct udp_header *header, const char *payload,
             size_t size)
{
    if (memcmp(header->token, c->link->token, sizeof header->token) != 0)
        return 0;
    take_acknowledgement(c, header->acknowledged);
    if (kind_of(header) < ACK)
        return take_data(c, header, payload, size);
    if (kind_of(header) == PROBE)
        answer_probe(c, header);
    else if (kind_of(header) == REPORT && size == UDP_REPORT_BYTES)
        repeat_what_is_missing(c, header, payload);
    return 0;
}
