/* A machine on which some calls leave a mark on later ones. Its clock moves only by what is planted
 * here, so every time is exact: a reading takes 20 ns, and a send or a reduction 1000 ns.
 * - After a predefined reduction, or the making of a communicator, everything takes half as long
 *   again, until the process has slept for 20 ms. Such sleeps are counted on stderr.
 * - While a communicator lives on which MPI_Ibarrier or MPI_Comm_dup was called, a send takes
 *   300 ns more.
 * - A reduction of floats takes 5000 ns more if one of them is subnormal.
 * With FAULT_SLOW_RANK only that rank is ever slowed, its sleeps take their time, and the engine's
 * own reductions make the others wait for it. */
#include "fault.h"
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MOST_MARKED = 64 };
static MPI_Comm marked[MOST_MARKED];
static int marked_count;
static int64_t now = 1000000000;
static bool slowed;

static void take(int64_t nanoseconds)
{
    bool is_prone = setting("FAULT_SLOW_RANK", launch_rank()) == launch_rank();
    now += slowed && is_prone ? nanoseconds * 3 / 2 : nanoseconds;
}

int PMPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    if (getenv("FAULT_SLOW_RANK"))
        real_allreduce(MPI_IN_PLACE, &now, 1, MPI_INT64_T, MPI_MAX, comm);
    return real_allreduce(in, out, count, type, op, comm);
}

int clock_gettime(clockid_t id, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
    /* MPI's own readings would make the times depend on how long it polls. */
    Dl_info caller;
    if (id != CLOCK_MONOTONIC || !dladdr(__builtin_return_address(0), &caller) ||
        !strstr(caller.dli_fname, "bin/skampi"))
        return real(id, time);
    take(20);
    *time = (struct timespec){ now / 1000000000, now % 1000000000 };
    return 0;
}

int nanosleep(const struct timespec *span, struct timespec *left)
{
    if (span->tv_nsec >= 20000000 && span->tv_nsec < 50000000) {
        slowed = false;
        now += getenv("FAULT_SLOW_RANK") ? span->tv_nsec : 0;
        fprintf(stderr, "rank %d paused\n", launch_rank());
    }
    return clock_nanosleep(CLOCK_MONOTONIC, 0, span, left);
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    if (count)
        take(marked_count ? 1300 : 1000);
    return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    bool subnormal = false;
    for (int i = 0; type == MPI_FLOAT && i < count; i++)
        subnormal |= fpclassify(((const float *)in)[i]) == FP_SUBNORMAL;
    slowed |= count >= 16; /* fewer do not fill a vector */
    take(subnormal ? 6000 : 1000);
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made)
{
    slowed = true;
    return PMPI_Comm_create_group(comm, group, tag, made);
}

static void mark(MPI_Comm comm)
{
    for (int i = 0; i < marked_count; i++)
        if (marked[i] == comm)
            return;
    if (marked_count < MOST_MARKED)
        marked[marked_count++] = comm;
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    mark(comm);
    return PMPI_Ibarrier(comm, request);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *made)
{
    mark(comm);
    return PMPI_Comm_dup(comm, made);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    for (int i = 0; i < marked_count; i++)
        if (marked[i] == *comm)
            marked[i] = marked[--marked_count];
    return PMPI_Comm_free(comm);
}
