/* The higher rank of each pair calls, and shows the link's token. The listener admits nobody else,
 * and closes once its peers are in. */
#include "stream.h"
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <skampi/settings.h>
#include <string.h>

enum { SPARE_CALLERS = 16 };

struct greeting {
    uint8_t token[LINK_TOKEN_BYTES];
    int32_t rank;
};

static int64_t now_ms(void)
{
    return skampi_now() / 1000000;
}

static int refuse(struct link *link, const char *what)
{
    bool too_many = errno == EMFILE;
    link_fail(link, "cannot %s: %s", what, strerror(errno));
    return too_many ? link_hint(link, "each peer takes a socket; raise ulimit -n") : -1;
}

static int bound_socket(struct link *link)
{
    const struct stream *s = link->state;
    int fd = s->calls->socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0)
        return refuse(link, "make a socket");
    s->calls->setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (s->calls->fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
        s->calls->bind(fd, (const struct sockaddr *)&s->address, sizeof s->address) == 0)
        return fd;
    refuse(link, "bind a socket");
    s->calls->close(fd);
    return -1;
}

int stream_open(struct link *link, const struct socket_calls *calls, struct in_addr address)
{
    struct stream *s = link->state;
    *s = (struct stream){ .calls = calls,
                          .address = { .sin_family = AF_INET, .sin_addr = address },
                          .blocks = link_number(link, "wait"),
                          .listener = -1,
                          .wires = link_alloc(link, link->peer_count, sizeof *s->wires) };
    for (int slot = 0; slot < link->peer_count; slot++)
        s->wires[slot].fd = -1;
    if (link->peer_count == 0 || link->peers[link->peer_count - 1].rank < link->rank)
        return 0;
    struct sockaddr_in chosen;
    s->listener = bound_socket(link);
    if (s->listener < 0)
        return -1;
    if (calls->listen(s->listener, link->peer_count + SPARE_CALLERS) ||
        calls->getsockname(s->listener, (struct sockaddr *)&chosen, &(socklen_t){ sizeof chosen }))
        return refuse(link, "listen");
    for (int slot = 0; slot < link->peer_count; slot++)
        link_offer(link, slot, &chosen, sizeof chosen);
    return 0;
}

/* Returns 0, or the errno. */
static int await_connection(const struct link *link, int fd)
{
    const struct stream *s = link->state;
    struct pollfd wire = { .fd = fd, .events = POLLOUT };
    int cause = ETIMEDOUT;
    for (int64_t end = now_ms() + link->timeout_ms; !wire.revents && now_ms() < end;)
        s->calls->poll(&wire, 1, LINK_NAP_MS);
    if (wire.revents)
        s->calls->getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
    return cause;
}

static int call(struct link *link, int slot)
{
    struct stream *s = link->state;
    const struct sockaddr_in *address = link->peers[slot].offer;
    int fd = s->wires[slot].fd = bound_socket(link), cause = 0;
    if (fd < 0)
        return -1;
    if (s->calls->connect(fd, (const struct sockaddr *)address, sizeof *address))
        cause = errno == EINPROGRESS ? await_connection(link, fd) : errno;
    struct greeting greeting = { .rank = link->rank };
    memcpy(greeting.token, link->token, sizeof greeting.token);
    if (!cause && s->calls->send(fd, &greeting, sizeof greeting, MSG_NOSIGNAL) != sizeof greeting)
        cause = errno;
    if (!cause)
        return 0;
    link_fail(link, "cannot connect to rank %d at %s: %s", link->peers[slot].rank,
              inet_ntoa(address->sin_addr), strerror(cause));
    return link_hint(link, "%s", s->calls->connect_hint);
}

/* Callers that have not said who they are yet. A silent stranger holds up nobody. */
struct lobby {
    struct pollfd *fds; /* the listener, then the callers */
    struct caller {
        struct greeting greeting;
        size_t heard;
    } * callers;
    int count, capacity;
};

static void leave_lobby(struct lobby *lobby, int place)
{
    int behind = --lobby->count - place;
    memmove(&lobby->fds[place], &lobby->fds[place + 1], behind * sizeof *lobby->fds);
    memmove(&lobby->callers[place], &lobby->callers[place + 1], behind * sizeof *lobby->callers);
}

