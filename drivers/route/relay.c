#include "relay.h"
#include "../common/queue.h"
#include "wiring.h"
#include <skampi/arithmetic.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static struct cell *cell_take(struct cell_queue *queue)
{
    struct cell *cell = queue->first;
    queue->first = cell->next;
    return cell;
}

/* The last in is the first out, as it is still in the cache. */
static void put_aside(struct route *route, struct cell *cell)
{
    cell->next = route->spare_cells.first;
    route->spare_cells.first = cell;
}

/* A transfer that waits in a lane's queue keeps the header of its next cell. */
_Static_assert(sizeof(struct header) <= sizeof((struct transfer *)0)->own, "it must fit");
static void queue_with(struct transfer_queue *queue, struct transfer *transfer,
                       struct header header)
{
    memcpy(&transfer->own, &header, sizeof header);
    transfer_push(queue, transfer);
}

static int cell_flow(const struct lane *lane)
{
    return 2 * lane->hops_left;
}

static int grant_flow(const struct lane *lane)
{
    return 2 * lane->hops_left + 1;
}

static int await_grant(struct lane *lane)
{
    return link_receive(lane->link, &lane->granting, lane->rank, grant_flow(lane), lane->grant,
                        sizeof *lane->grant);
}

static int await_cell(const struct route *route, struct cell *cell)
{
    struct lane *lane = cell->home;
    QUEUE_PUSH(&lane->posted, cell);
    lane->used++;
    return link_receive(lane->link, &cell->transfer, lane->rank, cell_flow(lane), cell->header,
                        sizeof *cell->header + route->fragment);
}

/* Half a window at a time, so that few cells cost a message back. */
static int grant(struct lane *lane)
{
    if (!lane->granting.done || 2 * (lane->used - lane->granted) < (uint64_t)lane->depth)
        return 0;
    *lane->grant = lane->granted = lane->used;
    return link_send(lane->link, &lane->granting, lane->rank, grant_flow(lane), lane->grant,
                     sizeof *lane->grant);
}

/* Moves the next piece of the first transfer in the queue into a spare cell. */
static struct cell *fill(struct link *link, struct transfer_queue *queue)
{
    struct route *route = link->state;
    struct cell *cell = cell_take(&route->spare_cells);
    struct transfer *source = queue->first;
    memcpy(cell->header, &source->own, sizeof *cell->header);
    bool has_payload = cell->header->kind == WHOLE || cell->header->kind == FRAGMENT;
    size_t left = has_payload ? source->size - source->moved : 0;
    cell->payload = smaller(left, route->fragment);
    if (cell->payload)
        memcpy(cell->header + 1, (char *)source->data + source->moved, cell->payload);
    source->moved += cell->payload;
    cell->ends = has_payload && cell->payload == left ? source : NULL;
    if (cell->payload == left)
        transfer_take(queue, NULL);
    link->counts[FRAGMENTS] += has_payload && cell->header->from == link->rank;
    return cell;
}

/* Others' cells and this rank's take turns. An answer is small, and a whole message waits for it.
 */
static struct cell *next_cell(struct link *link, struct lane *lane)
{
    const struct route *route = link->state;
    struct transfer_queue *own = lane->answers.first ? &lane->answers : &lane->sends;
    bool can_fill = own->first && route->spare_cells.first;
    lane->relayed_last = lane->relayed.first && !(can_fill && lane->relayed_last);
    return lane->relayed_last ? cell_take(&lane->relayed) : can_fill ? fill(link, own) : NULL;
}

static int release(struct link *link, struct cell *cell)
{
    struct route *route = link->state;
    if (cell->home)
        return await_cell(route, cell);
    if (cell->ends && cell->header->from == link->rank)
        cell->ends->done = true;
    else if (cell->ends)
        transfer_push(&route->spare_parcels, cell->ends);
    put_aside(route, cell);
    return 0;
}

