#include "stream.h"
#include <errno.h>
#include <string.h>

static ssize_t outcome(struct link *link, int slot, ssize_t moved)
{
    if (moved >= 0)
        return moved;
    return errno == EAGAIN || errno == EINTR ? 0 : link_lose(link, slot, "%s", strerror(errno));
}

ssize_t stream_write(struct link *link, int slot, const struct iovec *parts, int count)
{
    const struct stream *s = link->state;
    struct msghdr message = { .msg_iov = (struct iovec *)parts, .msg_iovlen = count };
    int fd = s->wires[slot].fd, flags = MSG_DONTWAIT | MSG_NOSIGNAL;
    return outcome(link, slot,
                   count == 1 ? s->calls->send(fd, parts->iov_base, parts->iov_len, flags)
                              : s->calls->sendmsg(fd, &message, flags));
}

ssize_t stream_read(struct link *link, int slot, const struct iovec *parts, int count,
                    bool may_block)
{
    const struct stream *s = link->state;
    struct msghdr message = { .msg_iov = (struct iovec *)parts, .msg_iovlen = count };
    int fd = s->wires[slot].fd, flags = MSG_DONTWAIT;
    if (may_block && s->blocks && s->calls->has_receive_timeout)
        flags = 0;
    else if (may_block && s->blocks)
        s->calls->poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, LINK_NAP_MS);
    ssize_t got = count == 1 ? s->calls->recv(fd, parts->iov_base, parts->iov_len, flags)
                             : s->calls->recvmsg(fd, &message, flags);
    return got == 0 ? link_lose(link, slot, "it closed the connection") : outcome(link, slot, got);
}

int stream_doze(struct link *link)
{
    struct stream *s = link->state;
    for (int slot = 0; s->blocks && slot < link->peer_count; slot++)
        s->wires[slot].events = link->peers[slot].awaits;
    if (s->blocks)
        s->calls->poll(s->wires, link->peer_count, LINK_NAP_MS);
    return 0;
}
