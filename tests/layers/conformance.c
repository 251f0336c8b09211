/* What every layer must do, as a plug-in. All ranks draw the same list of messages from a seed, and
 * each plays its part. Every byte is checked, and so are the bytes after each message. */
#include <signal.h>
#include <skampi/arithmetic.h>
#include <skampi/driver.h>
#include <skampi/validate.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MESSAGES = 4096, SPARE = 9, UNTOUCHED = 0x5a, KIB = 1024 };

struct args {
    const char *layer;
    int64_t largest;
    int seed;
};

struct message {
    int from, to, flow;
    size_t size, room;
    char *data;
    bool posted;
    struct transfer transfer;
};

struct play {
    struct trial *t;
    uint64_t shared, own; /* random states */
    struct message messages[MAX_MESSAGES];
    int count;
    char *memory;
};

static uint64_t draw(uint64_t *state, uint64_t below)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state >> 24) % below;
}

/* Small sizes are as likely as large ones. */
static size_t draw_size(struct play *p, size_t at_most)
{
    size_t largest = ((const struct args *)p->t->args)->largest;
    return draw(&p->shared, (smaller(at_most, largest) >> draw(&p->shared, 18)) + 1);
}

static void add(struct play *p, int from, int to, int flow, size_t size)
{
    size_t room = size + (p->count % 2 ? SPARE : 0);
    p->messages[p->count++] = (struct message){ from, to, flow, size, room, .posted = false };
}

static uint64_t word_of(int message, size_t offset)
{
    return (offset + 1) * 0x9e3779b97f4a7c15 + (uint64_t)(message + 1) * 0xbf58476d1ce4e5b9;
}

static bool is_mine(const struct play *p, const struct message *m)
{
    return m->from == p->t->rank || m->to == p->t->rank;
}

static bool lay_out(struct play *p)
{
    size_t total = 1;
    for (struct message *m = p->messages; m < p->messages + p->count; m++)
        total += is_mine(p, m) ? m->room + SPARE : 0;
    char *next = p->memory = memset(malloc(total), UNTOUCHED, total);
    for (int i = 0; i < p->count; i++) {
        struct message *m = &p->messages[i];
        m->data = next;
        next += is_mine(p, m) ? m->room + SPARE : 0;
        for (size_t at = 0; m->from == p->t->rank && at < m->size; at += 8)
            memcpy(m->data + at, &(uint64_t){ word_of(i, at) }, smaller(m->size - at, 8));
    }
    return link_pin(p->t->link, p->memory, total) == 0;
}

static void post(struct play *p, struct message *m)
{
    struct trial *t = p->t;
    m->posted = true;
    if (m->from == t->rank)
        link_send(t->link, &m->transfer, t->world_ranks[m->to], m->flow, m->data, m->size);
    else if (m->to == t->rank)
        link_receive(t->link, &m->transfer, t->world_ranks[m->from], m->flow, m->data, m->room);
}

/* A finished send's memory is the sender's again, so it is spoilt at once. */
static void finish(struct play *p, struct message *m)
{
    if (!is_mine(p, m) || link_wait(p->t->link, &m->transfer))
        return;
    if (m->from == p->t->rank) {
        memset(m->data, 0, m->size);
        return;
    }
    if (m->transfer.received != m->size)
        trial_wrong_data(p->t, "a message's length", (int64_t)m->transfer.received);
    for (size_t at = 0; at < m->size; at += 8)
        if (memcmp(m->data + at, &(uint64_t){ word_of((int)(m - p->messages), at) },
                   smaller(m->size - at, 8)) != 0)
            return trial_wrong_data(p->t, "a message", (int64_t)at);
    for (size_t at = m->size; at < m->room + SPARE; at++)
        if (m->data[at] != UNTOUCHED)
            return trial_wrong_data(p->t, "the memory after a message", (int64_t)at);
}

static void play_one_by_one(struct play *p)
{
    for (struct message *m = p->messages; m < p->messages + p->count; m++) {
        post(p, m);
        finish(p, m);
    }
}

static void play_all_at_once(struct play *p)
{
    for (int i = 0; i < p->count; i++)
        post(p, &p->messages[i]);
    for (int i = 0; i < p->count; i++)
        finish(p, &p->messages[i]);
}

