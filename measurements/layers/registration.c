#include "frame.h"
#include <sys/mman.h>

static void plan_registration(struct trial *t)
{
    if (t->bytes == 0)
        trial_reject(t, "bytes of Link_Register must be at least 1");
    t->own_memory = t->rank == 0 ? t->bytes : 0;
}

static void require_registration(struct trial *t)
{
    if (t->rank == 0 && !t->link->registers)
        trial_skip(t, "this layer registers no memory, so there is nothing to time");
}

/* Each repetition maps new memory, which no library can have in its cache of registrations. */
static double time_registration(struct trial *t)
{
    if (t->rank > 0)
        return NO_TIME;
    void *memory = mmap(NULL, t->bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) {
        trial_skip(t, "there is no memory for it");
        return NO_TIME;
    }
    trial_start(t);
    link_pin(t->link, memory, t->bytes);
    link_unpin(t->link, memory);
    double seconds = trial_stop(t);
    munmap(memory, t->bytes);
    return seconds;
}

MEASUREMENT(Link_Register,
            .doc = "Rank 0 registers touched memory with a layer and takes it back; layers that "
                   "register nothing are skipped.",
            .params = link_params, .min_ranks = 2, .talks = first_pair_talks,
            .plan = plan_registration, .setup = require_registration, .run = time_registration,
            .unsynchronised = true);
