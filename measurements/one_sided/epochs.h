/* epochs.h: the ways in which transfers on a lasting window are synchronised. */
#pragma once
#include "lasting_window.h"

/* One rank's partners, each named once. */
struct partners {
    MPI_Win win;
    int *targets, target_count, origin_count;
    MPI_Group target_group, origin_group; /* MPI_GROUP_NULL where there are none */
};

typedef void epoch_step(const struct partners *p);

/* A sample is: hold, then many times { begin, transfers, end }, then release. The first and last
 * are not timed. Steps that a way does not need are NULL. */
struct epoch {
    const char *name;
    epoch_step *hold, *begin, *end, *release;
    bool active;     /* targets take the steps too */
    bool collective; /* and so do ranks that are neither origin nor target */
};

#define SYNC                                                                                       \
    ARG(sync, PARAM_STRING,                                                                        \
        "flush, flush_local, flush_all, flush_local_all, lock, lock_all, fence or pscw")

/* From `plan`; an unknown name rejects the point. */
const struct epoch *epoch_named(struct trial *t, const char *name);

static inline void epoch_take(epoch_step *step, const struct partners *p)
{
    if (step)
        step(p);
}
