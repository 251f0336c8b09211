/* Opening, closing, deleting, reserving and seeking: the calls that move no data of their own. */
#include "items.h"

struct file_args {
    int64_t count;
    int create, with_sync;
};

enum { NEW_FILE = MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE };

#define CREATE PARAM(struct file_args, create, PARAM_INT, "unless 0, the file is new each time")
#define COUNT PARAM(struct file_args, count, PARAM_BYTES, "size of the file")

static const struct param create_params[] = { CREATE, PARAM_END };
static const struct param count_params[] = { COUNT, PARAM_END };
static const struct param preallocate_params[] = {
    COUNT, PARAM(struct file_args, with_sync, PARAM_INT, "unless 0, a sync is timed too"), PARAM_END
};

static void plan(struct trial *t)
{
    struct io_job *job = t->state = trial_alloc(t, 1, sizeof *job);
    job->t = t;
    t->bytes = 0;
}

static void setup(struct trial *t)
{
    const struct file_args *a = t->args;
    struct io_job *job = t->state;
    job->synced = a->with_sync;
    if (io_all_give(t, "create", &(int64_t){ a->create != 0 }, 1))
        io_begin(job, t->comm, "mpi");
}

static void write_bytes(struct trial *t, int access, int64_t count)
{
    io_move(t->state, &(struct io_transfer){ true, access, 0, t->send, count, MPI_BYTE });
}

/* By rank 0, in a file that all ranks of the handle have open. */
static void give_size(struct trial *t, int64_t bytes)
{
    if (bytes)
        write_bytes(t, COLLECTIVE_AT, t->rank == 0 ? bytes : 0);
}

static void create_file(struct trial *t, MPI_Comm comm, int64_t bytes)
{
    io_open(t->state, comm, MPI_MODE_WRONLY | MPI_MODE_CREATE);
    give_size(t, bytes);
    io_close(t->state);
}

/* The file has as many bytes as the send region. */
static void setup_with_file(struct trial *t)
{
    const struct file_args *a = t->args;
    struct io_job *job = t->state;
    setup(t);
    if (job->backend && !a->create)
        create_file(t, t->comm, t->send_bytes);
}

/* One rank's close may still be removing the file when another's has returned. */
static double finish(struct io_job *job, double seconds)
{
    io_close(job);
    io_all_ok(job);
    return seconds;
}

#define FILE_FRAME                                                                                 \
    .teardown = io_teardown, .cycles = true, .metrics = io_report, .off_network = true,            \
    .own_comm = true

static double time_open(struct trial *t)
{
    const struct file_args *a = t->args;
    struct io_job *job = t->state;
    int mode = MPI_MODE_RDWR | (a->create ? NEW_FILE : 0) | io_unique();
    if (!io_start(job))
        return NO_TIME;
    io_open_timed(job, t->comm, mode);
    return finish(job, io_stop(job));
}

MEASUREMENT(MPI_IO_open, .doc = "Open one file on all ranks.", .params = create_params,
            .run = time_open, .plan = plan, .setup = setup_with_file, FILE_FRAME);

static double time_closing(struct io_job *job)
{
    if (!io_start(job))
        return finish(job, NO_TIME);
    io_close(job);
    return io_stop(job);
}

static double time_close(struct trial *t)
{
    io_open(t->state, t->comm, MPI_MODE_RDWR | io_unique());
    return time_closing(t->state);
}

MEASUREMENT(MPI_IO_close, .doc = "Close a file through which nothing was written.",
            .params = count_params, .run = time_close, .send = ONE_BLOCK, .plan = plan,
            .setup = setup_with_file, FILE_FRAME);

static void plan_one_byte(struct trial *t)
{
    plan(t);
    t->send_bytes = 1;
}

static double time_open_close(struct trial *t)
{
    const struct file_args *a = t->args;
    struct io_job *job = t->state;
    int mode = MPI_MODE_RDWR | (a->create ? MPI_MODE_CREATE : 0) | io_unique();
    if (!io_start(job))
        return NO_TIME;
    io_open_timed(job, t->comm, mode);
    io_set_view(job, 0, MPI_BYTE, MPI_BYTE, io_settings.datarep);
    io_set_atomicity(job);
    write_bytes(t, PLAIN_INDIVIDUAL, 1);
    io_close(job);
    double seconds = io_stop(job);
    if (a->create)
        io_remove(job);
    return seconds;
}

MEASUREMENT(MPI_IO_open_close, .doc = "Open a file, write one byte from every rank, and close it.",
            .params = create_params, .run = time_open_close, .plan = plan_one_byte,
            .setup = setup_with_file, FILE_FRAME);

