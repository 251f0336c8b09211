/* Messages over one UD queue pair. They are cut to the MTU and copied at both ends. A window for
 * each peer keeps the receive queue from overflowing; after a gap the sender goes back to it. When
 * acknowledgements stay away it asks, so that only what was really lost makes it send again. */
#include "adapter.h"
#include <errno.h>
#include <skampi/settings.h>
#include <string.h>

enum {
    ROUTE_HEADER = 40, /* the adapter puts it before every datagram */
    SPARE_RECEIVES = 8,
    LEAST_WINDOW = 4,
    POLLS_PER_LOOK = 64,
    FIRST_PATIENCE_NS = 2000000,
    LONGEST_PATIENCE_NS = 128000000,
};

enum kind { DATA, ACK, GAP, QUESTION };
enum request { RECEIVE, SEND, RESEND, REQUESTS };

struct header {
    uint64_t size;     /* of the whole message */
    uint32_t sequence; /* of this datagram; in a question, of the next */
    uint32_t expected; /* from the peer */
    uint32_t slot;     /* the sender's, at the receiver */
    uint16_t flow, kind;
};

struct offer {
    struct port_address port;
    uint32_t queue, slot, window;
};

struct peer {
    struct ibv_ah *route;
    const struct offer *offer;
    size_t payload; /* of a full datagram */
    unsigned window;

    struct transfer_queue sends;
    char *cells;                  /* the datagrams from `acked` to `made` */
    uint64_t acked, posted, made; /* `posted` falls back after a gap */
    int64_t ask_at, patience;     /* 0 while acknowledgements come */

    struct transfer *incoming;
    uint32_t expected, told;
    bool gap_is_known, owes_gap, owes_ack, owes_question, busy;
};

/* adapter->protocol */
struct datagrams {
    struct ibv_qp *queue;
    uint32_t key;
    struct peer *peers;
    int *busy, busy_count; /* slots that may have something to post */
    size_t cell_size;
    char *inbox;
    struct header *remarks; /* one for each place in the send queue */
    unsigned depth, signal_interval, unsignalled, outstanding, polls;
    unsigned resends; /* under way; they read cells that an acknowledgement may already free */
    uint64_t posts;
};

static struct datagrams *datagrams_of(const struct link *link)
{
    return ((struct adapter *)link->state)->protocol;
}

static int offer_cell(struct link *link, uint64_t place)
{
    const struct datagrams *d = datagrams_of(link);
    return queue_receive(link, d->queue, place * REQUESTS + RECEIVE,
                         own_buffer(link->state, d->inbox + place * d->cell_size, d->cell_size));
}

static int open_datagrams(struct link *link)
{
    struct adapter *a = link->state;
    struct datagrams *d = a->protocol = link_alloc(link, 1, sizeof *d);
    size_t peers = link->peer_count, most = lesser(a->limits.max_qp_wr, a->limits.max_cqe / 2);
    d->peers = link_alloc(link, peers, sizeof *d->peers);
    d->busy = link_alloc(link, peers, sizeof *d->busy);
    d->cell_size = mtu_bytes(a->address.mtu) + CACHE_LINE;
    d->key = (link->token[0] << 16 | link->token[1] << 8 | link->token[2]) + 1;
    size_t receives = lesser(peers * (queue_depth_wanted(link) + SPARE_RECEIVES), most);
    size_t window = receives / peers > SPARE_RECEIVES + LEAST_WINDOW
                        ? receives / peers - SPARE_RECEIVES
                        : LEAST_WINDOW;
    d->depth = lesser(peers * window, most);
    d->signal_interval = queue_signal_interval(link, d->depth);
    size_t cells_size = (receives + peers * window) * d->cell_size;
    if (queue_make_completions(link, receives + d->depth) ||
        adapter_make_buffers(link, cells_size + d->depth * sizeof *d->remarks))
        return -1;
    d->inbox = a->buffers;
    d->remarks = (struct header *)(a->buffers + cells_size);
    d->queue = queue_create(link, d->depth, receives, true);
    if (!d->queue || queue_start_datagrams(link, d->queue, d->key))
        return -1;
    for (size_t place = 0; place < receives; place++)
        if (offer_cell(link, place))
            return -1;
    for (int slot = 0; slot < link->peer_count; slot++) {
        d->peers[slot].window = window;
        d->peers[slot].cells = d->inbox + (receives + slot * window) * d->cell_size;
        struct offer offer = { a->address, d->queue->qp_num, slot, window };
        link_offer(link, slot, &offer, sizeof offer);
    }
    return 0;
}

