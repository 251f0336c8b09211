/* Troubles for a rank's own UDP sockets on loopback. Each variable switches on one:
 * UDP_CHAOS    a seed: of the datagrams of `udp`, a fifth each are lost, doubled and delayed
 * UDP_STRANGER each socket gets datagrams that lack nothing but the token
 * UDP_NAPS     the rank is away for 20 ms out of every 30
 * UDP_NO_URING the kernel forbids io_uring */
#include "../../drivers/udp/channel.h"
#include "fault.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum { MAX_FDS = 1024, DELAYED = 8 };

static bool chaotic[MAX_FDS];
static unsigned short seed[3];
static struct delayed {
    int fd;
    size_t size;
    char data[UDP_LARGEST];
} delayed[DELAYED];

static ssize_t really_send(int fd, const void *data, size_t size, int flags)
{
    return syscall(SYS_sendto, fd, data, size, flags, NULL, 0);
}

static void forge_first_message(int fd, const struct sockaddr *to, socklen_t size)
{
    struct udp_header forged = { .number = UDP_FIRST_NUMBER, .acknowledged = UDP_FIRST_NUMBER };
    if (sendto(fd, &forged, sizeof forged, 0, to, size) > 0 && sendto(fd, "", 0, 0, to, size) == 0)
        fputs("a stranger has called\n", stderr);
}

static void nap(int signal)
{
    int error = errno;
    (void)signal;
    nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
    errno = error;
}

int connect(int fd, __CONST_SOCKADDR_ARG peer, socklen_t size)
{
    struct sockaddr_in own = { 0 };
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type });
    getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own });
    bool is_ours = type == SOCK_DGRAM && own.sin_family == AF_INET && fd < MAX_FDS &&
                   own.sin_addr.s_addr == htonl(INADDR_LOOPBACK);
    if (is_ours && getenv("UDP_STRANGER")) { /* from another port, and from the peer's own */
        int stranger = socket(AF_INET, SOCK_DGRAM, 0);
        forge_first_message(stranger, (struct sockaddr *)&own, sizeof own);
        close(stranger);
        forge_first_message(fd, peer.__sockaddr__, size);
    }
    if (is_ours && getenv("UDP_NAPS")) {
        struct timeval period = { .tv_usec = 30000 + 1000 * launch_rank() };
        sigaction(SIGALRM, &(struct sigaction){ .sa_handler = nap, .sa_flags = SA_RESTART }, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
    }
    if (is_ours && getenv("UDP_CHAOS")) {
        chaotic[fd] = true;
        seed[1] = (unsigned short)setting("UDP_CHAOS", 0);
        seed[2] = (unsigned short)launch_rank();
    }
    return (int)syscall(SYS_connect, fd, peer.__sockaddr__, size);
}

int close(int fd)
{
    if (fd >= 0 && fd < MAX_FDS)
        chaotic[fd] = false;
    for (struct delayed *d = delayed; d < delayed + DELAYED; d++)
        if (d->fd == fd)
            d->size = 0;
    return (int)syscall(SYS_close, fd);
}

/* A delayed datagram waits until another takes its place. */
ssize_t send(int fd, const void *data, size_t size, int flags)
{
    enum { LOST, DOUBLED, LATE, FATES = 5 };
    if (fd < 0 || fd >= MAX_FDS || !chaotic[fd])
        return really_send(fd, data, size, flags);
    long fate = nrand48(seed) % FATES;
    if (fate == LATE) {
        struct delayed *d = &delayed[nrand48(seed) % DELAYED];
        if (d->size)
            really_send(d->fd, d->data, d->size, flags);
        d->fd = fd;
        d->size = size;
        memcpy(d->data, data, size);
    }
    for (int copies = fate == DOUBLED ? 2 : fate > LATE; copies > 0; copies--)
        really_send(fd, data, size, flags);
    return (ssize_t)size;
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    static char joined[UDP_LARGEST];
    if (fd < 0 || fd >= MAX_FDS || !chaotic[fd])
        return syscall(SYS_sendmsg, fd, message, flags);
    char *end = joined;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        end = mempcpy(end, message->msg_iov[i].iov_base, message->msg_iov[i].iov_len);
    return send(fd, joined, end - joined, flags);
}

/* As container runtimes do. */
__attribute__((constructor)) static void forbid_io_uring(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = { sizeof rules / sizeof *rules, rules };
    if (getenv("UDP_NO_URING") && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}
