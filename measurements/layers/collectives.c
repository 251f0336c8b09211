#include "collectives.h"
#include <skampi/arithmetic.h>
#include <string.h>

enum { MAX_ROUNDS = 32 };

/* All of these algorithms but the last talk over distances that are powers of two. */
static bool talks_over_powers_of_two(int a, int b, int size)
{
    int distance = (b - a + size) % size;
    return (distance & (distance - 1)) == 0;
}

/* By dissemination. No round waits for an acknowledgement of the one before. */
static double time_barrier(struct trial *t)
{
    struct transfer sends[MAX_ROUNDS], receive;
    int rounds = 0;
    trial_start(t);
    for (int64_t distance = 1; distance < t->size; distance *= 2) {
        send_to(t, &sends[rounds++], (int)((t->rank + distance) % t->size), DATA_FLOW, NULL, 0);
        receive_from(t, &receive, (int)((t->rank - distance + t->size) % t->size), DATA_FLOW, NULL,
                     0);
        await_receives(t, &receive, 1);
    }
    double seconds = trial_stop(t);
    await_sends(t, sends, rounds);
    return seconds;
}

MEASUREMENT(Link_Barrier, .doc = "A barrier by dissemination, over a layer.",
            .params = (const struct param[]){ LAYER_PARAM, PARAM_END }, .run = time_barrier,
            .talks = talks_over_powers_of_two);

static void broadcast(struct trial *t, char *data, int64_t bytes)
{
    struct transfer sends[MAX_ROUNDS], receive;
    int count = 0;
    int64_t span = 1;
    while (span < t->size && !(t->rank & span))
        span *= 2;
    if (t->rank) {
        receive_from(t, &receive, (int)(t->rank - span), DATA_FLOW, data, bytes);
        await_receives(t, &receive, 1);
    }
    while (span /= 2)
        if (t->rank + span < t->size)
            send_to(t, &sends[count++], (int)(t->rank + span), DATA_FLOW, data, bytes);
    await_sends(t, sends, count);
}

static double time_broadcast(struct trial *t)
{
    trial_start(t);
    broadcast(t, t->rank == 0 ? t->send : t->recv, t->bytes);
    return trial_stop(t);
}

void verify_broadcast(struct trial *t)
{
    if (t->rank > 0)
        expect_bytes_from(t, 0, t->bytes);
}

MEASUREMENT(Link_Bcast, .doc = "A broadcast from rank 0 down a binomial tree, over a layer.",
            .params = link_params, .send = ONE_BLOCK, .recv = ONE_BLOCK, .run = time_broadcast,
            .verify = verify_broadcast, .talks = talks_over_powers_of_two);

/* In steps of a fixed size, which compilers turn into vector instructions. */
void add_bytes(char *restrict sum, const char *restrict part, int64_t bytes)
{
    enum { STEP = 64 };
    int64_t done = 0;
    for (; done + STEP <= bytes; done += STEP)
        for (int i = 0; i < STEP; i++)
            sum[done + i] = (char)(sum[done + i] + part[done + i]);
    for (; done < bytes; done++)
        sum[done] = (char)(sum[done] + part[done]);
}

void swap_with(struct trial *t, int rank, const char *out, char *in, int64_t bytes)
{
    struct transfer send, receive;
    if (in)
        receive_from(t, &receive, rank, DATA_FLOW, in, bytes);
    if (out)
        send_to(t, &send, rank, DATA_FLOW, out, bytes);
    await_receives(t, &receive, in != NULL);
    await_sends(t, &send, out != NULL);
}

/* Every rank's `sum` begins as its own share. */
static void allreduce(struct trial *t, char *sum, char *scratch, int64_t bytes)
{
    int core = 1; /* the others each hand their share to one of these */
    while (core <= t->size / 2)
        core *= 2;
    if (t->rank >= core) {
        swap_with(t, t->rank - core, sum, NULL, bytes);
        swap_with(t, t->rank - core, NULL, sum, bytes);
        return;
    }
    bool stands_in = t->rank + core < t->size;
    if (stands_in) {
        swap_with(t, t->rank + core, NULL, scratch, bytes);
        add_bytes(sum, scratch, bytes);
    }
    for (int span = 1; span < core; span *= 2) {
        swap_with(t, t->rank ^ span, sum, scratch, bytes);
        add_bytes(sum, scratch, bytes);
    }
    if (stands_in)
        swap_with(t, t->rank + core, sum, NULL, bytes);
}

void plan_sum(struct trial *t)
{
    t->recv_bytes = size_times(t->bytes, 2);
}

static double time_allreduce(struct trial *t)
{
    trial_start(t);
    memcpy(t->recv, t->send, t->bytes);
    allreduce(t, t->recv, t->recv + t->bytes, t->bytes);
    return trial_stop(t);
}

void verify_sum(struct trial *t)
{
    char share[4096];
    for (int64_t done = 0; done < t->bytes; done += sizeof share) {
        char sum[sizeof share] = { 0 };
        int64_t size = smaller(t->bytes - done, (int64_t)sizeof sum);
        for (int rank = 0; rank < t->size; rank++) {
            original_bytes(t, rank, (struct piece){ SEND_REGION, done, size, MPI_BYTE }, share);
            add_bytes(sum, share, size);
        }
        for (int64_t i = 0; i < size; i++) {
            if (sum[i] != t->recv[done + i]) {
                trial_wrong_data(t, "the receive buffer", done + i);
                return;
            }
        }
    }
}

MEASUREMENT(Link_Allreduce, .doc = "A sum of bytes by recursive doubling, over a layer.",
            .params = link_params, .send = ONE_BLOCK, .plan = plan_sum, .run = time_allreduce,
            .verify = verify_sum, .talks = talks_over_powers_of_two);

static void plan_alltoall(struct trial *t)
{
    t->state = trial_alloc(t, 2 * (size_t)t->size, sizeof(struct transfer));
}

static double time_alltoall(struct trial *t)
{
    struct transfer *sends = t->state, *receives = sends + t->size;
    int64_t bytes = t->bytes;
    trial_start(t);
    for (int distance = 1; distance < t->size; distance++) {
        int to = (t->rank + distance) % t->size, from = (t->rank - distance + t->size) % t->size;
        receive_from(t, &receives[distance], from, DATA_FLOW, t->recv + from * bytes, bytes);
        send_to(t, &sends[distance], to, DATA_FLOW, t->send + to * bytes, bytes);
    }
    memcpy(t->recv + t->rank * bytes, t->send + t->rank * bytes, bytes);
    await_receives(t, receives + 1, t->size - 1);
    await_sends(t, sends + 1, t->size - 1);
    return trial_stop(t);
}

static void verify_alltoall(struct trial *t)
{
    for (int from = 0; from < t->size; from++)
        expect_copy(t, (struct piece){ RECV_REGION, from * t->bytes, t->bytes, MPI_BYTE }, from,
                    (struct piece){ SEND_REGION, t->rank * t->bytes, t->bytes, MPI_BYTE });
}

MEASUREMENT(Link_Alltoall, .doc = "Every rank sends to every other at once, over a layer.",
            .params = link_params, .send = BLOCK_PER_RANK, .recv = BLOCK_PER_RANK,
            .plan = plan_alltoall, .run = time_alltoall, .verify = verify_alltoall);
