#include "patterns.h"

static void keep_to_own_file(struct walk *w)
{
    w->items.job.scope = FILE_PER_RANK;
    w->items.key = w->rank;
    w->rank = 0;
    w->size = 1;
}

static void arrange_once(struct trial *t, struct transfers *s)
{
    struct walk *w = &s->walk;
    items_require(t, "count", w->memsize, 1);
    if (w->items.args->private)
        keep_to_own_file(w);
    else
        w->seeks = SEEK_ONCE;
    w->blocklen = w->memsize;
    w->rank_step = items_offset(&w->items, w->memsize);
    s->reserved = size_times(w->size, w->memsize);
    s->unordered = true;
}

static void arrange_segmented(struct trial *t, struct transfers *s)
{
    struct walk *w = &s->walk;
    items_require(t, "stride", w->stride, w->memsize);
    w->seeks = SEEK_ONCE;
    w->rank_step = items_offset(&w->items, w->stride);
    w->block_step = items_offset(&w->items, w->blocklen);
    s->reserved = size_times(w->size, w->stride);
}

static void arrange_strided(struct trial *t, struct transfers *s)
{
    struct walk *w = &s->walk;
    items_require(t, "stride", w->stride, w->blocklen);
    w->seeks = SEEK_EACH;
    w->rank_step = items_offset(&w->items, w->stride);
    w->block_step = size_times(w->size, w->rank_step);
    s->reserved = size_times(size_times(w->size, w->blocks), w->stride);
}

static void arrange_separate(struct trial *t, struct transfers *s)
{
    keep_to_own_file(&s->walk);
    arrange_strided(t, s);
    s->walk.seeks = s->walk.stride > s->walk.blocklen ? SEEK_EACH : NO_SEEK;
}

static void arrange_random(struct trial *t, struct transfers *s)
{
    struct walk *w = &s->walk;
    struct ints memsizes = w->items.args->memsizes, blocklens = w->items.args->blocklens;
    if (memsizes.count != t->size || blocklens.count != t->size) {
        trial_reject(t, "memsizes and blocklens need an entry for each of the %d ranks", t->size);
        return;
    }
    for (int rank = 0; rank < t->size; rank++) {
        if (!items_require(t, "each of memsizes", memsizes.items[rank], 1) ||
            !items_require(t, "each of blocklens", blocklens.items[rank], 1))
            return;
        w->rounds = larger(w->rounds, divide_up(memsizes.items[rank], blocklens.items[rank]));
        s->reserved += memsizes.items[rank];
    }
    w->memsize = memsizes.items[t->rank];
    w->blocklen = blocklens.items[t->rank];
    w->seeks = SEEK_EACH;
}

static void arrange_noncontiguous(struct trial *t, struct transfers *s)
{
    struct walk *w = &s->walk;
    (void)t;
    w->items.key = w->items.view_start;
    w->block_step = items_offset(&w->items, w->blocklen);
    s->reserved = w->memsize;
}

static void arrange_sequential(struct trial *t, struct transfers *s)
{
    s->reserved = size_times(t->size, s->walk.memsize);
    s->unordered = true;
}

static const struct param once_params[] = {
    ITEM_PARAM(count, PARAM_INT64, "items for each rank, all in one call"), THREE_TYPES,
    ITEM_PARAM(private, PARAM_INT, "unless 0, each rank has a file of its own"), DACCESS, PARAM_END
};
static const struct param block_params[] = { MEMSIZE_AND_BLOCKLEN, THREE_TYPES, DACCESS,
                                             PARAM_END };
static const struct param stride_params[] = {
    MEMSIZE_AND_BLOCKLEN,
    ITEM_PARAM(stride, PARAM_INT64, "items from one segment or block to the next"), THREE_TYPES,
    DACCESS, PARAM_END
};
static const struct param random_params[] = { ITEM_PARAM(memsizes, PARAM_INTS, "each rank's items"),
                                              ITEM_PARAM(blocklens, PARAM_INTS,
                                                         "each rank's items in one call"),
                                              THREE_TYPES, DACCESS, PARAM_END };

const struct pattern io_patterns[PATTERN_COUNT] = {
    { .writer = { "MPI_IO_write_once", "Each rank writes one block." },
      .reader = { "MPI_IO_read_once", "Each rank reads one block." },
      .params = once_params,
      .example = "4096, " BYTE_TYPES ", 0, 0x111",
      .arrange = arrange_once,
      .walk_shared = walk_in_any_order },
    { .writer = { "MPI_IO_write_segmented",
                  "Each rank writes its own segment of one file, in blocks." },
      .reader = { "MPI_IO_read_segmented",
                  "Each rank reads its own segment of one file, in blocks." },
      .params = stride_params,
      .example = "4096, 1024, 8192, " BYTE_TYPES ", 0x112",
      .arrange = arrange_segmented,
      .walk_shared = walk_segments,
      .in_blocks = true,
      .fills_gaps = true },
    { .writer = { "MPI_IO_write_strided", "The ranks write interleaved blocks of one file." },
      .reader = { "MPI_IO_read_strided", "The ranks read interleaved blocks of one file." },
      .params = stride_params,
      .example = "4096, 1024, 2048, " BYTE_TYPES ", 0x211",
      .arrange = arrange_strided,
      .walk_shared = walk_strides,
      .in_blocks = true },
    { .writer = { "MPI_IO_write_random",
                  "The ranks write interleaved blocks, each of its own size." },
      .reader = { "MPI_IO_read_random",
                  "The ranks read interleaved blocks, each of its own size." },
      .params = random_params,
      .example = "int_array_allgather(MPI_COMM_WORLD, 4096), "
                 "int_array_allgather(MPI_COMM_WORLD, 1024), " BYTE_TYPES ", 0x111",
      .arrange = arrange_random,
      .walk_shared = walk_rounds,
      .in_rounds = true },
    { .writer = { "MPI_IO_write_noncontiguous",
                  "The ranks write one file, each through its own filetype." },
      .reader = { "MPI_IO_read_noncontiguous",
                  "The ranks read one file, each through its own filetype." },
      .params = block_params,
      .example = "4096, 1024, MPI_BYTE, MPI_BYTE, mpi_type_create_subarray({1024 * get_np()}, "
                 "{1024}, {1024 * get_comm_rank(MPI_COMM_WORLD)}, MPI_BYTE), 0x212",
      .arrange = arrange_noncontiguous,
      .walk_shared = walk_own_views,
      .in_blocks = true,
      .own_views = true },
    { .writer = { "MPI_IO_write_separate", "Each rank writes blocks to a file of its own." },
      .reader = { "MPI_IO_read_separate", "Each rank reads blocks from a file of its own." },
      .params = stride_params,
      .example = "4096, 1024, 2048, " BYTE_TYPES ", 0x121",
      .arrange = arrange_separate,
      .walk_shared = walk_in_any_order,
      .in_blocks = true },
    { .writer = { "MPI_IO_write_sequential",
                  "The ranks write a sequential file, by the shared pointer." },
      .reader = { "MPI_IO_read_sequential",
                  "The ranks read a sequential file, by the shared pointer." },
      .params = block_params,
      .example = "4096, 1024, " BYTE_TYPES ", 0x214",
      .arrange = arrange_sequential,
      .walk_shared = walk_in_any_order,
      .in_blocks = true,
      .in_rounds = true,
      .sequential = true },
};
