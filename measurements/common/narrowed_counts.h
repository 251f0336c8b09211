/* narrowed_counts.h: MPICH 4.0 has the large-count forms of one-sided transfers and persistent
 * requests, but cuts their counts to int (pmodels/mpich#6125). They then crash, or move less. */
#pragma once
#include <limits.h>
#include <skampi/measurement.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
#define WIDEST_COUNT INT_MAX
#else
#define WIDEST_COUNT INT64_MAX
#endif

static inline void skip_if_narrowed(struct trial *t, int64_t count, const char *calls)
{
    if (count > WIDEST_COUNT)
        trial_skip(t,
                   "this MPI library has no working large-count %s, as it cuts their counts to "
                   "32 bits; use MPICH 4.1 or later",
                   calls);
}
