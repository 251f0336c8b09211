#include "engine/watchdog.h"
#include "base/memory.h"
#include "engine/agree.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DEEPEST_STACK = 128 };

static struct {
    int64_t patience; /* 0 while it is off */
    int64_t step;     /* the timer is put off no more often than this */
    int64_t lull;     /* nor are other ranks told of progress more often than this */
    int64_t allowed, put_off_at, reassured_at;
    timer_t timer;
    const char *volatile context, *volatile doing;
    void (*act)(void *context, const struct error *why);
    void *act_context;
} dog;

static void arm(int64_t duration)
{
    struct itimerspec when = { .it_value = { duration / SECOND, duration % SECOND } };
    timer_settime(dog.timer, 0, &when, NULL);
}

/* With room for progress that has not been noted, or not been told. */
static int64_t time_to_bite(void)
{
    return dog.allowed + dog.step + dog.lull;
}

static void put_off(int64_t now)
{
    dog.put_off_at = now;
    arm(time_to_bite());
}

/* The outermost one on the stack. */
static const char *current_mpi_call(void)
{
    void *frames[DEEPEST_STACK];
    for (int i = backtrace(frames, DEEPEST_STACK); i-- > 0;) {
        Dl_info info;
        const char *name = dladdr(frames[i], &info) && info.dli_sname ? info.dli_sname : "";
        if (strncmp(name + (*name == 'P'), "MPI_", 4) == 0)
            return name + (*name == 'P');
    }
    return NULL;
}

/* Ranks cannot confer from here, so each speaks for itself, and then leaves the others time to.
 * Little of this is safe in a signal handler; if it gets stuck, the timer comes again. */
static void bite(int number)
{
    static volatile sig_atomic_t biting;
    (void)number;
    if (biting)
        _exit(EXIT_TIMEOUT);
    int64_t now = skampi_now();
    if (now - dog.put_off_at > time_to_bite() + SECOND) { /* overdue: the job was suspended */
        put_off(now);
        return;
    }
    biting = true;
    /* Another rank may have seen progress for a lull and a series longer. */
    int64_t grace = SECOND / 2 + 4 * dog.step + 2 * dog.lull;
    arm(grace + (int64_t)2 * SECOND);
    struct error why;
    char host[64] = "", rank[32] = "a rank";
    gethostname(host, sizeof host - 1);
    if (world.running)
        snprintf(rank, sizeof rank, "rank %d", world.rank);
    const char *context = dog.context, *call = current_mpi_call();
    fail(&why, EXIT_TIMEOUT, OUTSIDE_INPUT, "%s%sno progress for %g s", context ? context : "",
         context ? ": " : "", to_seconds(dog.allowed));
    char line[1024];
    int length = snprintf(
        line, sizeof line, "skampi: error: %s: %s on %s was %s%s%s\n%s", why.message, rank, host,
        dog.doing, call ? ", in " : "", call ? call : "",
        world.rank ? ""
                   : "hint: if it is only slow, raise --timeout; --resume keeps finished blocks\n");
    fwrite_unlocked(line, 1, length, stderr);
    if (dog.act)
        dog.act(dog.act_context, &why);
    clock_sleep(grace);
    if (world.running && !world.threads) /* see abort_job */
        PMPI_Abort(MPI_COMM_WORLD, EXIT_TIMEOUT);
    _exit(EXIT_TIMEOUT);
}

static void allow(int64_t duration, const char *doing)
{
    dog.doing = doing;
    if (!dog.patience)
        return;
    int64_t now = skampi_now();
    if (duration == dog.allowed && now - dog.put_off_at < dog.step)
        return;
    dog.allowed = duration;
    put_off(now);
}

void watchdog_progress(const char *doing)
{
    allow(dog.patience, doing);
}

void watchdog_progress_of_all(const char *doing)
{
    watchdog_progress(doing);
    if (dog.patience)
        dog.reassured_at = skampi_now();
}

void watchdog_be_patient(const char *doing)
{
    int64_t minute = (int64_t)60 * SECOND;
    allow(dog.patience > minute ? dog.patience : minute, doing);
}

void watchdog_start(double seconds, const char *doing)
{
    int number = SIGRTMIN + 5;
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
    struct sigaction action = { .sa_handler = bite, .sa_flags = SA_NODEFER | SA_RESTART };
    if (SIMULATED || seconds == 0 || timer_create(CLOCK_MONOTONIC, &event, &dog.timer))
        return;
    sigaction(number, &action, NULL);
    current_mpi_call(); /* the first call loads a library */
    dog.patience = from_seconds(seconds);
    dog.step = from_seconds(fmin(seconds / 16, 0.5));
    dog.lull = from_seconds(fmin(seconds / 8, 10));
    watchdog_be_patient(doing);
}

void watchdog_context(const char *context)
{
    dog.context = context;
}

const char *watchdog_doing(const char *doing)
{
    const char *before = dog.doing;
    dog.doing = doing;
    return before;
}

void watchdog_on_timeout(void (*act)(void *context, const struct error *why), void *context)
{
    dog.act = act;
    dog.act_context = context;
}

double watchdog_safe_seconds(void)
{
    return dog.patience ? to_seconds(dog.lull) : INFINITY;
}

void watchdog_progress_of_point(MPI_Comm comm, const char *doing)
{
    watchdog_progress(doing);
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (!dog.patience || rank > 0 || size == world.size ||
        skampi_now() - dog.reassured_at < dog.lull)
        return;
    dog.reassured_at = skampi_now();
    int *members = world_ranks_of(comm);
    bool *is_member = allocate(world.size, sizeof *is_member);
    for (int i = 0; i < size; i++)
        is_member[members[i]] = true;
    for (int other = 0; other < world.size; other++)
        if (!is_member[other])
            PMPI_Send(NULL, 0, MPI_BYTE, other, PULSE_TAG, world.comm);
    free(members);
    free(is_member);
}

void watchdog_listen(void)
{
    for (int found = dog.patience > 0; found;) {
        MPI_Status status;
        PMPI_Iprobe(MPI_ANY_SOURCE, PULSE_TAG, world.comm, &found, &status);
        if (found) {
            PMPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, PULSE_TAG, world.comm, &status);
            watchdog_progress(dog.doing);
        }
    }
}
