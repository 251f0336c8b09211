#include "engine/world/meeting.h"
#include "engine/world/watchdog.h"
#include <limits.h>
#include <skampi/arithmetic.h>
#include <string.h>

static bool failure_is_known;
static uint64_t rounds;

/* Only the maximum of each crosses ranks, so a value whose lowest is wanted travels negated. An
 * errand is a purpose in the upper half, and its place in the file in the lower. */
enum { FIRST_FAILED, SOME_ARE_WELL, HIGHEST_ERRAND, LOWEST_PURPOSE, SOME_MEET_APART, OWN_VALUES };

/* What ranks tell each other in one round of a meeting. */
struct news {
    int64_t max[OWN_VALUES + MOST_SHARED_VALUES];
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
    if (meeting->shared)
        memcpy(news.max + OWN_VALUES, meeting->shared, meeting->shared_size);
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
    if (meeting->shared)
        memcpy(meeting->shared, news->max + OWN_VALUES, meeting->shared_size);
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
