/* Makes a rank that waits for a message give up its core, which it shares with other ranks or other
 * tests. It does so at every YIELD_EVERY-th idle poll, by default at each: a partner that has a
 * core of its own is worth waiting for a little. */
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long every = 1;

__attribute__((constructor)) static void read_setting(void)
{
    const char *text = getenv("YIELD_EVERY");
    if (text)
        every = strtol(text, NULL, 10);
}

/* Open MPI calls this at each idle poll, once mpi_yield_when_idle is set. */
int sched_yield(void)
{
    static _Thread_local long polls;
    return ++polls % every ? 0 : (int)syscall(SYS_sched_yield);
}

#ifdef MPICH /* it has no such setting */
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *);
    if (!progress)
        *(void **)&progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = progress(worker);
    if (!events)
        sched_yield();
    return events;
}
#endif
