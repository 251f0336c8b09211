#include "frame.h"
#include <stdlib.h>
#include <string.h>

static void plan_registration(struct trial *t)
{
    if (t->bytes == 0)
        trial_reject(t, "bytes of Link_Register must be at least 1");
    t->own_memory = t->rank == 0 ? t->bytes : 0;
}

/* Memory of its own, since the engine has pinned the regions. */
static void make_memory(struct trial *t)
{
    if (t->rank == 0 && posix_memalign(&t->state, 4096, t->bytes))
        trial_skip(t, "there is no memory for it");
    else if (t->rank == 0)
        memset(t->state, 1, t->bytes);
}

static void free_memory(struct trial *t)
{
    free(t->state);
}

static double time_registration(struct trial *t)
{
    if (t->rank > 0)
        return NO_TIME;
    trial_start(t);
    link_pin(t->link, t->state, t->bytes);
    link_unpin(t->link, t->state);
    return trial_stop(t);
}

MEASUREMENT(Link_Register,
            .doc = "Rank 0 registers touched memory with a layer and takes it back; only RDMA has "
                   "work to do.",
            .params = link_params, .min_ranks = 2, .talks = first_pair_talks,
            .plan = plan_registration, .setup = make_memory, .run = time_registration,
            .teardown = free_memory, .unsynchronised = true);
