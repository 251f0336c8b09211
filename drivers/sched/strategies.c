/* The built-in strategies. They use nothing that a plug-in could not. */
#include <skampi/strategy.h>

static void pack_oldest(struct packet *p)
{
    bool piece_is_older = p->piece && (!p->waiting || p->piece->number < p->waiting->number);
    packet_add(p, piece_is_older ? p->piece : p->waiting);
}

STRATEGY(fifo, .doc = "One request in each packet, the oldest first.", .pack = pack_oldest);

static void pack_all(struct packet *p)
{
    while (packet_add(p, p->waiting))
        continue;
    packet_add(p, p->piece);
}

STRATEGY(aggregate, .doc = "Small requests of all flows share a packet, and go before large ones.",
         .pack = pack_all);

static int quickest(const struct rail *const *rails, int count)
{
    int best = 0;
    for (int rail = 1; rail < count; rail++)
        if (rails[rail]->latency < rails[best]->latency)
            best = rail;
    return best;
}

static void pack_on_quickest(struct packet *p)
{
    if (p->rail == quickest(p->rails, p->rail_count))
        pack_all(p);
    else
        packet_add(p, p->piece);
}

/* When the rails would finish together, each after its latency and at its speed. A rail that could
 * not even begin by then stays out, which makes that time earlier. */
static double common_finish(const struct rail *const *rails, int count, size_t size)
{
    const struct rail *first = rails[quickest(rails, count)];
    double finish = first->latency + (double)size / first->speed;
    for (int round = 0; round < count; round++) {
        double bytes = (double)size, speed = 0;
        for (int rail = 0; rail < count; rail++) {
            if (rails[rail]->latency <= finish) {
                bytes += rails[rail]->latency * rails[rail]->speed;
                speed += rails[rail]->speed;
            }
        }
        finish = bytes / speed;
    }
    return finish;
}

static void share_by_speed(const struct rail *const *rails, int count, size_t size, size_t *shares)
{
    enum { GRAIN = 1024 }; /* keeps the pieces aligned, and spares a rail a handful of bytes */
    int first = quickest(rails, count);
    double finish = count > 1 ? common_finish(rails, count, size) : 0;
    shares[first] = size;
    for (int rail = 0; rail < count; rail++) {
        double bytes = (finish - rails[rail]->latency) * rails[rail]->speed;
        if (rail != first && bytes > 0) {
            shares[rail] = (size_t)bytes / GRAIN * GRAIN;
            shares[first] -= shares[rail];
        }
    }
}

STRATEGY(split,
         .doc = "As aggregate, and the rails share each large message by their sampled speeds.",
         .pack = pack_on_quickest, .share = share_by_speed, .sampled = true);