/* These two return how many things they did, or -1. */
static int advance_outgoing(struct link *link, struct lane *lane)
{
    for (int steps = 0;; steps++) {
        struct cell *cell;
        int status;
        if (lane->posted.first && lane->posted.first->transfer.done) {
            status = release(link, cell_take(&lane->posted));
        } else if (lane->used < lane->granted && (cell = next_cell(link, lane))) {
            lane->used++;
            QUEUE_PUSH(&lane->posted, cell);
            status = link_send(lane->link, &cell->transfer, lane->rank, cell_flow(lane),
                               cell->header, sizeof *cell->header + cell->payload);
        } else if (lane->granting.done) {
            lane->granted = *lane->grant;
            status = await_grant(lane);
        } else {
            return steps;
        }
        if (status)
            return -1;
    }
}

/* True once it is whole. */
static bool append(struct transfer *message, const struct cell *cell)
{
    if (cell->payload)
        memcpy((char *)message->data + message->moved, cell->header + 1, cell->payload);
    message->moved += cell->payload;
    return message->moved == cell->header->size;
}

static int deliver(struct link *link, const struct cell *cell)
{
    const struct route *route = link->state;
    struct header header = *cell->header;
    int slot = route->slots[header.from];
    if (header.kind == ASK)
        return link_announce(link, slot, header.flow, header.size, (uintptr_t)header.send);
    if (header.kind == ANSWER) {
        queue_with(&route->ways[slot].lane->sends, header.send,
                   (struct header){ FRAGMENT, link->rank, header.from, .size = header.send->size,
                                    .receive = header.receive });
        return 0;
    }
    struct transfer *receive =
        header.kind == WHOLE ? link_arrival(link, slot, header.flow, header.size) : header.receive;
    if (!receive)
        return -1;
    if (append(receive, cell))
        link_arrived(link, receive);
    return 0;
}

/* Parcels are used again, so that a gateway's time is not that of its page faults. */
static struct parcel *take_parcel(struct route *route, size_t size)
{
    struct parcel *parcel = route->spare_parcels.first
                                ? (struct parcel *)transfer_take(&route->spare_parcels, NULL)
                                : NULL;
    if (!parcel) {
        if (!(parcel = calloc(1, sizeof *parcel)))
            return NULL;
        parcel->next_made = route->parcels;
        route->parcels = parcel;
    }
    if (parcel->room < size) {
        free(parcel->transfer.data);
        parcel->transfer.data = malloc(parcel->room = size);
    }
    parcel->transfer.size = size;
    parcel->transfer.moved = 0;
    return parcel->transfer.data ? parcel : NULL;
}

static int store(struct link *link, struct circuit *circuit, const struct cell *cell)
{
    if (!circuit->filling && !(circuit->filling = take_parcel(link->state, cell->header->size))) {
        link_fail(link, "no memory to store a message of %zu bytes", (size_t)cell->header->size);
        return link_hint(link, "forward=pipeline needs none");
    }
    struct transfer *message = &circuit->filling->transfer;
    if (append(message, cell)) {
        message->moved = 0;
        queue_with(&circuit->lane->sends, message, *cell->header);
        circuit->filling = NULL;
    }
    return 0;
}

static int take_in(struct link *link, struct cell *cell)
{
    struct route *route = link->state;
    const struct header *header = cell->header;
    cell->payload = cell->transfer.received - sizeof *header;
    if (header->to == link->rank)
        return deliver(link, cell) ? -1 : await_cell(route, cell);
    struct circuit *circuit = route_circuit(route, header->from, header->to);
    if (!circuit)
        return link_fail(link, "rank %d is not on the way from rank %d to %d", link->rank,
                         header->from, header->to);
    if (route->stores && header->kind == FRAGMENT)
        return store(link, circuit, cell) ? -1 : await_cell(route, cell);
    QUEUE_PUSH(&circuit->lane->relayed, cell);
    return 0;
}

static int advance_incoming(struct link *link, struct lane *lane)
{
    int steps = 0;
    for (; lane->posted.first && lane->posted.first->transfer.done; steps++)
        if (take_in(link, cell_take(&lane->posted)))
            return -1;
    return grant(lane) ? -1 : steps;
}