static int slot_of_caller(const struct link *link, const struct greeting *greeting)
{
    const struct stream *s = link->state;
    for (int slot = 0; slot < link->peer_count; slot++)
        if (link->peers[slot].rank == greeting->rank && s->wires[slot].fd < 0)
            return memcmp(greeting->token, link->token, sizeof link->token) == 0 ? slot : -1;
    return -1;
}

static void hear(struct link *link, struct lobby *lobby, int place)
{
    struct stream *s = link->state;
    struct caller *caller = &lobby->callers[place];
    int fd = lobby->fds[place].fd;
    ssize_t got = s->calls->recv(fd, (char *)&caller->greeting + caller->heard,
                                 sizeof caller->greeting - caller->heard, MSG_DONTWAIT);
    caller->heard += got > 0 ? got : 0;
    if (caller->heard < sizeof caller->greeting && (got > 0 || (got < 0 && errno == EAGAIN)))
        return;
    int slot = got > 0 ? slot_of_caller(link, &caller->greeting) : -1;
    if (slot >= 0)
        s->wires[slot].fd = fd;
    else
        s->calls->close(fd);
    leave_lobby(lobby, place);
}

static int let_in(struct link *link, struct lobby *lobby)
{
    struct stream *s = link->state;
    int fd = s->calls->accept(s->listener, NULL, NULL);
    if (fd < 0)
        return errno == EMFILE ? refuse(link, "accept a connection") : 0;
    if (lobby->count == lobby->capacity) {
        s->calls->close(lobby->fds[1].fd);
        leave_lobby(lobby, 1);
    }
    lobby->callers[lobby->count] = (struct caller){ 0 };
    lobby->fds[lobby->count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
    return 0;
}

static int first_missing(const struct link *link)
{
    for (int slot = 0; slot < link->peer_count; slot++)
        if (((const struct stream *)link->state)->wires[slot].fd < 0)
            return slot;
    return -1;
}

static int answer_all(struct link *link)
{
    struct stream *s = link->state;
    struct lobby lobby = { .count = 1, .capacity = 1 + link->peer_count + SPARE_CALLERS };
    lobby.fds = link_alloc(link, lobby.capacity, sizeof *lobby.fds);
    lobby.callers = link_alloc(link, lobby.capacity, sizeof *lobby.callers);
    lobby.fds[0] = (struct pollfd){ .fd = s->listener, .events = POLLIN };
    int status = 0;
    for (int64_t end = now_ms() + link->timeout_ms; status == 0 && first_missing(link) >= 0;) {
        s->calls->poll(lobby.fds, lobby.count, LINK_NAP_MS);
        for (int place = lobby.count - 1; place > 0; place--)
            if (lobby.fds[place].revents)
                hear(link, &lobby, place);
        if (lobby.fds[0].revents)
            status = let_in(link, &lobby);
        if (now_ms() > end && first_missing(link) >= 0)
            status = link_lose(link, first_missing(link), "it never connected");
    }
    while (lobby.count > 1)
        s->calls->close(lobby.fds[--lobby.count].fd);
    return status;
}

int stream_connect(struct link *link)
{
    struct stream *s = link->state;
    for (int slot = 0; slot < link->peer_count && link->peers[slot].rank < link->rank; slot++)
        if (call(link, slot))
            return -1;
    if (answer_all(link))
        return -1;
    if (s->listener >= 0)
        s->calls->close(s->listener);
    s->listener = -1;
    struct timeval nap = { .tv_usec = 1000L * LINK_NAP_MS };
    for (int slot = 0; slot < link->peer_count; slot++) {
        int fd = s->wires[slot].fd;
        bool sleeps = s->calls->has_receive_timeout &&
                      s->calls->setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &nap, sizeof nap) == 0;
        s->calls->fcntl(fd, F_SETFL, sleeps ? 0 : O_NONBLOCK);
    }
    return 0;
}

void stream_close(struct link *link)
{
    struct stream *s = link->state;
    if (!s->calls)
        return;
    if (s->listener >= 0)
        s->calls->close(s->listener);
    for (int slot = 0; slot < link->peer_count; slot++)
        if (s->wires[slot].fd >= 0)
            s->calls->close(s->wires[slot].fd);
}
