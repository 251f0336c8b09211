/* Probes of when a layer moves what, and strategies that try sched's guards. Each probe runs
 * between two ranks, and gives its finding as the metric "found". */
#include <skampi/link.h>
#include <skampi/measurement.h>
#include <skampi/strategy.h>

enum { LARGE = 4 << 20, SMALL = 1024, AHEAD = 4096, POLLS = 5000 };

static char memory[2][LARGE];
static struct transfer transfers[AHEAD];

/* Rank `from` sends, and the other receives. */
static struct transfer *post(struct trial *t, int place, int from, int flow, size_t size)
{
    struct transfer *transfer = &transfers[place];
    if (t->rank == from)
        link_send(t->link, transfer, 1 - from, flow, memory[flow % 2], size);
    else
        link_receive(t->link, transfer, from, flow, memory[flow % 2], size);
    return transfer;
}

static void poll_awhile(struct trial *t, bool polls)
{
    MPI_Barrier(t->comm);
    for (int i = 0; polls && i < POLLS; i++)
        link_poll(t->link, false);
    MPI_Barrier(t->comm);
}

static int finish(struct trial *t, int count, int found)
{
    for (int i = 0; i < count; i++)
        link_wait(t->link, &transfers[i]);
    return found;
}

static int arrives_unpolled(struct trial *t)
{
    const struct transfer *message = post(t, 0, 0, 0, SMALL);
    poll_awhile(t, t->rank == 1);
    return finish(t, 1, t->rank == 1 && message->done);
}

/* Were it copied or sent before its receive is posted, the old byte would arrive. */
static int leaves_late(struct trial *t)
{
    memory[0][0] = 0;
    if (t->rank == 0)
        post(t, 0, 0, 0, LARGE);
    poll_awhile(t, true);
    if (t->rank == 0)
        memory[0][0] = 1;
    MPI_Barrier(t->comm);
    if (t->rank == 1)
        post(t, 0, 0, 0, LARGE);
    finish(t, 1, 0);
    return t->rank == 1 && memory[0][0];
}

/* The answer follows both grants, so the small message is posted while the first large one is on
 * its way and the second is ready to go. */
static int overtakes(struct trial *t)
{
    post(t, 0, 0, 0, LARGE);
    const struct transfer *second = post(t, 1, 0, 0, LARGE);
    link_wait(t->link, post(t, 2, 0, 1, 0));
    link_wait(t->link, post(t, 3, 1, 1, 0));
    struct transfer *small = post(t, 4, 0, 1, SMALL);
    MPI_Barrier(t->comm);
    link_wait(t->link, small);
    return finish(t, 2, t->rank == 1 && !second->done);
}

static int runs_ahead(struct trial *t)
{
    int sent = 0;
    for (int i = 0; t->rank == 0 && i < AHEAD; i++)
        post(t, i, 0, 0, SMALL);
    poll_awhile(t, true);
    for (int i = 0; i < AHEAD; i++) {
        if (t->rank == 0)
            sent += transfers[i].done;
        else
            post(t, i, 0, 0, SMALL);
    }
    return finish(t, AHEAD, sent * SMALL);
}

static const struct probe {
    struct variant id;
    int (*find)(struct trial *t);
} probes[] = {
    { { "Arrives_unpolled", "1 if a send arrives before its rank polls." }, arrives_unpolled },
    { { "Leaves_late", "1 if a large message is read only once it is wanted." }, leaves_late },
    { { "Overtakes", "1 if a small message passes an older, large one." }, overtakes },
    { { "Runs_ahead", "Bytes sent, of 4 MiB, while no receive is posted." }, runs_ahead },
};

static double run_probe(struct trial *t)
{
    link_pin(t->link, memory, sizeof memory);
    int found = ((const struct probe *)t->variant)->find(t);
    link_unpin(t->link, memory);
    MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_MAX, t->comm);
    trial_metric(t, "found", found);
    return 1;
}

struct args {
    const char *layer;
};

static const struct param params[] = { PARAM(struct args, layer, PARAM_LAYER, "under test"),
                                       PARAM_END };

FAMILY(probes, .params = params, .run = run_probe, .min_ranks = 2, .once = true,
       .unsynchronised = true, .off_network = true);

static size_t draw(size_t below)
{
    static uint64_t state;
    state = state * 2862933555777941757 + 3037000493;
    return (state >> 24) % below;
}

static void pack_at_random(struct packet *p)
{
    bool declines = p->rail + 1 < p->rail_count && draw(2);
    if (declines || draw(2))
        packet_add(p, p->piece);
    if (declines)
        return;
    for (struct request *request = p->waiting; request && draw(16); request = request->next)
        for (size_t times = draw(3); times > 0; times--)
            packet_add(p, request);
    packet_add(p, p->waiting);
    packet_add(p, p->piece);
}

static void share_at_random(const struct rail *const *rails, int count, size_t size, size_t *shares)
{
    (void)rails;
    while (size) {
        size_t share = 1 + draw(size);
        shares[draw(count)] += share;
        size -= share;
    }
}

STRATEGY(erratic, .doc = "Asks for anything, in any order, even twice.", .pack = pack_at_random,
         .share = share_at_random);

static void pack_nothing(struct packet *p)
{
    (void)p;
}

STRATEGY(idle, .doc = "Never sends.", .pack = pack_nothing);

static void lose_a_byte(const struct rail *const *rails, int count, size_t size, size_t *shares)
{
    (void)rails;
    shares[count - 1] = size - 1;
}

STRATEGY(lossy, .doc = "Deals too little.", .pack = pack_at_random, .share = lose_a_byte);