int relay_advance(struct link *link)
{
    struct route *route = link->state;
    int total = 0;
    for (int before = -1; total != before;) {
        before = total;
        for (struct lane *lane = route->lanes; lane < route->lanes + route->lane_count; lane++) {
            int steps =
                lane->is_outgoing ? advance_outgoing(link, lane) : advance_incoming(link, lane);
            if (steps < 0)
                return -1;
            total += steps;
        }
    }
    return total;
}

int relay_send(struct link *link, struct transfer *send)
{
    const struct route *route = link->state;
    struct lane *lane = route->ways[send->slot].lane;
    link->counts[RELAYED_BYTES] += (int64_t)send->size;
    queue_with(&lane->sends, send,
               (struct header){ send->size > route->fragment ? ASK : WHOLE, link->rank, send->peer,
                                send->flow, send->size, .send = send });
    return advance_outgoing(link, lane) < 0 ? -1 : 0;
}

int relay_matched(struct link *link, struct transfer *receive, uint64_t cookie)
{
    struct lane *lane = ((const struct route *)link->state)->ways[receive->slot].lane;
    queue_with(&lane->answers, receive,
               (struct header){ ANSWER, link->rank, receive->peer,
                                .send = (struct transfer *)(uintptr_t)cookie, .receive = receive });
    return advance_outgoing(link, lane) < 0 ? -1 : 0;
}

/* The cells that fit one of so many shares of the buffer. */
static int window_within(const struct link *link, int shares)
{
    int64_t window = link_number(link, "window");
    int64_t fitting = link_number(link, "buffer") / link_number(link, "fragment") / shares;
    return (int)clamp(fitting, 1, window);
}

/* The networks get equal shares of the buffer, so that many local lanes leave the window of a
 * distant one whole. Returns the number of cells. */
static size_t set_depths(struct link *link)
{
    struct route *route = link->state;
    int lanes_on[MAX_STATEMENTS] = { 0 }, networks = 0;
    size_t total = 0;
    for (struct lane *lane = route->lanes; lane < route->lanes + route->lane_count; lane++)
        lanes_on[lane->network] += !lane->is_outgoing;
    for (int network = 0; network < MAX_STATEMENTS; network++)
        networks += lanes_on[network] > 0;
    for (struct lane *lane = route->lanes; lane < route->lanes + route->lane_count; lane++) {
        if (lane->is_outgoing)
            continue;
        lane->depth = window_within(link, networks * lanes_on[lane->network]);
        total += lane->depth;
    }
    return total;
}

int relay_start(struct link *link)
{
    struct route *route = link->state;
    if (!route->lane_count)
        return 0;
    route->fragment = link_number(link, "fragment");
    route->stores = link_number(link, "forward");
    size_t spares = window_within(link, 1), count = spares + set_depths(link);
    size_t stride = round_up(sizeof(struct header) + route->fragment, CACHE_LINE);
    size_t bytes = count * stride + route->lane_count * sizeof(uint64_t);
    if (!(route->memory = malloc(bytes))) {
        link_fail(link, "no memory for %zu fragments of %zu bytes", count, route->fragment);
        return link_hint(link, "lower fragment, window or buffer");
    }
    memset(route->memory, 1, bytes); /* no page fault while timing */
    if (link_pin(link, route->memory, bytes))
        return -1;
    struct cell *cells = link_alloc(link, count, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i].header = (struct header *)(route->memory + i * stride);
    while (spares--)
        put_aside(route, cells++);
    for (int i = 0; i < route->lane_count; i++) {
        struct lane *lane = &route->lanes[i];
        lane->grant = (uint64_t *)(route->memory + count * stride) + i;
        lane->granting.done = true;
        for (int j = 0; j < lane->depth; j++) {
            cells->home = lane;
            await_cell(route, cells++);
        }
        if (lane->is_outgoing ? await_grant(lane) : grant(lane))
            return -1;
    }
    return 0;
}

void relay_stop(struct link *link)
{
    struct route *route = link->state;
    for (struct parcel *parcel; (parcel = route->parcels); free(parcel)) {
        route->parcels = parcel->next_made;
        free(parcel->transfer.data);
    }
    free(route->memory);
}
