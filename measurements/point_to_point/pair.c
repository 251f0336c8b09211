#include "pair.h"

const struct param size_params[] = { BYTES_PARAM, PARAM_END };
const struct param window_params[] = { BYTES_PARAM, WINDOW_PARAM, PARAM_END };

bool check_at_most(struct trial *t, const char *name, int value, int limit)
{
    if (value > limit)
        trial_reject(t, "%s must be at most %d, not %d", name, limit, value);
    return value <= limit;
}

void *pair_up(struct trial *t, int count, int distance, size_t state_size)
{
    struct pair *pair = t->state = trial_alloc(t, 1, state_size);
    t->active_ranks = 2 * count;
    pair->count = count;
    pair->leads = t->rank < count;
    pair->peer = pair->leads ? t->rank + distance : t->rank - distance;
    pair->active = pair->leads || (pair->peer >= 0 && pair->peer < count);
    return pair;
}

void pair_meet(struct trial *t, const struct pair *pair)
{
    if (pair->leads)
        MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, CONTROL_TAG, t->comm, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, pair->peer, CONTROL_TAG, t->comm);
}

void expect_from(struct trial *t, int peer, int64_t count, MPI_Datatype type)
{
    expect_copy(t, (struct piece){ RECV_REGION, 0, count, type }, peer,
                (struct piece){ SEND_REGION, 0, count, type });
}

void report_round_trip(struct trial *t, double seconds)
{
    const struct pair *pair = t->state;
    if (seconds <= 0)
        return;
    trial_metric(t, "one_way_us", seconds / 2 * 1e6);
    trial_metric(t, "bandwidth_MBps", 2.0 * pair->count * t->bytes / seconds / 1e6);
}

void report_rate(struct trial *t, double seconds, double messages)
{
    trial_metric(t, "bandwidth_MBps", messages * t->bytes / seconds / 1e6);
    trial_metric(t, "messages_per_s", messages / seconds);
}
