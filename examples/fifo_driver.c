/* A layer as a plug-in: a pipe for each direction, between ranks of one host. It only moves bytes;
 * the engine makes messages and flows of them.
 *     mpicc -shared -fPIC -D_GNU_SOURCE $(pkg-config --cflags skampi) fifo_driver.c -o fifo.so
 *     mpirun -n 2 skampi --plugin fifo.so -i layers -D extra=fifo */
#include <errno.h>
#include <fcntl.h>
#include <skampi/driver.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct wire {
    int own[2], out; /* a pipe that this rank reads; the peer's, for writing */
};

static int fifo_open(struct link *link)
{
    struct wire *wires = link->state = link_alloc(link, link->peer_count, sizeof *wires);
    for (int slot = 0; slot < link->peer_count; slot++) {
        if (!link->peers[slot].same_host)
            return link_lack(link, "a pipe cannot leave its host");
        if (pipe2(wires[slot].own, O_NONBLOCK))
            return link_fail(link, "cannot make a pipe: %s", strerror(errno));
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), wires[slot].own[1]);
        link_offer(link, slot, path, strlen(path) + 1);
    }
    return 0;
}

static int fifo_connect(struct link *link)
{
    struct wire *wires = link->state;
    for (int slot = 0; slot < link->peer_count; slot++) {
        wires[slot].out = open(link->peers[slot].offer, O_RDWR | O_NONBLOCK);
        if (wires[slot].out < 0)
            return link_fail(link, "cannot open a peer's pipe: %s", strerror(errno));
    }
    return 0;
}

static void fifo_close(struct link *link)
{
    for (struct wire *w = link->state; w < (struct wire *)link->state + link->peer_count; w++)
        for (int i = 0, fds[] = { w->own[0], w->own[1], w->out }; i < 3; i++)
            if (fds[i] > 0)
                close(fds[i]);
}

static ssize_t outcome(struct link *link, int slot, ssize_t moved)
{
    return moved >= 0 ? moved : errno == EAGAIN ? 0 : link_lose(link, slot, "%s", strerror(errno));
}

static ssize_t fifo_write(struct link *link, int slot, const struct iovec *parts, int count)
{
    return outcome(link, slot, writev(((struct wire *)link->state)[slot].out, parts, count));
}

static ssize_t fifo_read(struct link *link, int slot, const struct iovec *parts, int count,
                         bool may_block)
{
    (void)may_block;
    return outcome(link, slot, readv(((struct wire *)link->state)[slot].own[0], parts, count));
}

DRIVER(fifo, .doc = "A pipe, opened by its name.", .open = fifo_open, .connect = fifo_connect,
       .close = fifo_close, .write = fifo_write, .read = fifo_read, .read_ahead = 4096);
