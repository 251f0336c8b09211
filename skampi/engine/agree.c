#include "engine/agree.h"
#include "base/memory.h"
#include "engine/watchdog.h"
#include "engine/world.h"
#include <limits.h>
#include <sched.h>
#include <skampi/arithmetic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool failure_is_known;
static uint64_t rounds;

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

enum { FIRST_FAILED, SOME_ARE_WELL, HIGHEST_ERRAND, LOWEST_PURPOSE, SOME_MEET_APART, OWN_VALUES };

/* What ranks tell each other in one round of a meeting. */
struct news {
    int64_t max[OWN_VALUES + MEETING_VALUES];
    /* Sums of tokens: of the last `distance` ranks, and of the last world.size % `distance`. */
    uint64_t window, remainder;
};

/* An allreduce by dissemination, in which idle ranks can sleep and a failed one can give up. The
 * sum of all tokens is left in `remainder`. */
static bool spread(struct news *ours, int64_t patience)
{
    static struct news theirs;
    int64_t distance = 1;
    for (; distance < world.size; distance *= 2) {
        int to = (int)((world.rank + distance) % world.size);
        int from = (int)((world.rank - distance + world.size) % world.size);
        MPI_Request in, out;
        PMPI_Irecv(&theirs, sizeof theirs, MPI_BYTE, from, MEETING_TAG, world.comm, &in);
        PMPI_Isend(ours, sizeof *ours, MPI_BYTE, to, MEETING_TAG, world.comm, &out);
        if (!await_within(&in, patience) || !await_within(&out, patience))
            return false;
        for (size_t i = 0; i < LENGTH_OF(ours->max); i++)
            ours->max[i] = larger(ours->max[i], theirs.max[i]);
        if (world.size & distance)
            ours->remainder = ours->window + theirs.remainder;
        ours->window += theirs.window;
    }
    if (distance == world.size)
        ours->remainder = ours->window;
    return true;
}

/* NULL if the others have not come in time. */
static const struct news *hold_round(const struct meeting *meeting, bool failed, int64_t patience)
{
    static struct news news; /* a round that nobody comes to stays posted */
    news = (struct news){ .max = { [FIRST_FAILED] = failed ? INT_MAX - world.rank : 0,
                                   [SOME_ARE_WELL] = !failed,
                                   [HIGHEST_ERRAND] = (int64_t)meeting->purpose << 32 | meeting->at,
                                   [LOWEST_PURPOSE] = -meeting->purpose,
                                   [SOME_MEET_APART] = meeting->apart },
                          .window = party_token(meeting->party) };
    memcpy(news.max + OWN_VALUES, meeting->values, sizeof meeting->values);
    watchdog_doing("waiting for the others, outside any measurement");
    if (!spread(&news, patience))
        return NULL;
    watchdog_progress_of_all("running the parameter file, or writing results");
    rounds++;
    return &news;
}

static void refuse_stragglers(const struct news *news, struct error *error)
{
    fail(error, EXIT_VALUE, (position)(news->max[HIGHEST_ERRAND] & INT_MAX),
         "only some ranks came here, and they would wait for the others for ever");
    hint(error, "every rank must reach each measure, flush, print_all and collective call; "
                "choose ranks with a communicator, not with if");
}

static void refuse_broken_party(const struct news *news, struct error *error)
{
    fail(error, EXIT_VALUE, (position)(news->max[HIGHEST_ERRAND] & INT_MAX),
         "only some ranks of this communicator came here with it, and they would wait for the "
         "others for ever");
    hint(error, "all ranks of a communicator must use it in the same measurement or collective "
                "call; look for an if that depends on the rank");
}

/* False if this rank must wait for another round, since others have business of their own first. */
static bool conclude(const struct news *news, struct meeting *meeting, struct error *error)
{
    if (news->max[FIRST_FAILED]) {
        share_error(world.comm, (int)(INT_MAX - news->max[FIRST_FAILED]), news->max[SOME_ARE_WELL],
                    error);
    } else if (news->max[SOME_MEET_APART]) {
        enum roll_call answer = OWN_PARTY_IS_WHOLE;
        if (news->remainder)
            answer = party_call_roll(meeting->apart ? meeting->party : (struct party){ 0 });
        if (answer != NO_PARTY_IS_WHOLE)
            return meeting->apart && answer == OWN_PARTY_IS_WHOLE;
        refuse_broken_party(news, error);
    } else if (news->max[HIGHEST_ERRAND] >> 32 != -news->max[LOWEST_PURPOSE]) {
        refuse_stragglers(news, error);
    } else if (news->remainder) {
        refuse_broken_party(news, error);
    }
    memcpy(meeting->values, news->max + OWN_VALUES, sizeof meeting->values);
    return true;
}

static bool meet_within(struct meeting *meeting, struct error *error, int64_t patience)
{
    for (bool over = !world.running || failure_is_known; !over;) {
        const struct news *news = hold_round(meeting, error->code, patience);
        if (!news)
            return false;
        over = conclude(news, meeting, error);
        failure_is_known = error->code != 0;
    }
    return true;
}

uint64_t meeting_rounds(void)
{
    return rounds;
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
