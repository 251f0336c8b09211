/* A stencil on a ring of ranks, which updates its inner rows while its border rows travel. */
#include "frame.h"
#include <math.h>
#include <string.h>

/* A region is only as aligned as the user asked. */
typedef double cell __attribute__((aligned(1)));

enum { PSCW, FENCE, MESSAGES }; /* options */
enum { FEWEST_ROWS = 3 };

struct grid {
    cell *cells;
    MPI_Win win;
};

/* Rows 1 to `rows` are this rank's own; rows 0 and `rows` + 1 are the halo. */
struct stencil {
    struct frame frame;
    struct trial *t;
    int rows, width, above, below;
    MPI_Group neighbours;
    MPI_Request requests[4];
    struct grid grids[2];
    int repetition;
    double *ring[2]; /* --validate works out one column of all ranks' grids here */
};

static cell *row_of(const struct stencil *s, const struct grid *grid, int row)
{
    return grid->cells + (int64_t)row * s->width;
}

static void get_halo(struct stencil *s, struct grid *grid)
{
    MPI_Aint row = s->width * (MPI_Aint)sizeof(cell);
    MPI_Get(row_of(s, grid, 0), s->width, MPI_DOUBLE, s->above, s->rows * row, s->width, MPI_DOUBLE,
            grid->win);
    MPI_Get(row_of(s, grid, s->rows + 1), s->width, MPI_DOUBLE, s->below, row, s->width, MPI_DOUBLE,
            grid->win);
}

static void begin_pscw(struct stencil *s, struct grid *grid)
{
    MPI_Win_post(s->neighbours, MPI_MODE_NOPUT, grid->win);
    MPI_Win_start(s->neighbours, 0, grid->win);
    get_halo(s, grid);
}

static void finish_pscw(struct stencil *s, struct grid *grid)
{
    (void)s;
    MPI_Win_complete(grid->win);
    MPI_Win_wait(grid->win);
}

static void fence(struct stencil *s, struct grid *grid)
{
    (void)s;
    MPI_Win_fence(0, grid->win);
}

static void begin_fenced(struct stencil *s, struct grid *grid)
{
    fence(s, grid);
    get_halo(s, grid);
}

static void begin_messages(struct stencil *s, struct grid *grid)
{
    cell *first = row_of(s, &s->grids[0], s->rows + 2), *last = first + s->width;
    MPI_Comm comm = s->t->comm;
    memcpy(first, row_of(s, grid, 1), s->width * sizeof(cell));
    memcpy(last, row_of(s, grid, s->rows), s->width * sizeof(cell));
    MPI_Irecv(row_of(s, grid, 0), s->width, MPI_DOUBLE, s->above, 0, comm, &s->requests[0]);
    MPI_Irecv(row_of(s, grid, s->rows + 1), s->width, MPI_DOUBLE, s->below, 1, comm,
              &s->requests[1]);
    MPI_Isend(first, s->width, MPI_DOUBLE, s->above, 1, comm, &s->requests[2]);
    MPI_Isend(last, s->width, MPI_DOUBLE, s->below, 0, comm, &s->requests[3]);
}

static void finish_messages(struct stencil *s, struct grid *grid)
{
    (void)grid;
    MPI_Status statuses[4];
    MPI_Waitall(4, s->requests, statuses);
}

static const struct exchange {
    void (*begin)(struct stencil *s, struct grid *grid);
    void (*finish)(struct stencil *s, struct grid *grid);
} exchanges[] = {
    [PSCW] = { begin_pscw, finish_pscw },
    [FENCE] = { begin_fenced, fence },
    [MESSAGES] = { begin_messages, finish_messages },
};

static double mean_of(double above, double own, double below)
{
    return (above + own + below) / 3;
}

static void update(const struct stencil *s, const struct grid *old, struct grid *new, int first,
                   int last)
{
    if (!s->frame.rma.a->compute)
        return;
    const cell *from = old->cells;
    int64_t width = s->width;
    for (int64_t i = first * width; i < (last + 1) * width; i++)
        new->cells[i] = mean_of(from[i - width], from[i], from[i + width]);
}

static void sweep(struct stencil *s, const struct exchange *exchange)
{
    struct grid *old = &s->grids[0], *new = &s->grids[1];
    exchange->begin(s, old);
    for (int i = 0; i < s->frame.rma.a->iterations; i++, trial_progress(s->t)) {
        exchange->finish(s, old);
        update(s, old, new, 1, 1);
        update(s, old, new, s->rows, s->rows);
        exchange->begin(s, new);
        update(s, old, new, 2, s->rows - 1);
        struct grid *done = old;
        old = new;
        new = done;
    }
    exchange->finish(s, old);
    update(s, old, new, 1, s->rows);
}

/* For --validate; `row` counts round the whole ring, from 0. */
static double first_value(const struct stencil *s, int grid, int64_t row, int column)
{
    uint64_t place = ((uint64_t)row * s->width + column) * 2 + grid + s->repetition;
    return (double)(place * 2654435761U % 1000003);
}

