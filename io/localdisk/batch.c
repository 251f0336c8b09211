#include "batch.h"

#include <stdlib.h>
#include <string.h>

/* Parts up to this size are copied, so that they can share a request. Larger ones go in place. */
enum { COPY_LIMIT = 32 << 10 };
/* A request to this rank's own folder needs no buffer; this only limits how long it holds a lock.
 */
enum { LOCAL_REQUEST_BYTES = 16 << 20 };

struct batch_slot {
    bool scattered; /* its parts are not side by side in memory, so they pass through staging */
    struct span spans[MAX_REQUEST_SPANS];
    char *memory[MAX_REQUEST_SPANS];
    char staging[MAX_REQUEST_BYTES];
};

static void copy_staging(const struct call *call, struct batch_slot *slot)
{
    char *staged = slot->staging;
    for (int i = 0; i < call->request.span_count; staged += slot->spans[i++].bytes) {
        if (call->request.operation == OP_WRITE)
            memcpy(staged, slot->memory[i], slot->spans[i].bytes);
        else
            memcpy(slot->memory[i], staged, slot->spans[i].bytes);
    }
}

int localdisk_batch_flush(struct batch *batch)
{
    int count = batch->count;
    batch->count = 0;
    for (int i = 0; i < count; i++) {
        struct batch_slot *slot = batch->slots[i];
        batch->calls[i].spans = slot->spans;
        batch->calls[i].data = slot->scattered ? slot->staging : slot->memory[0];
        if (slot->scattered && batch->operation == OP_WRITE)
            copy_staging(&batch->calls[i], slot);
    }
    int error = localdisk_run(batch->reach, batch->calls, count);
    for (int i = 0; !error && i < count; i++)
        if (batch->slots[i]->scattered && batch->operation == OP_READ)
            copy_staging(&batch->calls[i], batch->slots[i]);
    return error;
}

static bool try_to_join(struct call *call, struct batch_slot *slot, struct span span, char *memory)
{
    struct request *request = &call->request;
    int count = request->span_count;
    if (count == MAX_REQUEST_SPANS || request->bytes + span.bytes > MAX_REQUEST_BYTES)
        return false;
    struct span *last = &slot->spans[count - 1];
    bool adjoins = slot->memory[count - 1] + last->bytes == memory;
    if (!adjoins && span.bytes > COPY_LIMIT)
        return false;
    slot->scattered |= !adjoins;
    request->bytes += span.bytes;
    if (adjoins && last->offset + last->bytes == span.offset) {
        last->bytes += span.bytes;
    } else {
        slot->spans[count] = span;
        slot->memory[request->span_count++] = memory;
    }
    return true;
}

static int add_part(struct batch *batch, int node, uint64_t number, struct span span, char *memory)
{
    for (int i = batch->count - 1; i >= 0; i--) {
        struct call *call = &batch->calls[i];
        if (call->node != node || call->request.number != number)
            continue;
        if (try_to_join(call, batch->slots[i], span, memory))
            return 0;
        break;
    }
    int error = batch->count == BATCH_CALLS ? localdisk_batch_flush(batch) : 0;
    if (error)
        return error;
    int i = batch->count;
    if (!batch->slots[i] && !(batch->slots[i] = malloc(sizeof(struct batch_slot)))) {
        batch->count = 0;
        return FAIL_NO_MEMORY();
    }
    struct call *call = &batch->calls[batch->count++];
    *call = localdisk_call(batch->place, node, batch->operation, batch->kind, number);
    call->request.value = batch->kind == OBJECT_LOG; /* a stripe may end early, but no log */
    call->request.bytes = span.bytes;
    call->request.span_count = 1;
    batch->slots[i]->scattered = false;
    batch->slots[i]->spans[0] = span;
    batch->slots[i]->memory[0] = memory;
    return 0;
}

int localdisk_batch_add(struct batch *batch, int node, uint64_t number, struct span span,
                        char *memory)
{
    int64_t most = node == batch->reach->disks->node ? LOCAL_REQUEST_BYTES : MAX_REQUEST_BYTES;
    int error = 0;
    for (int64_t done = 0; !error && done < span.bytes; done += most) {
        struct span part = { span.offset + done, smaller(span.bytes - done, most) };
        error = add_part(batch, node, number, part, memory + done);
    }
    return error;
}

void localdisk_batch_free(struct batch *batch)
{
    for (int i = 0; i < BATCH_CALLS; i++)
        free(batch->slots[i]);
}
