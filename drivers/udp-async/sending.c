#include "sending.h"
#include "ring.h"
#include <errno.h>
#include <netinet/udp.h>
#include <string.h>

enum {
    MAX_SEGMENTS = 64,
    MAX_PAGES = 17, /* a packet that is not copied may consist of so many pieces */
    LEAST_PAGE = 4096,
};

struct train {
    struct train *next;
    struct udp_channel *channel;
    bool zerocopy;
    int count, pages;
    size_t size;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint16_t))];
    struct udp_datagram *datagrams[MAX_SEGMENTS];
    struct iovec parts[2 * MAX_SEGMENTS];
};

static int pages_of(struct udp_datagram *d)
{
    struct iovec parts[2];
    size_t pages = 0;
    for (int i = udp_parts(d, parts); i-- > 0;)
        pages +=
            ((uintptr_t)parts[i].iov_base % LEAST_PAGE + parts[i].iov_len - 1) / LEAST_PAGE + 1;
    return (int)pages;
}

/* All but the last are of one size. */
static bool may_join(const struct train *t, struct udp_datagram *d)
{
    size_t segment = udp_size(t->datagrams[0]);
    return t->count < MAX_SEGMENTS && t->size == t->count * segment && udp_size(d) <= segment &&
           t->size + udp_size(d) <= UDP_LARGEST &&
           (!t->zerocopy || t->pages + pages_of(d) <= MAX_PAGES);
}

static void join(struct train *t, struct udp_datagram *d)
{
    udp_pop(t->channel);
    t->datagrams[t->count++] = d;
    t->size += udp_size(d);
    t->pages += pages_of(d);
    t->message.msg_iovlen += udp_parts(d, t->parts + t->message.msg_iovlen);
}

static void ask_for_segmentation(struct train *t)
{
    t->message.msg_control = t->control;
    t->message.msg_controllen = sizeof t->control;
    struct cmsghdr *control = (struct cmsghdr *)t->control;
    control->cmsg_len = CMSG_LEN(sizeof(uint16_t));
    control->cmsg_level = SOL_UDP;
    control->cmsg_type = UDP_SEGMENT;
    memcpy(CMSG_DATA(control), &(uint16_t){ udp_size(t->datagrams[0]) }, sizeof(uint16_t));
}

static struct train *assemble(struct async *a, struct udp_channel *c, struct udp_datagram *d)
{
    struct train *t = a->spare_trains ? a->spare_trains : link_alloc(a->link, 1, sizeof *t);
    a->spare_trains = t->next;
    t->channel = c;
    t->zerocopy = a->zerocopy && d->payload_size > c->copy_limit && pages_of(d) <= MAX_PAGES;
    t->size = t->count = t->pages = 0;
    t->message = (struct msghdr){ .msg_iov = t->parts };
    do
        join(t, d);
    while (a->gso && (d = udp_peek(c)) && may_join(t, d));
    if (t->count > 1)
        ask_for_segmentation(t);
    return t;
}

int sending_load(struct async *a, struct udp_channel *c)
{
    struct udp_datagram *d;
    struct io_uring_sqe *request;
    while ((d = udp_peek(c)) && (request = io_uring_get_sqe(&a->ring))) {
        struct train *t = assemble(a, c, d);
        if (t->zerocopy)
            io_uring_prep_sendmsg_zc(request, c->fd, &t->message, 0);
        else
            io_uring_prep_sendmsg(request, c->fd, &t->message, 0);
        if (t->zerocopy && a->reports_copies)
            request->ioprio |= IORING_SEND_ZC_REPORT_USAGE;
        io_uring_sqe_set_data(request, t);
        a->trains_out++;
        a->link->counts[ASYNC_SENDS]++;
        a->link->counts[ASYNC_ZEROCOPY_SENDS] += t->zerocopy;
        if ((!a->batches || !io_uring_sq_space_left(&a->ring)) && ring_submit(a, false))
            return -1;
    }
    return 0;
}

static int judge(struct async *a, const struct train *t, int error)
{
    if (error <= 0 || error == ENOBUFS) /* dropped on this host, and repaired like any loss */
        return 0;
    if (t->zerocopy && error == ENOMEM) {
        link_fail(a->link, "cannot lock the memory of a zero-copy send");
        return link_hint(a->link, "raise ulimit -l, or give the option zerocopy=off");
    }
    if (t->count > 1 && (error == EIO || error == EINVAL)) {
        link_fail(a->link, "the interface refuses segmentation offload: %s", strerror(error));
        return link_hint(a->link, "give the option gso=off");
    }
    return udp_lose(t->channel, error);
}

/* A zero-copy send completes twice: when it is under way, and when its memory is ours again. */
int sending_complete(struct async *a, const struct io_uring_cqe *completion)
{
    struct train *t = io_uring_cqe_get_data(completion);
    bool is_notice = completion->flags & IORING_CQE_F_NOTIF;
    bool is_last = !(completion->flags & IORING_CQE_F_MORE);
    a->trains_out -= is_last;
    if (!is_notice && judge(a, t, -completion->res))
        return -1;
    if (is_notice && a->reports_copies) {
        a->link->counts[ASYNC_REPORTS]++;
        a->link->counts[ASYNC_COPIED] += (completion->res & IORING_NOTIF_USAGE_ZC_COPIED) != 0;
    }
    if (!is_last)
        return 0;
    for (int i = 0; i < t->count; i++)
        udp_release(t->channel, t->datagrams[i]);
    t->next = a->spare_trains;
    a->spare_trains = t;
    return 0;
}
