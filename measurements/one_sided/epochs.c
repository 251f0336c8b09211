#include "epochs.h"

#define FOR_EACH_TARGET(name, call)                                                                \
    static void name(const struct partners *p)                                                     \
    {                                                                                              \
        for (int i = 0; i < p->target_count; i++)                                                  \
            (call);                                                                                \
    }
#define FOR_WINDOW(name, call)                                                                     \
    static void name(const struct partners *p)                                                     \
    {                                                                                              \
        (call);                                                                                    \
    }

FOR_EACH_TARGET(lock_each, MPI_Win_lock(MPI_LOCK_SHARED, p->targets[i], 0, p->win))
FOR_EACH_TARGET(unlock_each, MPI_Win_unlock(p->targets[i], p->win))
FOR_EACH_TARGET(flush_each, MPI_Win_flush(p->targets[i], p->win))
FOR_EACH_TARGET(flush_each_locally, MPI_Win_flush_local(p->targets[i], p->win))
FOR_WINDOW(lock_all, MPI_Win_lock_all(0, p->win))
FOR_WINDOW(unlock_all, MPI_Win_unlock_all(p->win))
FOR_WINDOW(flush_all, MPI_Win_flush_all(p->win))
FOR_WINDOW(flush_all_locally, MPI_Win_flush_local_all(p->win))
FOR_WINDOW(first_fence, MPI_Win_fence(MPI_MODE_NOPRECEDE, p->win))
FOR_WINDOW(fence, MPI_Win_fence(0, p->win))
FOR_WINDOW(last_fence, MPI_Win_fence(MPI_MODE_NOSUCCEED, p->win))

/* A lock may return before it is granted; the flush keeps that wait off the clock. */
static void hold_each(const struct partners *p)
{
    lock_each(p);
    flush_each(p);
}

static void hold_all(const struct partners *p)
{
    lock_all(p);
    flush_all(p);
}

static void post_and_start(const struct partners *p)
{
    if (p->origin_count)
        MPI_Win_post(p->origin_group, 0, p->win);
    if (p->target_count)
        MPI_Win_start(p->target_group, 0, p->win);
}

static void complete_and_wait(const struct partners *p)
{
    if (p->target_count)
        MPI_Win_complete(p->win);
    if (p->origin_count)
        MPI_Win_wait(p->win);
}

static const struct epoch epochs[] = {
    { "flush", .hold = hold_each, .end = flush_each, .release = unlock_each },
    { "flush_local", .hold = hold_each, .end = flush_each_locally, .release = unlock_each },
    { "flush_all", .hold = hold_all, .end = flush_all, .release = unlock_all },
    { "flush_local_all", .hold = hold_all, .end = flush_all_locally, .release = unlock_all },
    { "lock", .begin = lock_each, .end = unlock_each },
    { "lock_all", .begin = lock_all, .end = unlock_all },
    { "fence", .hold = first_fence, .end = fence, .release = last_fence, .active = true,
      .collective = true },
    { "pscw", .begin = post_and_start, .end = complete_and_wait, .active = true },
};

const struct epoch *epoch_named(struct trial *t, const char *name)
{
    return &epochs[CHOOSE(t, "sync", name, epochs)];
}
