/* A second passes in each agreement on a start time, more than any slack allows: as if ranks lost
 * their cores on a busy node. */
#include "fault.h"

static int64_t lost;

/* The loss is played on the clock alone, so that the test takes no time. */
int clock_gettime(clockid_t id, struct timespec *time)
{
    int status = real_clock(id, time);
    time->tv_sec += id == CLOCK_MONOTONIC ? lost : 0;
    return status;
}

int PMPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    lost += type == MPI_INT64_T;
    return real_allreduce(in, out, count, type, op, comm);
}
