/* A disk that is slow by a false clock, for one rank. Each transfer takes 200 s, and so does
 * writing 64 MiB of a file out. If the watchdog's timer would have run out meanwhile, the process
 * ends. */
#include "fault.h"
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STEP_SECONDS = 200, STEP_BYTES = 64 << 20 };
static int64_t ahead, deadline = INT64_MAX, written_out;

int clock_gettime(clockid_t id, struct timespec *time)
{
    int status = real_clock(id, time);
    time->tv_sec += id == CLOCK_MONOTONIC ? ahead : 0;
    return status;
}

int timer_settime(timer_t timer, int flags, const struct itimerspec *when, struct itimerspec *old)
{
    (void)timer, (void)flags, (void)old;
    deadline = ahead + when->it_value.tv_sec;
    return 0;
}

static void take_steps(int64_t count)
{
    ahead += count * STEP_SECONDS;
    if (ahead > deadline) {
        fputs("the watchdog's timer ran out\n", stderr);
        _exit(21);
    }
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count,
                      MPI_Datatype type, MPI_Status *status)
{
    take_steps(1);
    return PMPI_File_write_at(file, offset, buffer, count, type, status);
}

int MPI_File_read_at(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
                     MPI_Status *status)
{
    take_steps(1);
    return PMPI_File_read_at(file, offset, buffer, count, type, status);
}

int sync_file_range(int fd, off_t offset, off_t count, unsigned flags)
{
    (void)fd, (void)offset;
    if (flags & SYNC_FILE_RANGE_WAIT_BEFORE) {
        take_steps(count / STEP_BYTES);
        written_out += count;
    }
    return 0;
}

int fsync(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > written_out)
        take_steps((status.st_size - written_out) / STEP_BYTES);
    written_out = 0;
    return 0;
}
