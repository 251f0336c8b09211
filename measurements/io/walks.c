#include "walks.h"

enum { TOKEN_TAG, NO_BLOCK_NUMBER = -1 };

int64_t walk_count(const struct walk *walk, int64_t block)
{
    if (block < 0 || block >= walk->blocks)
        return 0;
    return smaller(walk->blocklen, walk->memsize - block * walk->blocklen);
}

static int64_t offset_for(const struct walk *walk, int rank, int64_t block)
{
    return rank * walk->rank_step + block * walk->block_step;
}

int64_t walk_offset(const struct walk *walk, int64_t block)
{
    if (block < 0 || block >= walk->blocks)
        return 0;
    return walk->offsets ? walk->offsets[block] : offset_for(walk, walk->rank, block);
}

static bool is_collective(const struct walk *walk)
{
    return walk->access & IO_COLLECTIVE;
}

/* A rank without this block still takes part in a collective call. */
static void move(struct walk *walk, int64_t block)
{
    int64_t count = walk_count(walk, block);
    if (count || is_collective(walk))
        items_move(&walk->items, walk->writing, walk->access, walk_offset(walk, block),
                   walk->buffer + (count ? block * walk->buffer_step : 0), count);
}

void walk_alone(struct walk *walk)
{
    bool seeks = (walk->access & IO_INDIVIDUAL) && walk->seeks != NO_SEEK;
    for (int64_t i = 0; i < walk->rounds; i++) {
        if (seeks && i < walk->blocks && (i == 0 || walk->seeks == SEEK_EACH))
            io_seek(&walk->items.job, walk_offset(walk, i));
        move(walk, i);
    }
}

/* It seeks only where each rank has a file of its own. */
void walk_in_any_order(struct walk *walk)
{
    for (int64_t i = 0; i < walk->rounds; i++) {
        if (walk->seeks == SEEK_EACH)
            io_seek_shared(&walk->items.job, walk_offset(walk, i));
        move(walk, i);
    }
}

/* One lap of a token, in which each rank moves blocks `first` to `end` - 1. */
static void lap(struct walk *walk, int64_t first, int64_t end, bool is_first, bool is_last)
{
    int rank = walk->rank, size = walk->size;
    if (size > 1 && (rank > 0 || !is_first))
        MPI_Recv(NULL, 0, MPI_BYTE, (rank + size - 1) % size, TOKEN_TAG, walk->tokens,
                 MPI_STATUS_IGNORE);
    for (int64_t i = first; i < end; i++)
        move(walk, i);
    if (size > 1 && (rank < size - 1 || !is_last))
        MPI_Send(NULL, 0, MPI_BYTE, (rank + 1) % size, TOKEN_TAG, walk->tokens);
}

/* The ranks move those blocks one after the other, while the rest pass a count of 0 or wait. */
static void take_turns(struct walk *walk, int64_t first, int64_t end, bool seeking)
{
    for (int turn = 0; turn < walk->size; turn++) {
        if (!is_collective(walk))
            MPI_Barrier(walk->tokens);
        if (seeking)
            io_seek_shared(&walk->items.job, offset_for(walk, turn, first));
        for (int64_t i = first; i < end; i++)
            move(walk, turn == walk->rank ? i : NO_BLOCK_NUMBER);
    }
}

void walk_segments(struct walk *walk)
{
    bool gapless = walk->stride == walk->memsize;
    if (gapless && !is_collective(walk))
        lap(walk, 0, walk->blocks, true, true);
    else if (gapless && walk->blocks == 1)
        move(walk, 0);
    else
        take_turns(walk, 0, walk->blocks, !gapless);
}

static void go_round(struct walk *walk, int64_t rounds)
{
    for (int64_t i = 0; i < rounds; i++) {
        if (is_collective(walk))
            move(walk, i);
        else
            lap(walk, i, i + 1, i == 0, i == rounds - 1);
    }
}

void walk_strides(struct walk *walk)
{
    int64_t gapless = walk->stride == walk->blocklen ? walk->memsize / walk->blocklen : 0;
    go_round(walk, gapless);
    for (int64_t i = gapless; i < walk->blocks; i++)
        take_turns(walk, i, i + 1, true);
}

void walk_rounds(struct walk *walk)
{
    go_round(walk, walk->rounds);
}

/* All ranks need the same offsets, so each pass gives every offset to another rank. */
void walk_own_views(struct walk *walk)
{
    if (!is_collective(walk)) {
        take_turns(walk, 0, walk->blocks, true);
        return;
    }
    for (int pass = 0; pass < walk->size; pass++) {
        for (int64_t call = 0; call < divide_up(walk->blocks + pass, walk->size); call++)
            move(walk, call * walk->size + walk->rank - pass);
        io_seek_shared(&walk->items.job, 0);
    }
}
