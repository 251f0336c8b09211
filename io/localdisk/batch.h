/* batch.h: gather the parts of a transfer into few requests, a bounded number at a time. */
#pragma once
#include "catalog.h"

enum { BATCH_CALLS = 16 };

struct batch_slot;

/* Starts as zeros. The first four fields are the caller's to set while the batch is empty. */
struct batch {
    const struct reach *reach;
    const struct place *place;
    enum operation operation; /* OP_READ or OP_WRITE */
    enum object_kind kind;
    int count;
    struct call calls[BATCH_CALLS];
    struct batch_slot *slots[BATCH_CALLS];
};

/* memory is in use until the next flush. After a failure the batch is empty. */
int localdisk_batch_add(struct batch *batch, int node, uint64_t number, struct span span,
                        char *memory);
int localdisk_batch_flush(struct batch *batch);
void localdisk_batch_free(struct batch *batch);
