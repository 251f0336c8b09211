#include "engine/link/flows.h"
#include <stdlib.h>
#include <string.h>

enum { MAX_EARLY_BYTES = 1 << 30 };

struct inbox {
    struct transfer_queue receives, early;
};

/* A message that came before its receive. */
struct early {
    struct transfer stand_in; /* first, so that each converts to the other */
    struct transfer *claimant;
    bool announced;
    uint64_t cookie;
    char data[];
};

void flows_start(struct end *end)
{
    end->inboxes = link_alloc(&end->link, end->link.peer_count, sizeof *end->inboxes);
    if (!end->driver.post_recv)
        end->driver.post_recv = link_keep_receive;
}

void flows_finish(struct end *end)
{
    for (int slot = 0; slot < end->link.peer_count; slot++)
        while (end->inboxes[slot].early.first)
            free(transfer_take(&end->inboxes[slot].early, NULL));
}

static int fit(struct link *link, struct transfer *receive, size_t size)
{
    receive->received = size;
    if (size <= receive->size)
        return 0;
    return link_fail(link, "a message of %zu bytes from rank %d met a receive of %zu", size,
                     receive->peer, receive->size);
}

static struct transfer *take_receive(struct inbox *inbox, int flow)
{
    struct transfer *previous = NULL;
    for (struct transfer *at = inbox->receives.first; at; previous = at, at = at->next)
        if (at->flow == flow)
            return transfer_take(&inbox->receives, previous);
    return NULL;
}

bool link_expects(const struct link *link, int slot, int flow)
{
    for (const struct transfer *at = end_of(link)->inboxes[slot].receives.first; at; at = at->next)
        if (at->flow == flow || flow == LINK_ANY_FLOW)
            return true;
    return false;
}

static struct early *keep_early(struct link *link, int slot, int flow, size_t size, size_t room)
{
    struct end *end = end_of(link);
    bool allowed = room < MAX_EARLY_BYTES && end->early_bytes + room < MAX_EARLY_BYTES;
    struct early *early = allowed ? malloc(sizeof *early + room) : NULL;
    if (!early) {
        link_fail(link, "no room for a message of %zu bytes that came before its receive", size);
        return NULL;
    }
    end->early_bytes += sizeof *early + room;
    *early = (struct early){ .stand_in = { .peer = link->peers[slot].rank,
                                           .flow = flow,
                                           .data = early->data,
                                           .size = room,
                                           .received = size,
                                           .slot = slot,
                                           .is_stand_in = true } };
    transfer_push(&end->inboxes[slot].early, &early->stand_in);
    return early;
}

static void discard(struct end *end, struct early *early)
{
    struct transfer_queue *queue = &end->inboxes[early->stand_in.slot].early;
    struct transfer *previous = NULL;
    for (struct transfer *at = queue->first; at != &early->stand_in; at = at->next)
        previous = at;
    transfer_take(queue, previous);
    end->early_bytes -= sizeof *early + early->stand_in.size;
    free(early);
}

static void hand_over_if_ready(struct end *end, struct early *early)
{
    if (!early->claimant || !early->stand_in.done)
        return;
    if (early->stand_in.size)
        memcpy(early->claimant->data, early->data, early->stand_in.size);
    early->claimant->done = true;
    discard(end, early);
}

int link_keep_receive(struct link *link, struct transfer *receive)
{
    struct end *end = end_of(link);
    struct inbox *inbox = &end->inboxes[receive->slot];
    struct transfer *at = inbox->early.first;
    while (at && (at->flow != receive->flow || ((struct early *)at)->claimant))
        at = at->next;
    struct early *early = (struct early *)at;
    if (!early) {
        transfer_push(&inbox->receives, receive);
        return 0;
    }
    if (fit(link, receive, at->received))
        return -1;
    if (early->announced) {
        uint64_t cookie = early->cookie;
        discard(end, early);
        return end->driver.matched(link, receive, cookie);
    }
    early->claimant = receive;
    hand_over_if_ready(end, early);
    return 0;
}

struct transfer *link_arrival(struct link *link, int slot, int flow, size_t size)
{
    struct transfer *receive = take_receive(&end_of(link)->inboxes[slot], flow);
    if (receive)
        return fit(link, receive, size) ? NULL : receive;
    return (struct transfer *)keep_early(link, slot, flow, size, size);
}

void link_arrived(struct link *link, struct transfer *transfer)
{
    transfer->done = true;
    link_moved(link);
    if (transfer->is_stand_in)
        hand_over_if_ready(end_of(link), (struct early *)transfer);
}

int link_announce(struct link *link, int slot, int flow, size_t size, uint64_t cookie)
{
    struct transfer *receive = take_receive(&end_of(link)->inboxes[slot], flow);
    if (receive)
        return fit(link, receive, size) ? -1 : end_of(link)->driver.matched(link, receive, cookie);
    struct early *early = keep_early(link, slot, flow, size, 0);
    if (!early)
        return -1;
    early->announced = true;
    early->cookie = cookie;
    return 0;
}
