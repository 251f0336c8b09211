/* Posting, polling and waiting. All of this lies between start and stop, so it does little. */
#include "engine/agree.h"
#include "engine/link/end.h"
#include "engine/watchdog.h"
#include <sched.h>

enum { POLLS_PER_LOOK = 64, SPIN_TIME = 50 * MICROSECOND, ALARM_INTERVAL = 100 * MILLISECOND };

static bool has_ended(const struct end *end)
{
    return end->stack->health != LINK_WELL;
}

int link_pin(struct link *link, void *memory, size_t size)
{
    struct end *end = end_of(link);
    for (size_t i = 0; i < end->owned_count; i++)
        link_pin(&end->owned[i]->link, memory, size);
    if (!has_ended(end) && end->driver.pin && link->peer_count && size)
        end->driver.pin(link, memory, size);
    return has_ended(end) ? -1 : 0;
}

void link_unpin(struct link *link, void *memory)
{
    struct end *end = end_of(link);
    for (size_t i = 0; i < end->owned_count; i++)
        link_unpin(&end->owned[i]->link, memory);
    if (!has_ended(end) && end->driver.unpin && link->peer_count)
        end->driver.unpin(link, memory);
}

static inline int prepare(struct end *end, struct transfer *transfer, int peer, int flow,
                          void *data, size_t size)
{
    transfer->peer = peer;
    transfer->flow = flow;
    transfer->data = data;
    transfer->size = size;
    transfer->done = transfer->is_stand_in = false;
    transfer->received = transfer->moved = 0;
    if (has_ended(end))
        return -1;
    transfer->slot = peer >= 0 && peer < end->link.size ? end->slots[peer] : -1;
    if (transfer->slot >= 0 && flow >= 0 && flow < LINK_FLOWS)
        return 0;
    return link_fail(&end->link, "rank %d has no flow %d to rank %d", end->link.rank, flow, peer);
}

int link_send(struct link *link, struct transfer *transfer, int peer, int flow, const void *data,
              size_t size)
{
    if (prepare(end_of(link), transfer, peer, flow, (void *)data, size))
        return -1;
    return end_of(link)->driver.post_send(link, transfer);
}

int link_receive(struct link *link, struct transfer *transfer, int peer, int flow, void *data,
                 size_t size)
{
    if (prepare(end_of(link), transfer, peer, flow, data, size))
        return -1;
    return end_of(link)->driver.post_recv(link, transfer);
}

int link_poll(struct link *link, bool may_block)
{
    struct end *end = end_of(link);
    if (has_ended(end))
        return -1;
    if ((link->peer_count || end->owned_count) && end->driver.poll(link, may_block))
        return link_fail(link, "its driver failed, and gave no reason");
    return has_ended(end) ? -1 : 0;
}

struct idling {
    uint64_t activity;
    unsigned polls;
    int64_t since, lasted, listened;
};

/* After each poll that finished nothing; returns for how long nothing has moved. The clock is read
 * rarely. A long wait gives the core away, since hosts may share processors unseen. */
static int64_t idle(const struct end *end, struct idling *idling)
{
    if (idling->activity != end->stack->activity) {
        *idling = (struct idling){ .activity = end->stack->activity };
        return 0;
    }
    if (world.shares_core || idling->lasted > SPIN_TIME)
        sched_yield();
    if (++idling->polls == POLLS_PER_LOOK)
        idling->since = skampi_now();
    else if (idling->polls % POLLS_PER_LOOK == 0)
        idling->lasted = skampi_now() - idling->since;
    return idling->lasted;
}

static void bear_silence(struct end *end, const struct transfer *awaited, struct idling *idling)
{
    struct link *link = &end->link;
    int64_t lasted = idle(end, idling);
    if (lasted - idling->listened > ALARM_INTERVAL) {
        idling->listened = lasted;
        end_listen_for_alarm(end);
    }
    if (lasted > link->timeout_ms * MILLISECOND)
        link_lose(link, end->slots[awaited->peer], "nothing has moved for %d s",
                  (int)(link->timeout_ms / 1000));
}

int link_wait(struct link *link, struct transfer *transfer)
{
    struct end *end = end_of(link);
    struct idling idling = { .activity = end->stack->activity };
    while (!transfer->done && link_poll(link, true) == 0)
        if (!transfer->done)
            bear_silence(end, transfer, &idling);
    return has_ended(end) ? -1 : 0;
}

bool link_has_peers(const struct link *link)
{
    const struct end *end = end_of(link);
    bool any = link->peer_count;
    for (size_t i = 0; i < end->owned_count; i++)
        any = any || link_has_peers(&end->owned[i]->link);
    return any;
}

static void serve_until(struct end *end, MPI_Request *request, int polls_per_test)
{
    struct idling idling = { 0 };
    int done = false;
    unsigned tests = 0;
    for (bool serves = link_has_peers(&end->link); serves && !done;) {
        for (int i = 0; i < polls_per_test && serves; i++) {
            serves = link_poll(&end->link, false) == 0;
            idle(end, &idling);
        }
        PMPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (++tests % 64 == 0)
            watchdog_listen();
    }
    await(request);
}

void end_linger(struct end *end, const int *ranks, int count, int place)
{
    /* A gateway spends the whole point here, and each test of MPI delays what it relays. */
    int polls_per_test = ranks ? 1 : 16, tag = ranks ? GROUP_LINGER_TAG : WORLD_LINGER_TAG;
    for (int64_t distance = 1; distance < count; distance *= 2) {
        int to = (int)((place + distance) % count),
            from = (int)((place - distance + count) % count);
        MPI_Request in, out;
        PMPI_Irecv(NULL, 0, MPI_BYTE, ranks ? ranks[from] : from, tag, end->link.comm, &in);
        PMPI_Isend(NULL, 0, MPI_BYTE, ranks ? ranks[to] : to, tag, end->link.comm, &out);
        serve_until(end, &in, polls_per_test);
        serve_until(end, &out, 1);
    }
}

void link_linger(struct link *link)
{
    end_linger(end_of(link), NULL, link->size, link->rank);
}