static void fill_grids(struct stencil *s)
{
    s->repetition++;
    for (int grid = 0; grid < 2; grid++)
        for (int row = 0; row < s->rows; row++)
            for (int column = 0; column < s->width; column++)
                row_of(s, &s->grids[grid], row + 1)[column] =
                    first_value(s, grid, (int64_t)s->t->rank * s->rows + row, column);
}

static double time_stencil(struct trial *t)
{
    struct stencil *s = t->state;
    int windows = s->frame.windowless ? 0 : 2;
    s->grids[0].cells = (cell *)t->send;
    s->grids[1].cells = (cell *)t->recv;
    if (t->validating)
        fill_grids(s);
    for (int i = 0; i < windows; i++) {
        MPI_Win_create(s->grids[i].cells, t->recv_bytes, 1, s->frame.rma.a->info, t->comm,
                       &s->grids[i].win);
        skampi_watch_window(s->grids[i].win);
    }
    trial_start(t);
    if (s->rows >= FEWEST_ROWS)
        sweep(s, &exchanges[s->frame.scheme->option]);
    double seconds = trial_stop(t);
    for (int i = 0; i < windows; i++)
        MPI_Win_free(&s->grids[i].win);
    return seconds;
}

/* Columns do not mix, so each is worked out alone. */
static void work_out_column(struct stencil *s, int column, int64_t length)
{
    const struct rma_args *a = s->frame.rma.a;
    for (int grid = 0; grid < 2; grid++)
        for (int64_t row = 0; row < length; row++)
            s->ring[grid][row] = first_value(s, grid, row, column);
    for (int64_t i = 0; a->compute && i <= a->iterations; i++, trial_progress(s->t)) {
        const double *old = s->ring[i % 2];
        for (int64_t row = 0; row < length; row++)
            s->ring[1 - i % 2][row] =
                mean_of(old[(row + length - 1) % length], old[row], old[(row + 1) % length]);
    }
}

static void verify_stencil(struct trial *t)
{
    struct stencil *s = t->state;
    int64_t length = (int64_t)s->rows * t->size, top = (int64_t)s->rows * t->rank - 1 + length;
    int last = s->frame.rma.a->iterations % 2; /* the grid of the last exchange */
    for (int column = 0; s->rows >= FEWEST_ROWS && column < s->width; column++) {
        work_out_column(s, column, length);
        for (int row = 0; row <= s->rows + 1; row++) {
            const cell *found = row_of(s, &s->grids[last], row) + column;
            if (*found == s->ring[last][(top + row) % length])
                continue;
            trial_wrong_data(t, last ? "the receive buffer" : "the send buffer",
                             (const char *)found - (const char *)s->grids[last].cells);
            return;
        }
    }
}

static void plan_stencil(struct trial *t)
{
    struct frame *f = t->state;
    int rows = (int)sqrt(floor(f->rma.a->cells / 2.0));
    int64_t blocks = rows + (f->scheme->option == MESSAGES ? 4 : 2);
    rma_set_block(t, 2 * (int64_t)rows, MPI_DOUBLE);
    rma_claim(t, blocks, blocks);
    t->bytes *= 2;
}

static void set_up_stencil(struct trial *t)
{
    frame_setup(t);
    struct stencil *s = trial_alloc(t, 1, sizeof *s);
    s->frame = *(struct frame *)t->state;
    t->state = s;
    s->t = t;
    s->width = (int)s->frame.rma.count;
    s->rows = s->width / 2;
    s->above = rank_wrapped(t, t->rank - 1);
    s->below = rank_wrapped(t, t->rank + 1);
    s->neighbours =
        group_of_ranks(t->comm, (int[]){ s->above, s->below }, s->above == s->below ? 1 : 2);
    for (int i = 0; t->validating && i < 2; i++)
        s->ring[i] = trial_alloc(t, (size_t)s->rows * t->size, sizeof(double));
}

static void tear_down_stencil(struct trial *t)
{
    MPI_Group_free(&((struct stencil *)t->state)->neighbours);
    frame_teardown(t);
}

#define CELLS ARG(cells, PARAM_NATURAL, "of each rank's grid; below 18 nothing is timed")
#define SWEEPS                                                                                     \
    ARG(iterations, PARAM_NATURAL, "sweeps after the first; the time is their total"),             \
        ARG(compute, PARAM_INT, "whether cells are updated")
#define STENCIL(how) time_stencil, .plan = plan_stencil, .option = (how)

static const struct scheme halo_exchange[] = {
    SCHEME(onesided_borderexchange, "A stencil that gets its halo between post and wait.",
           ARGS(CELLS, INFO, SWEEPS), STENCIL(PSCW)),
    SCHEME(onesided_borderexchange_fence, "A stencil that gets its halo between fences.",
           ARGS(CELLS, INFO, SWEEPS), STENCIL(FENCE)),
    SCHEME(twosided_borderexchange, "The same stencil with MPI_Isend and MPI_Irecv.",
           ARGS(CELLS, SWEEPS), STENCIL(MESSAGES)),
};

SCHEMES(halo_exchange, .min_ranks = 1, .setup = set_up_stencil, .teardown = tear_down_stencil,
        .verify = verify_stencil);
