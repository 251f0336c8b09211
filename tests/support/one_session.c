/* MPICH's launcher starts a session for each rank. Linux schedules each session as a group, so a
 * rank that yields would keep its core from the others. A process group serves the launcher too. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t setsid(void)
{
    if (strcmp(program_invocation_short_name, "hydra_pmi_proxy") != 0)
        return (pid_t)syscall(SYS_setsid);
    return setpgid(0, 0) == 0 ? getpid() : -1;
}
