/* What result files meet on a cluster.
 *
 * FAULT_LOCKS    1: file locks fail, as on Lustre without the flock option; 2: they always succeed
 * FAULT_GATE     a broadcast of 3 elements makes the file NAME.reached, and waits for the file NAME
 * FAULT_BEAT     the timer of the claim's heartbeat runs fast
 * FAULT_WATCH    so does the watch for another job's heartbeat
 * FAULT_SYNC_MS  a sync takes this long and does nothing; below 0, syncing a record fails
 * FAULT_LOG      gets a line for each write, sync and rename of a file whose name begins with "out"
 */
#include "fault.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int false_lock(void)
{
    errno = ENOSYS;
    return setting("FAULT_LOCKS", 0) == 1 ? -1 : 0;
}

int flock(int fd, int operation)
{
    return setting("FAULT_LOCKS", 0) ? false_lock() : REAL(flock)(fd, operation);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    bool locks = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
                 command == F_OFD_SETLKW;
    return locks && setting("FAULT_LOCKS", 0) ? false_lock() : REAL(fcntl)(fd, command, argument);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    const char *gate = getenv("FAULT_GATE");
    if (gate && count == 3) {
        char reached[PATH_MAX];
        snprintf(reached, sizeof reached, "%s.reached", gate);
        close(creat(reached, 0666));
        while (access(gate, F_OK))
            usleep(5000);
    }
    return PMPI_Bcast(buffer, count, type, root, comm);
}

int timerfd_settime(int fd, int flags, const struct itimerspec *when, struct itimerspec *old)
{
    struct itimerspec soon = { .it_value.tv_nsec = 50000000, .it_interval.tv_nsec = 50000000 };
    return REAL(timerfd_settime)(fd, flags, setting("FAULT_BEAT", 0) ? &soon : when, old);
}

int usleep(useconds_t duration)
{
    return REAL(usleep)(setting("FAULT_WATCH", 0) && duration > 100000 ? 1000 : duration);
}

static void note(const char *call, const char *path, const char *text)
{
    const char *name = strrchr(path, '/'), *log = getenv("FAULT_LOG");
    if (!log || !name || (strcmp(call, "sync") != 0 && !strstr(name, "/out")))
        return;
    FILE *file = fopen(log, "a");
    fprintf(file, "%s %s %.*s\n", call, name + 1, (int)strcspn(text, "\n"), text);
    fclose(file);
}

static const char *path_of(int fd, char path[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return path;
}

ssize_t write(int fd, const void *bytes, size_t count)
{
    char path[PATH_MAX], start[32] = "";
    if (getenv("FAULT_LOG") && count)
        note("write", path_of(fd, path), memcpy(start, bytes, count < 31 ? count : 31));
    return REAL(write)(fd, bytes, count);
}

int fsync(int fd)
{
    char path[PATH_MAX];
    note("sync", path_of(fd, path), "");
    double milliseconds = setting("FAULT_SYNC_MS", 0);
    if (milliseconds > 0)
        usleep((useconds_t)(1000 * milliseconds));
    errno = EIO;
    return milliseconds < 0 && strstr(path, ".jsonl") ? -1 : 0;
}

int rename(const char *from, const char *to)
{
    note("remove", from, "");
    note("replace", to, "");
    return REAL(rename)(from, to);
}