/* The receiver wants each flow whole before it posts anything for the one that was sent earlier. */
static void play_flows_backwards(struct play *p)
{
    if (p->t->rank != 1)
        return play_all_at_once(p);
    for (int flow = p->messages[p->count - 1].flow; flow >= 0; flow--) {
        for (struct message *m = p->messages; m < p->messages + p->count; m++) {
            if (m->flow == flow) {
                post(p, m);
                finish(p, m);
            }
        }
    }
}

/* Each rank posts in an order of its own that keeps only that within flows, and polls at random. */
static void play_shuffled(struct play *p)
{
    for (int left = p->count; left > 0;) {
        const struct message *drawn = &p->messages[draw(&p->own, p->count)];
        for (struct message *m = p->messages; m < p->messages + p->count; m++) {
            if (!m->posted && m->from == drawn->from && m->to == drawn->to &&
                m->flow == drawn->flow) {
                post(p, m);
                left--;
                break;
            }
        }
        if (draw(&p->own, 4) == 0)
            link_poll(p->t->link, false);
    }
    for (int i = 0; i < p->count; i++)
        finish(p, &p->messages[i]);
}

static void list_sizes(struct play *p)
{
    size_t largest = ((const struct args *)p->t->args)->largest;
    for (size_t size = 1; size < largest && size <= (size_t)256 * KIB; size *= 2)
        for (size_t near = size - 1; near <= size + 1; near++)
            add(p, p->count % 2, 1 - p->count % 2, LINK_FLOWS - 1, near);
    for (size_t size = 900; size < 1600 && size < largest; size += 13) /* around common MTUs */
        add(p, 0, 1, 0, size);
    add(p, 1, 0, 0, largest / 13);
    add(p, 0, 1, 0, largest);
}

static void list_flows(struct play *p)
{
    for (int i = 0; i < 60; i++)
        add(p, 0, 1, i / 12, draw_size(p, (size_t)256 * KIB));
}

static void list_flood(struct play *p)
{
    for (int i = 0; i < 2000; i++)
        add(p, 0, 1, 0, draw_size(p, (size_t)(i % 100 ? 2 : 256) * KIB));
}

static void list_both_ways(struct play *p)
{
    size_t largest = ((const struct args *)p->t->args)->largest;
    for (int i = 0; i < 200; i++)
        add(p, i % 2, 1 - i % 2, 0, i < 2 ? largest / 8 : draw_size(p, (size_t)64 * KIB));
}

static void list_random(struct play *p)
{
    int ranks = p->t->size, flows = 1 + (int)draw(&p->shared, 8);
    for (int i = 0; i < 300; i++) {
        int from = (int)draw(&p->shared, ranks);
        int to = (from + 1 + (int)draw(&p->shared, ranks - 1)) % ranks;
        int flow = (int)draw(&p->shared, flows);
        add(p, from, to, flow, draw_size(p, (size_t)512 * KIB));
    }
}

static void list_chain(struct play *p)
{
    for (int from = 0; from + 1 < p->t->size; from++)
        add(p, from, from + 1, 0, ((const struct args *)p->t->args)->largest);
}

static const struct scene {
    struct variant id;
    void (*list)(struct play *p), (*play)(struct play *p);
} scenes[] = {
    { { "Conform_sizes", "From 0 to the largest." }, list_sizes, play_one_by_one },
    { { "Conform_flows", "Received in another order." }, list_flows, play_flows_backwards },
    { { "Conform_flood", "Many in flight, in order." }, list_flood, play_all_at_once },
    { { "Conform_both_ways", "Both directions at once." }, list_both_ways, play_all_at_once },
    { { "Conform_random", "Between all ranks." }, list_random, play_shuffled },
    { { "Conform_chain", "From each rank to the next, in turn." }, list_chain, play_one_by_one },
};

static void set_stage(struct trial *t)
{
    const struct args *a = t->args;
    struct play *p = t->state = trial_alloc(t, 1, sizeof *p);
    p->t = t;
    p->shared = a->seed;
    p->own = a->seed + 1000 * (t->rank + 1);
    ((const struct scene *)t->variant)->list(p);
    lay_out(p);
}

static double perform(struct trial *t)
{
    trial_start(t);
    ((const struct scene *)t->variant)->play(t->state);
    return trial_stop(t);
}

/* After a failure the layer may still write into the memory, so it stays. */
static void strike_stage(struct trial *t)
{
    static char *volatile kept;
    struct play *p = t->state;
    link_unpin(t->link, p->memory);
    if (link_poll(t->link, false) == 0)
        free(p->memory);
    else
        kept = p->memory;
    (void)kept;
}

