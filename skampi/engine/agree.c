#include "engine/agree.h"
#include "base/memory.h"
#include "engine/watchdog.h"
#include "engine/world.h"
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool failure_is_known;

static bool await_within(MPI_Request *request, int64_t patience)
{
    if (SIMULATED && patience == INT64_MAX) /* each test would cost simulated time */
        return PMPI_Wait(request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
    int64_t start = skampi_now();
    for (;;) {
        int done;
        PMPI_Test(request, &done, MPI_STATUS_IGNORE);
        int64_t waited = done ? 0 : skampi_now() - start;
        if (done || waited > patience)
            return done;
        if (waited > MILLISECOND)
            watchdog_listen();
        if (waited > MILLISECOND) /* a nap in proportion bounds what it adds to the wait */
            clock_sleep(waited / 32 < MILLISECOND ? waited / 32 : MILLISECOND);
        else if (world.shares_core || !world.node_size) /* or nobody knows yet */
            sched_yield();
    }
}

void await(MPI_Request *request)
{
    await_within(request, INT64_MAX);
}

void agree_on_max(MPI_Comm comm, int64_t *values, int count)
{
    COLLECTIVELY(Allreduce, Iallreduce, MPI_IN_PLACE, values, count, MPI_INT64_T,
                 world.max_of_int64, comm);
}

static void share_bytes(MPI_Comm comm, int from, void *bytes, size_t size)
{
    COLLECTIVELY(Bcast, Ibcast, bytes, (int)size, MPI_BYTE, from, comm);
}

void share_error(MPI_Comm comm, int from, bool alone, struct error *error)
{
    size_t length = strlen(error->message);
    if (alone)
        snprintf(error->message + length, sizeof error->message - length, " (on rank %d)",
                 world.rank);
    share_bytes(comm, from, error, sizeof *error);
}

void share_text_of(MPI_Comm comm, int from, struct text *text)
{
    size_t length = text->length;
    share_bytes(comm, from, &length, sizeof length);
    text_extend(text, length - text->length);
    share_bytes(comm, from, text->bytes, length);
}

void share_text(MPI_Comm comm, struct text *text)
{
    share_text_of(comm, 0, text);
}

void collect_texts(MPI_Comm comm, const struct text *own, text_receiver *receive, void *context)
{
    int rank, size, length = (int)own->length;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int *lengths = allocate(rank == 0 ? size : 0, sizeof *lengths);
    MPI_Request request;
    COLLECTIVELY(Gather, Igather, &length, 1, MPI_INT, lengths, 1, MPI_INT, 0, comm);
    if (rank > 0 && length) {
        PMPI_Isend(own->bytes, length, MPI_BYTE, 0, TEXT_TAG, comm, &request);
        await(&request);
    }
    if (rank == 0 && length)
        receive(context, own);
    struct text other = { 0 };
    for (int from = 1; rank == 0 && from < size; from++) {
        if (!lengths[from])
            continue;
        text_clear(&other);
        char *bytes = text_extend(&other, lengths[from]);
        PMPI_Irecv(bytes, lengths[from], MPI_BYTE, from, TEXT_TAG, comm, &request);
        await(&request);
        receive(context, &other);
    }
    text_free(&other);
    free(lengths);
}

enum { FIRST_FAILED, SOME_ARE_WELL, HIGHEST_ERRAND, LOWEST_PURPOSE, OWN_VALUES };

enum { ALL_VALUES = OWN_VALUES + MEETING_VALUES };

/* An allreduce by dissemination, in which idle ranks can sleep and a failed one can give up. */
static bool spread_max(int64_t values[ALL_VALUES], int64_t patience)
{
    static int64_t theirs[ALL_VALUES];
    for (int64_t distance = 1; distance < world.size; distance *= 2) {
        int to = (int)((world.rank + distance) % world.size);
        int from = (int)((world.rank - distance + world.size) % world.size);
        MPI_Request in, out;
        PMPI_Irecv(theirs, ALL_VALUES, MPI_INT64_T, from, MEETING_TAG, world.comm, &in);
        PMPI_Isend(values, ALL_VALUES, MPI_INT64_T, to, MEETING_TAG, world.comm, &out);
        if (!await_within(&in, patience) || !await_within(&out, patience))
            return false;
        for (int i = 0; i < ALL_VALUES; i++)
            values[i] = theirs[i] > values[i] ? theirs[i] : values[i];
    }
    return true;
}

static bool meet_within(struct meeting *meeting, struct error *error, int64_t patience)
{
    if (!world.running || failure_is_known)
        return true;
    /* Static, since a meeting that nobody comes to stays posted. */
    static int64_t values[ALL_VALUES];
    values[FIRST_FAILED] = error->code ? INT_MAX - world.rank : 0;
    values[SOME_ARE_WELL] = !error->code;
    values[HIGHEST_ERRAND] = (int64_t)meeting->purpose << 32 | meeting->at;
    values[LOWEST_PURPOSE] = -meeting->purpose;
    memcpy(values + OWN_VALUES, meeting->values, sizeof meeting->values);
    watchdog_doing("waiting for the others, outside any measurement");
    if (!spread_max(values, patience))
        return false;
    watchdog_progress_of_all("running the parameter file, or writing results");
    memcpy(meeting->values, values + OWN_VALUES, sizeof meeting->values);

    if (values[FIRST_FAILED]) {
        share_error(world.comm, (int)(INT_MAX - values[FIRST_FAILED]), values[SOME_ARE_WELL],
                    error);
    } else if (values[HIGHEST_ERRAND] >> 32 != -values[LOWEST_PURPOSE]) {
        fail(error, EXIT_VALUE, (position)(values[HIGHEST_ERRAND] & INT_MAX),
             "only some ranks came here, and they would wait for the others for ever");
        hint(error, "every rank must reach each measure, flush, print_all and collective call; "
                    "choose ranks with a communicator, not with if");
    }
    failure_is_known = error->code != 0;
    return true;
}

int meet(struct meeting *meeting, struct error *error)
{
    if (error->code)
        locate(error, meeting->at);
    meet_within(meeting, error, INT64_MAX);
    return error->code ? -1 : 0;
}

int meet_at_stage(struct error *error)
{
    return meet(&(struct meeting){ .purpose = MEET_STAGE }, error);
}

bool meet_after_failure(struct error *error)
{
    return meet_within(&(struct meeting){ 0 }, error, (int64_t)10 * SECOND);
}
