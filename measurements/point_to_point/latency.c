/* Round trips that take no iteration count: the engine batches them. Only leaders report. */
#include "../common/narrowed_counts.h"
#include "pair.h"

double time_round_trips(struct trial *t)
{
    const struct pair *pair = t->state;
    large_count bytes = ((const struct size_args *)t->args)->bytes;
    int peer = pair->peer;
    if (pair->count == 1 && pair->active)
        pair_meet(t, pair);
    trial_start(t);
    for (int i = 0; pair->leads && i < t->batch; i++) {
        LARGE(t, MPI_Send, t->send, bytes, MPI_BYTE, peer, DATA_TAG, t->comm);
        LARGE(t, MPI_Recv, t->recv, bytes, MPI_BYTE, peer, DATA_TAG, t->comm, MPI_STATUS_IGNORE);
        trial_next_buffers(t);
    }
    if (pair->leads)
        return trial_stop(t);
    for (int i = 0; pair->active && i < t->batch; i++) {
        LARGE(t, MPI_Recv, t->recv, bytes, MPI_BYTE, peer, DATA_TAG, t->comm, MPI_STATUS_IGNORE);
        LARGE(t, MPI_Send, t->send, bytes, MPI_BYTE, peer, DATA_TAG, t->comm);
        trial_next_buffers(t);
    }
    return NO_TIME;
}

void verify_round_trip(struct trial *t)
{
    const struct pair *pair = t->state;
    if (pair->active)
        expect_from(t, pair->peer, t->bytes, MPI_BYTE);
}

static void plan_one_pair(struct trial *t)
{
    pair_up(t, 1, 1, sizeof(struct pair));
}

MEASUREMENT(Pingpong, .doc = "A whole round trip between ranks 0 and 1; the latency is half of it.",
            ROUND_TRIP_FRAME, .params = size_params, .run = time_round_trips, .plan = plan_one_pair,
            .unsynchronised = true);

static void plan_all_pairs(struct trial *t)
{
    pair_up(t, t->size / 2, t->size / 2, sizeof(struct pair));
}

MEASUREMENT(
    Pingpong_pairs,
    .doc = "Round trips of all pairs at once: rank i with rank p/2 + i. The slowest counts.",
    ROUND_TRIP_FRAME, .params = size_params, .run = time_round_trips, .plan = plan_all_pairs);

struct persistent {
    struct pair pair;
    MPI_Request send, recv;
};

static void plan_persistent(struct trial *t)
{
    pair_up(t, 1, 1, sizeof(struct persistent));
    skip_if_narrowed(t, t->bytes, "persistent requests");
}

static void make_requests(struct trial *t)
{
    struct persistent *p = t->state;
    large_count bytes = ((const struct size_args *)t->args)->bytes;
    int peer = p->pair.peer;
    if (!p->pair.active) /* in MPICH 4.0, requests to MPI_PROC_NULL hang a later persistent call */
        return;
    LARGE(t, MPI_Send_init, t->send, bytes, MPI_BYTE, peer, DATA_TAG, t->comm, &p->send);
    LARGE(t, MPI_Recv_init, t->recv, bytes, MPI_BYTE, peer, DATA_TAG, t->comm, &p->recv);
}

static void free_requests(struct trial *t)
{
    struct persistent *p = t->state;
    if (!p->pair.active)
        return;
    MPI_Request_free(&p->send);
    MPI_Request_free(&p->recv);
}

static double time_persistent(struct trial *t)
{
    struct persistent *p = t->state;
    if (!p->pair.active)
        return NO_TIME;
    MPI_Request *first = p->pair.leads ? &p->send : &p->recv;
    MPI_Request *second = p->pair.leads ? &p->recv : &p->send;
    pair_meet(t, &p->pair);
    trial_start(t);
    for (int i = 0; i < t->batch; i++) {
        MPI_Start(first);
        MPI_Wait(first, MPI_STATUS_IGNORE);
        MPI_Start(second);
        MPI_Wait(second, MPI_STATUS_IGNORE);
    }
    return p->pair.leads ? trial_stop(t) : NO_TIME;
}

MEASUREMENT(Pingpong_persistent, .doc = "A round trip with persistent requests.", ROUND_TRIP_FRAME,
            .params = size_params, .run = time_persistent, .plan = plan_persistent,
            .setup = make_requests, .teardown = free_requests, .unsynchronised = true,
            .pins_buffers = true);
