#include "engine/link/listeners.h"
#include "base/memory.h"
#include "base/table.h"
#include "engine/world/agree.h"
#include <errno.h>
#include <linux/filter.h>
#include <poll.h>
#include <skampi/driver.h>
#include <stdlib.h>
#include <string.h>

static bool has_port(const struct sockets *listeners, const struct tcp_socket *socket)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->items[i].own.port == socket->own.port)
            return true;
    return false;
}

struct sockets listeners_since(struct sockets before)
{
    struct sockets all = sockets_find(), new = { .items = all.items };
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].listens && !has_port(&before, &all.items[i]))
            new.items[new.count++] = all.items[i];
    free(before.items);
    return new;
}

struct sockets listeners_now(void)
{
    return listeners_since((struct sockets){ 0 });
}

static void drop_all_input(struct link *link, int fd)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = { 1, &drop };
    if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter))
        link_lack(link, "cannot shut its library's port to strangers: %s", strerror(errno));
}

/* Callers that wait in the kernel have no socket yet by which they could be judged. */
static void let_library_accept(struct link *link, int listener)
{
    int64_t limit = skampi_now() + link->timeout_ms * MILLISECOND;
    struct pollfd waiting = { .fd = listener, .events = POLLIN };
    while (poll(&waiting, 1, 0) > 0 && skampi_now() < limit && link_poll(link, false) == 0)
        clock_sleep(MILLISECOND);
}

/* Closing it would be an error to the library, and so would a keepalive that gets no answer. */
static void silence(struct link *link, int fd)
{
    char unread[4096];
    drop_all_input(link, fd);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 0 }, sizeof(int));
    while (recv(fd, unread, sizeof unread, MSG_DONTWAIT) > 0)
        continue;
}

static uint64_t hash_of_connection(struct tcp_address from, struct tcp_address to)
{
    const struct tcp_address both[] = { from, to };
    return hash_bytes(0, both, sizeof both);
}

static int compare_hashes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

/* Collective. Returns the hashes of all ranks' connections, sorted. */
static uint64_t *connections_of_job(struct link *link, const struct sockets *own, size_t *count)
{
    int64_t most = (int64_t)own->count;
    agree_on_max(link->comm, &most, 1);
    *count = most * link->size;
    uint64_t *all = allocate(*count, sizeof *all), *mine = all + most * link->rank;
    for (size_t i = 0; i < own->count; i++)
        mine[i] = hash_of_connection(own->items[i].own, own->items[i].peer);
    COLLECTIVELY(Allgather, Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, all, (int)most, MPI_UINT64_T,
                 link->comm);
    qsort(all, *count, sizeof *all, compare_hashes);
    return all;
}

/* A connection is a peer's if some rank holds its other end. */
void listeners_shut(struct link *link, const struct sockets *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        drop_all_input(link, listeners->items[i].fd);
        let_library_accept(link, listeners->items[i].fd);
    }
    struct sockets own = listeners->count ? sockets_find() : (struct sockets){ 0 };
    size_t count;
    uint64_t *known = connections_of_job(link, &own, &count);
    for (const struct tcp_socket *s = own.items; s < own.items + own.count; s++) {
        uint64_t other_end = hash_of_connection(s->peer, s->own);
        if (s->peer.port && has_port(listeners, s) &&
            !bsearch(&other_end, known, count, sizeof *known, compare_hashes))
            silence(link, s->fd);
    }
    free(known);
    free(own.items);
}