static const struct param params[] = { PARAM(struct args, layer, PARAM_LAYER, "under test"),
                                       PARAM(struct args, largest, PARAM_INT64, "bytes"),
                                       PARAM(struct args, seed, PARAM_INT, "of the messages"),
                                       PARAM_END };

#define ONE_PERFORMANCE                                                                            \
    .params = params, .min_ranks = 2, .once = true, .unsynchronised = true, .off_network = true

FAMILY(scenes, ONE_PERFORMANCE, .setup = set_stage, .run = perform, .teardown = strike_stage);

static const struct mishap {
    struct variant id;
    enum { FAILS, DIES, OVERFLOWS, LACKS_TOKEN } what;
} mishaps[] = {
    { { "Peer_stops", "Rank 1 leaves the link to itself, unannounced." }, FAILS },
    { { "Peer_dies", "Rank 1 is killed." }, DIES },
    { { "Peer_overflows", "Rank 1 sends more than there is room for." }, OVERFLOWS },
    { { "Peer_lacks_token", "Rank 1 sends with a wrong token." }, LACKS_TOKEN },
};

static double suffer(struct trial *t)
{
    static char data[64];
    static struct transfer transfer;
    const struct mishap *mishap = t->variant;
    link_pin(t->link, data, sizeof data);
    if (t->rank == 1 && mishap->what == LACKS_TOKEN)
        t->link->token[LINK_TOKEN_BYTES - 1] ^= 1;
    if (t->rank == 0)
        link_receive(t->link, &transfer, t->world_ranks[1], 0, data, sizeof data / 2);
    else if (t->rank == 1 && mishap->what == LACKS_TOKEN)
        link_send(t->link, &transfer, t->world_ranks[0], 0, data, 1);
    else if (t->rank == 1 && mishap->what == OVERFLOWS)
        link_send(t->link, &transfer, t->world_ranks[0], 0, data, sizeof data);
    else if (t->rank == 1 && mishap->what == DIES)
        raise(SIGKILL);
    if (t->rank == 0)
        link_wait(t->link, &transfer);
    return 0;
}

FAMILY(mishaps, ONE_PERFORMANCE, .run = suffer);

static bool neighbours_talk(int a, int b, int size)
{
    (void)size;
    return b == a + 1;
}

static double wait_for_the_next(struct trial *t)
{
    static struct transfer transfer;
    if (t->rank == t->size - 1)
        link_send(t->link, &transfer, t->world_ranks[t->rank - 1], LINK_FLOWS, NULL, 0);
    else
        link_receive(t->link, &transfer, t->world_ranks[t->rank + 1], 0, NULL, 0);
    link_wait(t->link, &transfer);
    return 0;
}

MEASUREMENT(Peer_fails, .doc = "The last rank's link fails, while each other waits for the next.",
            ONE_PERFORMANCE, .talks = neighbours_talk, .run = wait_for_the_next);

/* A layer over another that spoils the last byte of what rank 1 receives. */
struct flip {
    struct link *inner;
    struct transfer *receives[MAX_MESSAGES];
    int count;
};

static int flip_open(struct link *link)
{
    int peer = 1 - link->rank;
    ((struct flip *)link->state)->inner = link_open_inner(link, link->inner[0], &peer, 1);
    return ((struct flip *)link->state)->inner ? 0 : -1;
}

static int flip_send(struct link *link, struct transfer *x)
{
    return link_send(((struct flip *)link->state)->inner, x, x->peer, x->flow, x->data, x->size);
}

static int flip_receive(struct link *link, struct transfer *x)
{
    struct flip *flip = link->state;
    if (link->rank == 1 && x->size)
        flip->receives[flip->count++] = x;
    return link_receive(flip->inner, x, x->peer, x->flow, x->data, x->size);
}

static int flip_poll(struct link *link, bool may_block)
{
    struct flip *flip = link->state;
    int status = link_poll(flip->inner, may_block);
    for (int i = flip->count; i-- > 0;) {
        struct transfer *x = flip->receives[i];
        if (x->done) {
            ((char *)x->data)[x->size - 1] ^= 1;
            flip->receives[i] = flip->receives[--flip->count];
        }
    }
    return status;
}

DRIVER(flip, .doc = "Flips a bit.", .min_inner = 1, .max_inner = 1,
       .state_size = sizeof(struct flip), .open = flip_open, .post_send = flip_send,
       .post_recv = flip_receive, .poll = flip_poll);
