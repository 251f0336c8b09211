#include "large.h"

struct large *large_new(struct link *link)
{
    struct sched *s = link->state;
    struct large *large = s->spare;
    if (!large)
        return link_alloc(link, 1, sizeof *large + s->rail_count * sizeof *large->pieces);
    s->spare = large->next;
    return large;
}

void large_cut(struct link *link, struct large *large, const size_t *shares)
{
    const struct sched *s = link->state;
    large->pieces_left = 0;
    for (int rail = 0; rail < s->rail_count; rail++) {
        large->pieces[rail].whole = large;
        large->pieces[rail].request = (struct request){ .kind = REQUEST_PIECE,
                                                        .flow = large->request.flow,
                                                        .size = shares[rail],
                                                        .number = large->number };
        large->pieces_left += shares[rail] > 0;
    }
}

void piece_finish(struct link *link, struct piece *piece)
{
    struct sched *s = link->state;
    struct large *large = piece->whole;
    link_moved(link);
    if (--large->pieces_left)
        return;
    large->transfer->done = true;
    large->next = s->spare;
    s->spare = large;
}
