/* How soon data can be seen while its epoch stays open. SKaMPI polls between fences, where MPI need
 * move nothing; these poll under MPI_Win_lock_all, and their times include a flush. */
#include "frame.h"
#include <string.h>

/* Pollers wait for anything but 0, so that a damaged marker is reported, not awaited for ever. */
enum { MARKER = 0x01010101 };

/* Options: who looks for the marker. */
enum { ORIGIN_FETCHES, TARGET_ANSWERS, ORIGIN_LOOKS };

static int64_t last_place(const struct trial *t)
{
    return t->bytes - (int64_t)sizeof(int);
}

static int last_received(const struct trial *t)
{
    int value;
    memcpy(&value, t->recv + last_place(t), sizeof value);
    return value;
}

static void plan_polling(struct trial *t)
{
    struct rma *r = t->state;
    if (r->a->count < 1)
        trial_reject(t, "count must be at least 1, since the last int is the one that is polled");
    if (r->operation == GET)
        r->window = SEND_REGION;
    if (r->operation == ACCUMULATE) {
        struct rma_args *with_sum = trial_alloc(t, 1, sizeof *with_sum);
        *with_sum = *r->a;
        with_sum->op = MPI_SUM;
        r->a = with_sum;
    }
}

static void await_marker(struct trial *t, const struct rma *r)
{
    for (MPI_Win_sync(r->win); !last_received(t); MPI_Win_sync(r->win)) {
        int found;
        trial_spin(delay_of(r));
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, t->comm, &found, MPI_STATUS_IGNORE);
    }
}

static void transfer_and_poll(struct trial *t, const struct frame *f)
{
    int seen = 0;
    rma_issue(t);
    MPI_Win_flush(1, f->rma.win);
    if (f->scheme->option == TARGET_ANSWERS)
        MPI_Recv(&seen, 1, MPI_INT, 1, 0, t->comm, MPI_STATUS_IGNORE);
    else if (f->scheme->option == ORIGIN_LOOKS)
        while (!last_received(t))
            trial_spin(delay_of(&f->rma));
    else
        while (!seen) {
            MPI_Get(&seen, 1, MPI_INT, 1, last_place(t), 1, MPI_INT, f->rma.win);
            MPI_Win_flush(1, f->rma.win);
        }
}

static double time_arrival(struct trial *t)
{
    struct frame *f = t->state;
    memcpy(t->send + last_place(t), &(int){ MARKER }, sizeof(int));
    memset(t->recv + last_place(t), 0, sizeof(int));
    if (t->validating && f->rma.operation == ACCUMULATE) /* so that the sum is a copy */
        memset(t->recv, 0, t->recv_bytes);
    frame_open(t);
    MPI_Win_lock_all(0, f->rma.win);
    MPI_Barrier(t->comm); /* making a window need not wait for the others' markers */
    trial_start(t);
    if (t->rank == 0) {
        transfer_and_poll(t, f);
    } else if (t->rank == 1 && f->scheme->option == TARGET_ANSWERS) {
        await_marker(t, &f->rma);
        MPI_Send(&(int){ last_received(t) }, 1, MPI_INT, 0, 0, t->comm);
    }
    double seconds = trial_stop(t);
    MPI_Win_unlock_all(f->rma.win);
    return frame_close(t, t->rank == 0, seconds);
}

static void verify_arrival(struct trial *t)
{
    const struct rma *r = t->state;
    if (t->rank != (r->operation == GET ? 0 : 1))
        return;
    expect_copy(t, (struct piece){ RECV_REGION, 0, r->count - 1, MPI_INT }, 1 - t->rank,
                (struct piece){ SEND_REGION, 0, r->count - 1, MPI_INT });
    if (last_received(t) != MARKER)
        trial_wrong_data(t, "the receive buffer", last_place(t));
}

#define INTS ARG(count, PARAM_COUNT, "ints to move; at least 1"), INFO
#define POLLED(how, who)                                                                           \
    time_arrival, zero_to_one, plan_polling, .operation = (how), .option = (who)

static const struct scheme polling[] = {
    SCHEME(Put_activewait_get, "Put and flush, then get the last int back until it has arrived.",
           ARGS(INTS), POLLED(PUT, ORIGIN_FETCHES)),
    SCHEME(Put_activewait_twosided, "Put and flush, until the polling target sends word.",
           ARGS(INTS), POLLED(PUT, TARGET_ANSWERS)),
    SCHEME(Put_activewait_twosided_sleep, "Put_activewait_twosided, with a pause between looks.",
           ARGS(INTS, DELAY), POLLED(PUT, TARGET_ANSWERS)),
    SCHEME(Accumulate_activewait_twosided,
           "Accumulate and flush, until the polling target sends word.", ARGS(INTS),
           POLLED(ACCUMULATE, TARGET_ANSWERS)),
    SCHEME(Get_activewait, "Get and flush, until the last int has arrived.", ARGS(INTS),
           POLLED(GET, ORIGIN_LOOKS)),
    SCHEME(Get_activewait_sleep, "Get_activewait, with a pause between looks.", ARGS(INTS, DELAY),
           POLLED(GET, ORIGIN_LOOKS)),
};

SCHEMES(polling, .min_ranks = 2, .verify = verify_arrival);
