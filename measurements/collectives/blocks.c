#include "blocks.h"
#include <limits.h>
#include <skampi/arithmetic.h>

/* Ranks floor(i * size / left) get one more, for i below `left`. */
int64_t share_start(int64_t count, int size, int rank)
{
    int64_t left = count % size;
    return count / size * rank + (rank * left + size - 1) / size;
}

static int64_t share_count(int64_t count, int size, int rank)
{
    return share_start(count, size, rank + 1) - share_start(count, size, rank);
}

void need_places_up_to(struct collective *c, int64_t place)
{
    if (place <= INT_MAX)
        return;
    c->t->large = true;
    if (!HAVE_LARGE_COUNTS)
        trial_skip(c->t,
                   "a displacement of %lld is beyond 2^31-1, and this MPI library has no "
                   "large-count calls",
                   (long long)place);
}

struct blocks make_blocks(struct collective *c, block_count *count, MPI_Datatype type, int64_t unit,
                          bool address_places)
{
    struct trial *t = c->t;
    struct blocks blocks = { trial_alloc(t, c->peers, sizeof(MPI_Count)),
                             trial_alloc(t, c->peers, sizeof(MPI_Aint)),
                             trial_alloc(t, c->peers, sizeof type) };
    int64_t place = 0;
    for (int peer = 0; peer < c->peers; peer++) {
        int64_t own = count(c, peer);
        if (t->large)
            ((MPI_Count *)blocks.counts)[peer] = own;
        else
            ((int *)blocks.counts)[peer] = (int)own;
        if (t->large || address_places)
            ((MPI_Aint *)blocks.places)[peer] = place;
        else
            ((int *)blocks.places)[peer] = (int)place;
        blocks.types[peer] = type;
        place += own * unit;
    }
    return blocks;
}

int64_t sent_to_each(const struct collective *c, int peer)
{
    (void)peer;
    return c->a->send_count;
}

int64_t received_from_each(const struct collective *c, int peer)
{
    (void)peer;
    return c->a->recv_count;
}

int64_t even_share(const struct collective *c, int peer)
{
    return share_count(c->a->count, c->size, peer);
}

void plan_v(struct collective *c)
{
    need_places_up_to(c, size_times(larger(c->a->send_count, c->a->recv_count), c->peers - 1));
}

void setup_v(struct collective *c)
{
    c->out = make_blocks(c, sent_to_each, c->a->send_type, 1, false);
    c->in = make_blocks(c, received_from_each, c->a->recv_type, 1, false);
}

void plan_w(struct collective *c)
{
    need_places_up_to(c, size_times(larger(c->t->send_block, c->t->recv_block), c->peers - 1));
}

void setup_w(struct collective *c)
{
    c->out = make_blocks(c, sent_to_each, c->a->send_type, extent_of(c->a->send_type), false);
    c->in = make_blocks(c, received_from_each, c->a->recv_type, extent_of(c->a->recv_type), false);
}