static int connect_datagrams(struct link *link)
{
    const struct adapter *a = link->state;
    for (int slot = 0; slot < link->peer_count; slot++) {
        struct peer *p = &datagrams_of(link)->peers[slot];
        struct ibv_ah_attr route;
        p->offer = link->peers[slot].offer;
        p->window = lesser(p->window, p->offer->window);
        p->payload = mtu_bytes(lesser(a->address.mtu, p->offer->port.mtu)) - sizeof(struct header);
        if (queue_route(link, slot, &p->offer->port, &route))
            return -1;
        p->route = ibv_create_ah(a->domain, &route);
        if (!p->route)
            return adapter_refused(link, "find a route to a peer", errno);
    }
    return 0;
}

static void close_datagrams(struct link *link)
{
    struct datagrams *d = datagrams_of(link);
    if (d->queue)
        ibv_destroy_qp(d->queue);
    for (int slot = 0; slot < link->peer_count; slot++)
        if (d->peers[slot].route)
            ibv_destroy_ah(d->peers[slot].route);
}

static void mark_busy(struct datagrams *d, struct peer *p)
{
    if (!p->busy)
        d->busy[d->busy_count++] = (int)(p - d->peers);
    p->busy = true;
}

/* A completion's id says how many places of the send queue it frees. */
static int post(struct link *link, struct peer *p, const struct header *header, size_t size,
                enum request kind)
{
    struct datagrams *d = datagrams_of(link);
    bool signalled = ++d->unsignalled == d->signal_interval || kind == RESEND;
    struct ibv_send_wr request = { .wr_id = (uint64_t)d->unsignalled * REQUESTS + kind,
                                   .opcode = IBV_WR_SEND,
                                   .send_flags = signalled ? IBV_SEND_SIGNALED : 0,
                                   .wr.ud = { p->route, p->offer->queue, d->key } };
    d->unsignalled = signalled ? 0 : d->unsignalled;
    d->resends += kind == RESEND;
    link->counts[COUNT_RESENT] += kind == RESEND;
    d->outstanding++;
    d->posts++;
    return queue_send(link, d->queue, &request,
                      own_buffer(link->state, header, sizeof *header + size), true);
}

static struct header make_header(struct peer *p, enum kind kind)
{
    p->told = p->expected;
    return (struct header){
        .sequence = p->made, .expected = p->expected, .slot = p->offer->slot, .kind = kind
    };
}

static int post_remark(struct link *link, struct peer *p, enum kind kind)
{
    struct datagrams *d = datagrams_of(link);
    struct header *remark = &d->remarks[d->posts % d->depth];
    *remark = make_header(p, kind);
    return post(link, p, remark, 0, SEND);
}

/* A cell keeps its datagram's length behind the room for it. */
static struct header *cell_of(const struct datagrams *d, const struct peer *p, uint64_t sequence,
                              size_t **length)
{
    char *cell = p->cells + sequence % p->window * d->cell_size;
    *length = (size_t *)(cell + d->cell_size) - 1;
    return (struct header *)cell;
}

static void make_datagram(const struct datagrams *d, struct peer *p)
{
    struct transfer *send = p->sends.first;
    size_t *length;
    struct header *header = cell_of(d, p, p->made, &length);
    *header = make_header(p, DATA);
    header->size = send->size;
    header->flow = send->flow;
    *length = lesser(send->size - send->moved, p->payload);
    if (*length)
        memcpy(header + 1, (char *)send->data + send->moved, *length);
    send->moved += *length;
    if (send->moved == send->size)
        transfer_take(&p->sends, NULL)->done = true;
    p->made++;
}

static int post_data(struct link *link, struct peer *p, enum request kind)
{
    size_t *length;
    const struct header *header = cell_of(datagrams_of(link), p, p->posted++, &length);
    return post(link, p, header, *length, kind);
}

/* Returns 1 if the peer must wait for the send queue, 0 if it has no more to post, or -1. */
static int serve(struct link *link, struct peer *p)
{
    struct datagrams *d = datagrams_of(link);
    for (int status = 0; status == 0;) {
        bool has_data = p->sends.first && p->made - p->acked < p->window;
        bool owes_ack = p->owes_ack || p->expected - p->told >= p->window / 2;
        if (!has_data && !owes_ack && !p->owes_gap && !p->owes_question && p->posted == p->made)
            return 0;
        if (d->outstanding == d->depth)
            return 1;
        if (p->owes_gap || (owes_ack && (!has_data || d->resends))) {
            status = post_remark(link, p, p->owes_gap ? GAP : ACK);
            p->owes_gap = p->owes_ack = false;
        } else if (p->posted < p->made) {
            status = post_data(link, p, RESEND);
        } else if (p->owes_question) {
            p->owes_question = false;
            status = post_remark(link, p, QUESTION);
        } else if (d->resends) {
            return 1;
        } else {
            p->owes_ack = false;
            make_datagram(d, p);
            status = post_data(link, p, SEND);
        }
    }
    return -1;
}

