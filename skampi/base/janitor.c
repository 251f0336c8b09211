#include "base/memory.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <skampi/janitor.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The shell keeps the rank's stderr, so that launchers wait for it. */
static const char waiting[] = "trap '' HUP INT QUIT TERM USR1 USR2; read -r nothing; "
                              "script=$1; shift; eval \"$script\"";

int janitor_start(struct janitor *janitor, const char *script, const char *const *arguments)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    const char *start[] = { "sh", "-c", waiting, "skampi-janitor", script, NULL }, **words = NULL;
    size_t count = 0;
    for (const char **word = start; *word; word++)
        APPEND(words, count, *word);
    do
        APPEND(words, count, *arguments);
    while (*arguments++);

    char *no_variables[] = { NULL };
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t process;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int cause =
        posix_spawn(&process, "/bin/sh", &actions, &attributes, (char **)words, no_variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(words);
    close(ends[0]);
    if (cause)
        close(ends[1]);
    else
        *janitor = (struct janitor){ process, ends[1] };
    return cause;
}

void janitor_dismiss(struct janitor *janitor)
{
    if (!janitor->process)
        return;
    kill(janitor->process, SIGKILL);
    while (waitpid(janitor->process, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(janitor->pipe);
    janitor->process = 0;
}
