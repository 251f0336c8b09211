#include "ring.h"
#include "receiving.h"
#include <errno.h>
#include <string.h>

enum { SUBMISSIONS = 256, COMPLETIONS = 2048, LAST_WAIT_S = 1 };

/* Completions are made when we ask for them; otherwise each would interrupt the rank. */
static int set_up(struct io_uring *ring, unsigned flags)
{
    struct io_uring_params params = { .flags = flags | IORING_SETUP_CQSIZE |
                                               IORING_SETUP_COOP_TASKRUN |
                                               IORING_SETUP_TASKRUN_FLAG,
                                      .cq_entries = COMPLETIONS };
    return io_uring_queue_init_params(SUBMISSIONS, ring, &params);
}

/* A kernel rejects a flag that it does not know before it looks for the socket. */
static bool reports_copies(struct io_uring *ring)
{
    struct msghdr nothing = { 0 };
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    io_uring_prep_sendmsg_zc(request, -1, &nothing, 0);
    request->ioprio |= IORING_SEND_ZC_REPORT_USAGE;
    bool known = false;
    for (bool more = io_uring_submit(ring) == 1; more;) {
        struct io_uring_cqe *completion;
        int error = io_uring_wait_cqe_timeout(ring, &completion,
                                              &(struct __kernel_timespec){ .tv_sec = LAST_WAIT_S });
        if (error == -EINTR)
            continue;
        if (error)
            return false;
        known |= completion->res == -EBADF;
        more = completion->flags & IORING_CQE_F_MORE;
        io_uring_cqe_seen(ring, completion);
    }
    return known;
}

int ring_open(struct async *a)
{
    static const char too_old[] = "this kernel's io_uring is older than that of Linux 6.0";
    int error = -set_up(&a->ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (error == EINVAL)
        error = -set_up(&a->ring, 0);
    if (error == ENOMEM) {
        link_fail(a->link, "cannot lock memory for an io_uring");
        return link_hint(a->link, "raise ulimit -l");
    }
    if (error == EINVAL)
        return link_lack(a->link, "%s", too_old);
    if (error)
        return link_lack(a->link, "this kernel lacks or forbids io_uring: %s", strerror(error));
    a->has_ring = true;
    struct io_uring_probe *probe = io_uring_get_probe_ring(&a->ring);
    /* Receives that repeat themselves cannot be asked for, but came with this. */
    bool will_do = probe && io_uring_opcode_supported(probe, IORING_OP_SEND_ZC);
    a->zerocopy &= will_do && io_uring_opcode_supported(probe, IORING_OP_SENDMSG_ZC);
    io_uring_free_probe(probe);
    a->reports_copies = a->zerocopy && reports_copies(&a->ring);
    return will_do ? 0 : link_lack(a->link, "%s", too_old);
}

/* The kernel may still be reading datagrams, which are freed with the link. */
static void await_trains(struct async *a)
{
    struct io_uring_cqe *completion;
    struct __kernel_timespec limit = { .tv_sec = LAST_WAIT_S };
    while (a->trains_out && io_uring_wait_cqe_timeout(&a->ring, &completion, &limit) == 0) {
        a->trains_out -= !is_receive(completion) && !(completion->flags & IORING_CQE_F_MORE);
        io_uring_cqe_seen(&a->ring, completion);
    }
}

void ring_close(struct async *a)
{
    if (!a->has_ring)
        return;
    io_uring_register_sync_cancel(
        &a->ring, &(struct io_uring_sync_cancel_reg){ .flags = IORING_ASYNC_CANCEL_ANY,
                                                      .timeout.tv_sec = LAST_WAIT_S });
    await_trains(a);
    receiving_stop(a);
    io_uring_queue_exit(&a->ring);
}

int ring_submit(struct async *a, bool sleeps)
{
    struct io_uring_cqe *first;
    struct __kernel_timespec nap = { .tv_nsec = UDP_NAP_MS * 1000000LL };
    a->link->counts[ASYNC_SUBMISSIONS] += io_uring_sq_ready(&a->ring) > 0;
    int error = -(sleeps ? io_uring_submit_and_wait_timeout(&a->ring, &first, 1, &nap, NULL)
                         : io_uring_submit(&a->ring));
    if (error <= 0 || error == ETIME || error == EINTR || error == EAGAIN || error == EBUSY)
        return 0;
    return link_fail(a->link, "io_uring takes no more requests: %s", strerror(error));
}
