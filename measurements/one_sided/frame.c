#include "frame.h"
#include "../common/narrowed_counts.h"
#include "../common/params.h"

/* Groups are made in `setup`, which alone has a `teardown` to match. */
struct planned_frame {
    struct frame frame;
    struct span origins, targets;
};

static void frame_plan(struct trial *t)
{
    const struct scheme *scheme = t->variant;
    const struct rma_args *a = t->args;
    struct frame *f = rma_plan(t, sizeof(struct planned_frame), scheme->operation, scheme->rule);
    f->scheme = scheme;
    f->windowless = !has_param(scheme->params, "info");
    rma_set_block(t, a->count, has_param(scheme->params, "type") ? a->type : MPI_INT);
    if (has_param(scheme->params, "op"))
        rma_check_op(t);
    if (scheme->plan)
        scheme->plan(t);
}

void add_schemes(struct origin origin, const struct scheme *schemes, size_t count,
                 struct measurement family)
{
    for (const struct scheme *scheme = schemes; scheme < schemes + count; scheme++) {
        struct measurement measurement = family;
        measurement.name = scheme->id.name;
        measurement.doc = scheme->id.doc;
        measurement.variant = scheme;
        measurement.params = scheme->params;
        measurement.run = scheme->run;
        measurement.example = scheme->example;
        measurement.cycles = measurement.own_comm = true;
        measurement.quantity = scheme->quantity;
        measurement.plan = frame_plan;
        measurement.setup = family.setup ? family.setup : frame_setup;
        measurement.teardown = family.teardown ? family.teardown : frame_teardown;
        if (scheme->verify || !family.verify)
            measurement.verify = scheme->verify ? scheme->verify : scheme->rule ? rma_verify : NULL;
        skampi_add_measurement(origin, &measurement);
    }
}

void frame_set_groups(struct trial *t, struct span origins, struct span targets)
{
    struct planned_frame *planned = t->state;
    planned->origins = origins;
    planned->targets = targets;
}

static MPI_Group group_of_span(struct trial *t, struct span span)
{
    int count = span.end - span.first, *ranks = trial_alloc(t, count, sizeof *ranks);
    for (int i = 0; i < count; i++)
        ranks[i] = span.first + i;
    return count ? group_of_ranks(t->comm, ranks, count) : MPI_GROUP_EMPTY;
}

static int create_window(struct trial *t, struct rma *r)
{
    return MPI_Win_create(rma_window_start(t), rma_window_bytes(t), 1, r->a->info, t->comm,
                          &r->win);
}

void frame_setup(struct trial *t)
{
    struct planned_frame *planned = t->state;
    struct frame *f = &planned->frame;
    f->origins = group_of_span(t, planned->origins);
    f->targets = group_of_span(t, planned->targets);
    rma_list_transfers(t);
    if (!f->windowless && f->rma.own_count)
        skip_if_narrowed(t, f->rma.wire_count, "one-sided transfers");
    /* A refusal here costs the point; in a repetition it would end the run. */
    if (trial_all_ok(t) && !f->windowless && rma_window_made(t, create_window(t, &f->rma)))
        MPI_Win_free(&f->rma.win);
}

void frame_teardown(struct trial *t)
{
    struct frame *f = t->state;
    if (f->origins != MPI_GROUP_EMPTY)
        MPI_Group_free(&f->origins);
    if (f->targets != MPI_GROUP_EMPTY)
        MPI_Group_free(&f->targets);
    rma_release(t);
}

struct frame *frame_open(struct trial *t)
{
    struct frame *f = t->state;
    create_window(t, &f->rma);
    skampi_watch_window(f->rma.win);
    return f;
}

double frame_close(struct trial *t, bool reports, double seconds)
{
    struct frame *f = t->state;
    MPI_Win_free(&f->rma.win);
    return reports ? seconds : NO_TIME;
}

void plan_n_blocks(struct trial *t)
{
    const struct rma_args *a = t->args;
    rma_claim(t, a->n, a->n);
    t->bytes = t->send_bytes;
}

void plan_block_per_rank_at_root(struct trial *t)
{
    rma_claim(t, t->rank != 0, t->rank == 0 ? t->size : 0);
}

void plan_lock(struct trial *t)
{
    const struct rma_args *a = t->args;
    if (a->lock_type != MPI_LOCK_SHARED && a->lock_type != MPI_LOCK_EXCLUSIVE)
        trial_reject(t, "lock_type must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE, not %d",
                     a->lock_type);
}

bool zero_to_one(const struct trial *t, int origin, int64_t k, struct move *move)
{
    (void)t;
    *move = (struct move){ .target = 1 };
    return origin == 0 && k == 0;
}

bool others_to_root_if_asked(const struct trial *t, int origin, int64_t k, struct move *move)
{
    const struct rma_args *a = t->args;
    *move = (struct move){ .window_block = origin };
    return a->do_put && origin != 0 && k == 0;
}
