/* A plug-in for two ranks of one host: how far apart they start, by the clock that they share. */
#include <skampi/measurement.h>
#include <skampi/settings.h>
#include <stdlib.h>

static double time_skew(struct trial *t)
{
    trial_start(t);
    int64_t own = skampi_now(), other;
    trial_spin(2e-6); /* so that no message disturbs the later one */
    MPI_Sendrecv(&own, 1, MPI_INT64_T, 1 - t->rank, 0, &other, 1, MPI_INT64_T, 1 - t->rank, 0,
                 t->comm, MPI_STATUS_IGNORE);
    return (double)llabs(own - other) / 1e9;
}

MEASUREMENT(Start_skew, .run = time_skew, .min_ranks = 2);
