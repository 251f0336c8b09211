/* Rank 1 is killed at its first rename, once rank 0 has made one. */
#include "fault.h"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int rename(const char *from, const char *to)
{
    if (launch_rank() == 0)
        return renameat(AT_FDCWD, from, AT_FDCWD, to) || close(creat("renamed", 0666));
    while (access("renamed", F_OK))
        usleep(1000);
    return raise(SIGKILL);
}
