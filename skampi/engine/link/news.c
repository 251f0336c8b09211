#include "engine/link/news.h"
#include "engine/link/failure.h"
#include "engine/link/sockets.h"
#include "engine/world/agree.h"
#include "engine/world/watchdog.h"
#include <math.h>
#include <skampi/arithmetic.h>
#include <skampi/measurement.h>
#include <stdlib.h>

/* A report is one of these, or the number of a movement, which rises from 1. */
enum { ALARM = -1, LAST_REPORT = 0 };

enum {
    LOOK_INTERVAL = 100 * MILLISECOND,
    PERIODS_PER_TIMEOUT = 4,
    /* So many bytes may cross the sockets for each world rank in a period, and be only reports. */
    CHATTER = 1024,
};

static void mark_peers(const struct end *end, bool *is_peer)
{
    for (int slot = 0; slot < end->link.peer_count; slot++)
        is_peer[end->link.peers[slot].rank] = true;
    for (size_t i = 0; i < end->owned_count; i++)
        mark_peers(end->owned[i], is_peer);
}

void news_start(struct stack *stack)
{
    struct link *link = &stack->top->link;
    bool *is_peer = link_alloc(link, link->size, sizeof *is_peer);
    mark_peers(stack->top, is_peer);
    stack->news.neighbours = link_alloc(link, link->size, sizeof(int));
    for (int rank = 0; rank < link->size; rank++)
        if (is_peer[rank])
            stack->news.neighbours[stack->news.neighbour_count++] = rank;
}

static void tell_neighbours(struct stack *stack, int64_t report)
{
    struct news *news = &stack->news;
    if (!news->neighbour_count)
        return;
    int64_t *kept = link_alloc(&stack->top->link, 1, sizeof *kept);
    *kept = report;
    for (int i = 0; i < news->neighbour_count; i++) {
        MPI_Request send;
        PMPI_Isend(kept, 1, MPI_INT64_T, news->neighbours[i], NEWS_TAG, stack->top->link.comm,
                   &send);
        APPEND(news->sends, news->send_count, send);
    }
}

void news_raise_alarm(struct stack *stack)
{
    if (stack->health == LINK_WELL || stack->news.has_raised_alarm)
        return;
    stack->news.has_raised_alarm = true;
    tell_neighbours(stack, ALARM);
}

static int64_t receive_report(const struct stack *stack, int from)
{
    int64_t report;
    MPI_Request receive;
    PMPI_Irecv(&report, 1, MPI_INT64_T, from, NEWS_TAG, stack->top->link.comm, &receive);
    await(&receive);
    return report;
}

/* Returns the highest number that is known. */
static int64_t hear_neighbours(struct stack *stack)
{
    int64_t number = stack->news.number;
    while (stack->top) {
        int found;
        MPI_Status status;
        PMPI_Iprobe(MPI_ANY_SOURCE, NEWS_TAG, stack->top->link.comm, &found, &status);
        if (!found) /* MPI may notice a message only after it has looked for one */
            PMPI_Iprobe(MPI_ANY_SOURCE, NEWS_TAG, stack->top->link.comm, &found, &status);
        if (!found)
            break;
        int64_t report = receive_report(stack, status.MPI_SOURCE);
        number = larger(number, report);
        if (report == ALARM) {
            struct error why = { 0 };
            fail(&why, EXIT_RUNTIME, NOWHERE, "it has failed on rank %d", status.MPI_SOURCE);
            end_with_error(stack->top, LINK_ALARMED, &why);
        }
    }
    return number;
}

/* Returns whether this rank moved data in the period that ends. MPI, UCX and libfabric show nothing
 * of a message until it is whole, but their slow networks are TCP, whose bytes the kernel counts.
 */
static bool begin_period(struct stack *stack, int64_t now)
{
    struct news *news = &stack->news;
    struct sockets sockets = sockets_find();
    uint64_t bytes = 0;
    for (size_t i = 0; i < sockets.count; i++)
        bytes += sockets.items[i].bytes;
    free(sockets.items);
    bool moved = stack->activity != news->activity ||
                 bytes > news->socket_bytes + (uint64_t)CHATTER * world.size;
    news->period_began = now;
    news->activity = stack->activity;
    news->socket_bytes = bytes;
    return moved;
}

static void spread_movement(struct stack *stack, int64_t number, int64_t now)
{
    stack->news.number = number;
    stack->news.moved_at = now;
    tell_neighbours(stack, number);
    if (stack->trial)
        watchdog_advance();
}

void news_look(struct end *end, int64_t now)
{
    struct stack *stack = end->stack;
    struct news *news = &stack->news;
    if (!news->look_at) {
        news->period_began = now;
        news->look_at = now + LOOK_INTERVAL;
    }
    if (now < news->look_at)
        return;
    news->look_at = now + LOOK_INTERVAL;
    double period =
        fmin((double)end->link.timeout_ms / 1000 / PERIODS_PER_TIMEOUT, watchdog_safe_seconds());
    int64_t heard = hear_neighbours(stack);
    news_raise_alarm(stack);
    if (heard > news->number) {
        begin_period(stack, now);
        spread_movement(stack, heard, now);
    } else if (to_seconds(now - news->period_began) > period && begin_period(stack, now)) {
        spread_movement(stack, news->number + 1, now);
    }
}

void news_finish(struct stack *stack)
{
    struct news *news = &stack->news;
    int64_t any_were_sent = news->send_count > 0;
    agree_on_max(stack->top->link.comm, &any_were_sent, 1);
    if (any_were_sent)
        tell_neighbours(stack, LAST_REPORT);
    for (int i = 0; any_were_sent && i < news->neighbour_count; i++)
        while (receive_report(stack, news->neighbours[i]) != LAST_REPORT)
            continue;
    for (size_t i = 0; i < news->send_count; i++)
        await(&news->sends[i]);
    free(news->sends);
    *news =
        (struct news){ .neighbours = news->neighbours, .neighbour_count = news->neighbour_count };
}
