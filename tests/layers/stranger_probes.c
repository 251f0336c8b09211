/* Measurements between two ranks that show what a stranger can do to an open layer. */
#include <glob.h>
#include <signal.h>
#include <skampi/driver.h>
#include <skampi/measurement.h>
#include <skampi/settings.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct args {
    const char *layer, *library, *transport;
    double seconds;
};

static char texts[2][8];
static struct transfer transfers[2];

static pid_t start_stranger(struct trial *t)
{
    const struct args *a = t->args;
    char *words[] = { "./stranger", (char *)a->library, (char *)a->transport, NULL };
    const struct iovec input[] = { { t->link->token, sizeof t->link->token },
                                   { (void *)t->link->peers->offer, t->link->peers->offer_size } };
    int ends[2];
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (pipe(ends) || writev(ends[1], input, 2) < 0 || close(ends[1]) ||
        posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO) ||
        posix_spawn(&child, words[0], &actions, NULL, words, (char *[]){ NULL }) || close(ends[0]))
        trial_fail(t, "cannot start the stranger");
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

/* libfabric's shm provider names them after their process. */
static glob_t files_of(pid_t process)
{
    char pattern[64];
    glob_t files = { 0 };
    snprintf(pattern, sizeof pattern, "/dev/shm/%d:*", process);
    glob(pattern, 0, NULL, &files);
    return files;
}

static void stop_stranger(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    glob_t files = files_of(child);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
}

/* Rank 0 awaits rank 1 on two flows while only the stranger sends. Then rank 1 sends as well. */
static double suffer_stranger(struct trial *t)
{
    pid_t child = t->rank == 1 ? start_stranger(t) : 0;
    int64_t end = skampi_now() + (int64_t)(((const struct args *)t->args)->seconds * 1e9);
    for (int flow = 0; flow < 2 && t->rank == 0; flow++)
        link_receive(t->link, &transfers[flow], 1, flow, texts[flow], sizeof texts[flow]);
    while (t->rank == 0 && !transfers[1].done && skampi_now() < end && !link_poll(t->link, false))
        usleep(1000);
    link_linger(t->link);
    for (int flow = 0; flow < 2; flow++) {
        if (t->rank == 1)
            link_send(t->link, &transfers[flow], 0, flow, "true", sizeof "true");
        link_wait(t->link, &transfers[flow]);
    }
    link_linger(t->link);
    if (child)
        stop_stranger(child);
    trial_note(t, "received", "%s %s", texts[0], texts[1]);
    return 0;
}

static const struct param params[] = { PARAM(struct args, layer, PARAM_LAYER, "under test"),
                                       PARAM(struct args, library, PARAM_STRING, "the stranger's"),
                                       PARAM(struct args, transport, PARAM_STRING, "likewise"),
                                       PARAM(struct args, seconds, PARAM_AMOUNT, "that it gets"),
                                       PARAM_END };

#define ONCE .min_ranks = 2, .once = true, .unsynchronised = true, .off_network = true

MEASUREMENT(Stranger_calls, .doc = "A stranger sends first.", ONCE, .params = params,
            .run = suffer_stranger);

static int count_silenced_connections(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++) {
        socklen_t instructions = 0;
        int listens = false;
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof listens });
        count += !getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, NULL, &instructions) && instructions &&
                 !listens;
    }
    return count;
}

static int count_segments_open_to_others(void)
{
    FILE *list = fopen("/proc/sysvipc/shm", "r");
    char line[512], mode[8], maker[16], own[16];
    int count = 0;
    snprintf(own, sizeof own, "%d", getpid());
    while (list && fgets(line, sizeof line, list))
        count += sscanf(line, "%*s %*s %7s %*s %15s", mode, maker) == 2 && !strcmp(maker, own) &&
                 strcmp(mode + strlen(mode) - 2, "00") != 0;
    if (list)
        fclose(list);
    return count;
}

static double look_around(struct trial *t)
{
    glob_t files = files_of(getpid());
    trial_metric(t, "files_in_dev_shm", (double)files.gl_pathc);
    globfree(&files);
    trial_metric(t, "silenced_connections", count_silenced_connections());
    trial_metric(t, "segments_open_to_others", count_segments_open_to_others());
    return 0;
}

MEASUREMENT(Exposure, .doc = "What rank 0 has open.", ONCE, .run = look_around,
            .params = (const struct param[]){ PARAM(struct args, layer, PARAM_LAYER, "under test"),
                                              PARAM_END });
