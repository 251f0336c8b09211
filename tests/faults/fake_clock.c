/* Gives each rank a CLOCK_MONOTONIC of its own: ahead by FAULT_OFFSET_S and slow by
 * FAULT_DRIFT_PPM, both times its rank. The true time of each MPI_Bcast goes to the file
 * bcasts.RANK. */
#include "fault.h"
#include <stdio.h>

enum { MOST_CALLS = 1 << 18 };
static int64_t calls[MOST_CALLS];
static int call_count;

int clock_gettime(clockid_t id, struct timespec *time)
{
    static int64_t offset;
    static double drift = -1;
    if (drift < 0) {
        offset = (int64_t)(1e9 * setting("FAULT_OFFSET_S", 0) * launch_rank());
        drift = 1e-6 * setting("FAULT_DRIFT_PPM", 0) * launch_rank();
    }
    int status = real_clock(id, time);
    if (id != CLOCK_MONOTONIC)
        return status;
    int64_t now = time->tv_sec * INT64_C(1000000000) + time->tv_nsec;
    now += offset - (int64_t)(drift * (double)now);
    *time = (struct timespec){ now / 1000000000, now % 1000000000 };
    return status;
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    if (call_count < MOST_CALLS)
        calls[call_count++] = true_now();
    return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Finalize(void)
{
    char name[32];
    snprintf(name, sizeof name, "bcasts.%d", launch_rank());
    FILE *file = fopen(name, "w");
    for (int i = 0; i < call_count; i++)
        fprintf(file, "%lld\n", (long long)calls[i]);
    fclose(file);
    return PMPI_Finalize();
}
