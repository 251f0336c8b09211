#include "output/holder.h"
#include "output/label.h"
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_SIZE = 1024, FIELDS_FROM_STATE_TO_START = 19 };

static bool read_line(const char *path, char line[LINE_SIZE])
{
    FILE *file = fopen(path, "re");
    bool found = file && fgets(line, LINE_SIZE, file);
    if (file)
        fclose(file);
    line[found ? strcspn(line, "\n") : 0] = '\0';
    return found;
}

static char *read_link(const char *path, char target[LINE_SIZE])
{
    ssize_t length = readlink(path, target, LINE_SIZE - 1);
    target[length > 0 ? length : 0] = '\0';
    return target;
}

/* A line that is the same for processes that see the same process numbers and start times; a host's
 * name does not tell, since containers share names. False if /proc cannot say. */
static bool add_system(struct text *out)
{
    char host[256] = "", boot[LINE_SIZE], link[LINE_SIZE];
    gethostname(host, sizeof host - 1);
    bool known = read_line("/proc/sys/kernel/random/boot_id", boot) &&
                 strtol(read_link("/proc/self", link), NULL, 10) == getpid();
    add_as_one_line(out, host);
    text_format(out, " %s %s", known ? boot : "?", read_link("/proc/self/ns/pid", link));
    text_format(out, " %s\n", read_link("/proc/self/ns/time", link));
    return known;
}

/* In ticks since the boot. It is 0 if it is hidden, and -1 for a process that has ended. */
static long long start_of(pid_t process)
{
    char path[64], line[LINE_SIZE];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    if (kill(process, 0) && errno == ESRCH)
        return -1;
    const char *field = read_line(path, line) ? strrchr(line, ')') : NULL;
    if (field && (strncmp(field, ") Z", 3) == 0 || strncmp(field, ") X", 3) == 0))
        return -1;
    for (int i = 0; field && i <= FIELDS_FROM_STATE_TO_START; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoll(field, NULL, 10) : 0;
}

static const char *batch_job(void)
{
    static const char *const names[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                         "FLUX_JOB_ID",  "JOB_ID",    NULL };
    for (const char *const *name = names; *name; name++)
        if (getenv(*name))
            return getenv(*name);
    return NULL;
}

void holder_describe(struct text *out)
{
    char host[256] = "", date[32];
    struct tm utc;
    time_t now = time(NULL);
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S UTC", gmtime_r(&now, &utc));
    gethostname(host, sizeof host - 1);
    add_system(out);
    text_format(out, "%d %lld\npid %d on ", getpid(), start_of(getpid()), getpid());
    add_as_one_line(out, host);
    const char *job = batch_job();
    if (job) {
        text_add(out, ", batch job ");
        add_as_one_line(out, job);
    }
    text_format(out, ", since %s\n", date);
}

enum life holder_life(const char *description)
{
    struct text system = { 0 };
    bool here = add_system(&system) && strncmp(description, system.bytes, system.length) == 0;
    size_t length = system.length;
    text_free(&system);
    if (!here)
        return LIFE_UNKNOWN;
    char *rest;
    pid_t process = (pid_t)strtol(description + length, &rest, 10);
    long long then = strtoll(rest, NULL, 10), now = process > 0 ? start_of(process) : 0;
    if (!now || !then)
        return LIFE_UNKNOWN;
    return now == then ? ALIVE : DEAD; /* a later process may have the same number */
}

void holder_name(const char *description, struct text *out)
{
    const char *line = strstr(description, "\npid ");
    line = line ? line + 1 : "its name is unknown";
    text_add_bytes(out, line, strcspn(line, "\n"));
}

double uptime(void)
{
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}