static void setup_on_rank_0(struct trial *t)
{
    ((struct io_job *)t->state)->scope = FILE_OF_RANK_0;
    setup(t);
}

static double time_delete(struct trial *t)
{
    struct io_job *job = t->state;
    if (t->rank > 0)
        return NO_TIME;
    create_file(t, MPI_COMM_SELF, t->send_bytes);
    if (job->failed)
        return NO_TIME;
    trial_start(t);
    io_delete(job);
    return trial_stop(t);
}

MEASUREMENT(MPI_IO_delete, .doc = "Delete a file, on rank 0.", .params = count_params,
            .run = time_delete, .send = ONE_BLOCK, .unsynchronised = true, .plan = plan,
            .setup = setup_on_rank_0, FILE_FRAME);

static double time_delete_on_close(struct trial *t)
{
    io_open(t->state, t->comm, MPI_MODE_WRONLY | NEW_FILE);
    give_size(t, t->send_bytes);
    io_sync(t->state);
    return time_closing(t->state);
}

MEASUREMENT(MPI_IO_delete_on_close, .doc = "Close a file that the close deletes.",
            .params = count_params, .run = time_delete_on_close, .send = ONE_BLOCK, .plan = plan,
            .setup = setup, FILE_FRAME);

static void plan_preallocate(struct trial *t)
{
    plan(t);
    items_require(t, "count", ((const struct file_args *)t->args)->count, 1);
}

static double time_preallocate(struct trial *t)
{
    const struct file_args *a = t->args;
    struct io_job *job = t->state;
    io_open(job, t->comm, MPI_MODE_RDWR | NEW_FILE | io_unique());
    if (!io_start(job))
        return finish(job, NO_TIME);
    io_preallocate(job, a->count);
    if (a->with_sync)
        io_sync(job);
    double seconds = io_stop(job);
    io_expect_size(job, a->count);
    return finish(job, seconds);
}

MEASUREMENT(MPI_IO_preallocate, .doc = "Reserve space for a new file.",
            .params = preallocate_params, .run = time_preallocate, .plan = plan_preallocate,
            .setup = setup, FILE_FRAME);

static const struct seek {
    struct variant id;
    void (*call)(struct io_job *job, int64_t offset);
    bool shared;
} seeks[] = {
    { { "MPI_IO_file_seek", "One seek of each rank's own pointer." }, io_seek, false },
    { { "MPI_IO_file_seek_shared", "One seek of the shared pointer." }, io_seek_shared, true },
};

static const struct param seek_params[] = {
    ITEM_PARAM(memsize, PARAM_INT64, "items in each rank's part of the file"),
    ITEM_PARAM(blocklen, PARAM_INT64, "items from one target to the next"), THREE_TYPES, PARAM_END
};

struct seeker {
    struct items items;
    int64_t calls;
};

static void plan_seek(struct trial *t)
{
    const struct item_args *a = t->args;
    t->bytes = 0;
    if (items_plan(t, sizeof(struct seeker)) && items_require(t, "memsize", a->memsize, 1))
        items_require(t, "blocklen", a->blocklen, 1);
}

static void setup_seek(struct trial *t)
{
    const struct seek *seek = t->variant;
    struct items *items = t->state;
    const struct item_args *a = t->args;
    int64_t reach = size_times(a->memsize, seek->shared ? 1 : t->size);
    if (!items_begin(items, 0, reach))
        return;
    io_open(&items->job, t->comm, MPI_MODE_RDWR | NEW_FILE | io_unique());
    io_set_view(&items->job, 0, a->etype, a->filetype, io_settings.datarep);
    items_reserve(items, reach);
}

static int64_t next_target(const struct trial *t, bool shared, int64_t call)
{
    const struct item_args *a = t->args;
    int64_t blocks = a->memsize / a->blocklen;
    if (shared)
        return blocks ? call % blocks * a->blocklen : 0;
    return (t->rank + call / (blocks + 1)) % t->size * a->memsize +
           call % (blocks + 1) * a->blocklen;
}

static double time_seek(struct trial *t)
{
    const struct seek *seek = t->variant;
    struct seeker *s = t->state;
    int64_t offset = items_offset(&s->items, next_target(t, seek->shared, s->calls++));
    trial_start(t);
    seek->call(&s->items.job, offset);
    return trial_stop(t);
}

FAMILY(seeks, .params = seek_params, .example = "4096, 1024, " BYTE_TYPES, .run = time_seek,
       .plan = plan_seek, .setup = setup_seek, FILE_FRAME);
