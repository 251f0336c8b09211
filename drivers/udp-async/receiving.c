#include "receiving.h"
#include <errno.h>
#include <netinet/udp.h>
#include <skampi/arithmetic.h>
#include <string.h>
#include <sys/mman.h>

enum { BUFFERS = 32, SHELF_BYTES = 4096, GROUP = 0, MAX_TRAIN = 64 << 10, FRONT = 64 };

static size_t mapped_size(const struct async *a)
{
    return SHELF_BYTES + BUFFERS * a->buffer_size;
}

static void shelve(struct async *a, unsigned short id)
{
    io_uring_buf_ring_add(a->shelf, a->buffers + id * a->buffer_size, a->buffer_size, id,
                          io_uring_buf_ring_mask(BUFFERS), 0);
    io_uring_buf_ring_advance(a->shelf, 1);
}

int receiving_start(struct async *a)
{
    a->layout.msg_controllen = CMSG_SPACE(sizeof(int));
    a->buffer_size = FRONT + MAX_TRAIN;
    void *memory =
        mmap(NULL, mapped_size(a), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return link_fail(a->link, "no memory for receiving: %s", strerror(errno));
    a->shelf = memory;
    a->buffers = (char *)memory + SHELF_BYTES;
    struct io_uring_buf_reg shelf = { .ring_addr = (uintptr_t)memory,
                                      .ring_entries = BUFFERS,
                                      .bgid = GROUP };
    int error = -io_uring_register_buf_ring(&a->ring, &shelf, 0);
    if (error) {
        link_fail(a->link, "io_uring takes no buffers: %s", strerror(error));
        return error == ENOMEM ? link_hint(a->link, "raise ulimit -l") : -1;
    }
    for (int id = 0; id < BUFFERS; id++)
        shelve(a, id);
    return 0;
}

void receiving_stop(struct async *a)
{
    if (!a->shelf)
        return;
    io_uring_unregister_buf_ring(&a->ring, GROUP);
    munmap(a->shelf, mapped_size(a));
}

void receiving_listen(struct async *a, int slot)
{
    struct io_uring_sqe *request = a->peers[slot].listening ? NULL : io_uring_get_sqe(&a->ring);
    if (!request)
        return;
    io_uring_prep_recvmsg_multishot(request, a->channels[slot].fd, &a->layout, 0);
    request->flags |= IOSQE_BUFFER_SELECT;
    request->buf_group = GROUP;
    request->user_data = (uint64_t)slot << 1 | 1;
    a->peers[slot].listening = true;
}

static int take_apart(struct async *a, struct udp_channel *c, void *buffer, int filled)
{
    struct io_uring_recvmsg_out *train = io_uring_recvmsg_validate(buffer, filled, &a->layout);
    if (!train || train->flags & MSG_TRUNC)
        return 0;
    const char *next = io_uring_recvmsg_payload(train, &a->layout);
    int left = (int)train->payloadlen, segment = left;
    struct cmsghdr *control = io_uring_recvmsg_cmsg_firsthdr(train, &a->layout);
    if (control && control->cmsg_level == SOL_UDP && control->cmsg_type == UDP_GRO)
        memcpy(&segment, CMSG_DATA(control), sizeof segment);
    struct udp_header header;
    for (int size; (size = smaller(left, segment)) >= (int)sizeof header; left -= size) {
        memcpy(&header, next, sizeof header);
        if (udp_take(c, &header, next + sizeof header, size - sizeof header))
            return -1;
        next += size;
    }
    return 0;
}

int receiving_complete(struct async *a, const struct io_uring_cqe *completion)
{
    struct udp_channel *c = &a->channels[completion->user_data >> 1];
    a->peers[c->slot].listening = completion->flags & IORING_CQE_F_MORE;
    if (completion->res < 0 && completion->res != -ENOBUFS)
        return udp_lose(c, -completion->res);
    if (!(completion->flags & IORING_CQE_F_BUFFER))
        return 0;
    unsigned short id = completion->flags >> IORING_CQE_BUFFER_SHIFT;
    int failed = take_apart(a, c, a->buffers + id * a->buffer_size, completion->res);
    shelve(a, id);
    return failed;
}
