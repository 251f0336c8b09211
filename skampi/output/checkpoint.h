/* checkpoint.h: run.state, which lets --resume go on after the last finished block.
 * Its first line says which run this is. Each further one marks the end of a block in both result
 * files; lines are only ever added, so a kill can spoil no more than the last.
 *
 * A block is called done only once its results are synced. Where blocks are too short for a sync
 * each, their lines begin with "unsynced", and --resume believes them if the results agree. */
#pragma once
#include "base/text.h"
#include "output/files.h"

struct identity {
    uint64_t input;   /* a hash of the expanded parameter file */
    uint64_t options; /* and of all else that decides what is measured */
    int ranks;
};

/* As the record and the state show it. */
void identity_describe(const struct identity *identity, struct text *out);

/* The end of a block. */
struct mark {
    size_t blocks; /* finished, counting those that --only left out */
    double seconds;
    struct extent sko, record;
};

struct checkpoint {
    struct identity identity;
    struct mark start;      /* where this launch goes on */
    double seconds_syncing; /* in this launch */
};

enum resumption { RESUME_AFRESH, RESUME_AT_BLOCK, RESUME_NOTHING_LEFT };

/* Reads the state and checks it against the results, changing nothing. */
enum resumption checkpoint_read(struct checkpoint *checkpoint, const struct files *files,
                                struct error *error);

/* Opens the files, and cuts the results back to the start. */
int checkpoint_begin(const struct checkpoint *checkpoint, struct files *files, struct error *error);
/* `seconds` have passed since the run began. */
int checkpoint_mark(struct checkpoint *checkpoint, struct files *files, size_t blocks,
                    double seconds, struct error *error);
/* Syncs and closes the files. Removes the state unless there is an error, or has been one. */
int checkpoint_end(struct files *files, struct error *error);