static int post_message(struct link *link, struct transfer *send)
{
    struct peer *p = &datagrams_of(link)->peers[send->slot];
    transfer_push(&p->sends, send);
    int status = serve(link, p);
    if (status > 0)
        mark_busy(datagrams_of(link), p);
    return status < 0 ? -1 : 0;
}

static void hear_acknowledgement(struct link *link, struct peer *p, const struct header *header)
{
    uint32_t newly = header->expected - (uint32_t)p->acked;
    if (newly > p->made - p->acked)
        return;
    p->acked += newly;
    if (header->kind == GAP || p->posted < p->acked)
        p->posted = p->acked;
    if (newly) {
        p->patience = 0;
        link_moved(link);
    }
}

static int deliver(struct link *link, struct peer *p, const struct header *header, size_t size)
{
    if (!p->incoming)
        p->incoming = link_arrival(link, (int)header->slot, header->flow, header->size);
    struct transfer *in = p->incoming;
    if (!in)
        return -1;
    if (size > in->received - in->moved)
        return link_fail(link, "a datagram from rank %d does not fit its message", in->peer);
    if (size)
        memcpy((char *)in->data + in->moved, header + 1, size);
    in->moved += size;
    p->expected++;
    p->gap_is_known = false;
    link_moved(link);
    if (in->moved == in->received) {
        p->incoming = NULL;
        link_arrived(link, in);
    }
    return 0;
}

static int hear(struct link *link, const struct ibv_wc *completion, uint64_t place)
{
    struct datagrams *d = datagrams_of(link);
    const struct header *header = (void *)(d->inbox + place * d->cell_size + ROUTE_HEADER);
    if (completion->byte_len < ROUTE_HEADER + sizeof *header ||
        header->slot >= (uint32_t)link->peer_count ||
        completion->src_qp != d->peers[header->slot].offer->queue)
        return 0;
    struct peer *p = &d->peers[header->slot];
    int32_t ahead = (int32_t)(header->sequence - p->expected);
    mark_busy(d, p);
    hear_acknowledgement(link, p, header);
    if (header->kind == DATA && ahead == 0)
        return deliver(link, p, header, completion->byte_len - ROUTE_HEADER - sizeof *header);
    if (ahead > 0 && (header->kind == QUESTION || (header->kind == DATA && !p->gap_is_known)))
        p->owes_gap = p->gap_is_known = true;
    p->owes_ack |= header->kind == QUESTION;
    return 0;
}

static int complete(struct link *link, const struct ibv_wc *completion)
{
    struct datagrams *d = datagrams_of(link);
    enum request kind = completion->wr_id % REQUESTS;
    uint64_t number = completion->wr_id / REQUESTS;
    if (completion->status != IBV_WC_SUCCESS)
        return link_fail(link, "the adapter reports: %s", ibv_wc_status_str(completion->status));
    if (kind == RECEIVE)
        return hear(link, completion, number) ? -1 : offer_cell(link, number);
    d->outstanding -= number;
    d->resends -= kind == RESEND;
    return 0;
}

static void ask_silent_peers(struct link *link)
{
    struct datagrams *d = datagrams_of(link);
    int64_t now = skampi_now();
    for (struct peer *p = d->peers; p < d->peers + link->peer_count; p++) {
        if (p->acked == p->made || (p->patience && now < p->ask_at))
            continue;
        p->owes_question = p->patience;
        p->patience =
            p->patience ? lesser(2 * p->patience, LONGEST_PATIENCE_NS) : FIRST_PATIENCE_NS;
        p->ask_at = now + p->patience;
        mark_busy(d, p);
    }
}

static int poll_datagrams(struct link *link)
{
    struct datagrams *d = datagrams_of(link);
    struct ibv_wc completions[COMPLETIONS_AT_ONCE];
    int count = queue_poll(link, completions);
    if (count < 0)
        return -1;
    for (int i = 0; i < count; i++)
        if (complete(link, &completions[i]))
            return -1;
    if (++d->polls % POLLS_PER_LOOK == 0)
        ask_silent_peers(link);
    int still_busy = 0;
    for (int i = 0; i < d->busy_count; i++) {
        int status = serve(link, &d->peers[d->busy[i]]);
        if (status < 0)
            return -1;
        d->peers[d->busy[i]].busy = status;
        if (status)
            d->busy[still_busy++] = d->busy[i];
    }
    d->busy_count = still_busy;
    return 0;
}

const struct protocol datagram_protocol = { .open = open_datagrams,
                                            .connect = connect_datagrams,
                                            .close = close_datagrams,
                                            .post_send = post_message,
                                            .post_recv = link_keep_receive,
                                            .poll = poll_datagrams };
