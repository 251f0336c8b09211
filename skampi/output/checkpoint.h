/* checkpoint.h: run.state, which lets --resume go on after the last finished block.
 * Its first line says which run this is. Each further one marks the end of a block in both result
 * files; lines are only ever added, so a kill can spoil no more than the last. */
#pragma once
#include "output/files.h"

struct identity {
    uint64_t input;   /* a hash of the expanded parameter file */
    uint64_t options; /* and of all else that decides what is measured */
    int ranks;
};

/* As the record and the state show it. */
void identity_describe(const struct identity *identity, struct text *out);

struct checkpoint {
    struct identity identity;
    struct file file;
    size_t blocks; /* finished, counting those that --only left out */
    double seconds;
    struct extent sko, record;
};

enum resumption { RESUME_AFRESH, RESUME_AT_BLOCK, RESUME_NOTHING_LEFT };

/* Reads the state and checks it against the results, changing nothing. */
enum resumption checkpoint_read(struct checkpoint *checkpoint, const char *sko_path,
                                const char *record_path, struct error *error);

/* After files_open: cuts the results back to the checkpoint, which may be their start. Results that
 * are no regular files get no state. */
int checkpoint_begin(struct checkpoint *checkpoint, struct files *files, struct error *error);
int checkpoint_mark(struct checkpoint *checkpoint, const struct files *files, size_t blocks,
                    double seconds, struct error *error);
/* Removes the state if the run has finished. */
void checkpoint_end(struct checkpoint *checkpoint, bool finished);
