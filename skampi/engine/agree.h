/* agree.h: how ranks stay in step, since one that leaves alone hangs the rest.
 * All of these are collective.
 *
 * The engine's own messages go through PMPI_, so that a profiler sees only what is measured.
 * It starts no nonblocking collective unless ranks share cores: under Open MPI, one on a
 * communicator that lives on adds a step to every later poll. */
#pragma once
#include "base/error.h"
#include "engine/party.h"
#include "engine/world.h"
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

enum { TEXT_TAG, MEETING_TAG, MEMBER_PULSE_TAG, OUTSIDER_PULSE_TAG }; /* on world.comm */

/* Gives the core away: at once if it is shared, otherwise when the wait grows long. */
void await(MPI_Request *request);

/* One collective call. MPICH would spin away a whole time slice in a blocking one. */
#define COLLECTIVELY(Name, Iname, ...)                                                             \
    do {                                                                                           \
        MPI_Request request_;                                                                      \
        if (!world.sharing_ranks)                                                                  \
            PMPI_##Name(__VA_ARGS__);                                                              \
        else if (PMPI_##Iname(__VA_ARGS__, &request_) == MPI_SUCCESS)                              \
            await(&request_);                                                                      \
    } while (0)

/* Leaves the largest of each value on every rank. */
void agree_on_max(MPI_Comm comm, int64_t *values, int count);

/* Gives every rank the error of `from`. If `alone`, its message gains that rank's number. */
void share_error(MPI_Comm comm, int from, bool alone, struct error *error);

/* Rank 0's text is copied into the others', which must be empty. */
void share_text(MPI_Comm comm, struct text *text);
void share_text_of(MPI_Comm comm, int from, struct text *text);

/* Rank 0 gets every text that is not empty, its own too, in rank order. */
typedef void text_receiver(void *context, const struct text *text);
void collect_texts(MPI_Comm comm, const struct text *own, text_receiver *receive, void *context);

/* Whatever involves the whole world begins with a meeting. A rank that has failed goes to the next
 * one instead of going on, so all learn of the failure there; so do ranks that have come for
 * different purposes, or with communicators that some of their members have not brought. */
enum purpose { MEET_STAGE, MEET_BLOCK_END, MEET_FLUSH, MEET_MEASURE, MEET_CALL /* and above */ };
enum { MEETING_VALUES = 6 };

struct meeting {
    int purpose;
    position at;
    int64_t values[MEETING_VALUES]; /* each becomes the largest that any rank brought */
    struct party party;
    /* Only the party's members need to come for this purpose. They go on once all other ranks have
     * reached some meeting, where those then wait; `values` are not shared. */
    bool apart;
};

/* `error` may be set already. On failure all ranks hold the error of the lowest failing one. */
int meet(struct meeting *meeting, struct error *error);

/* How many rounds of meetings there have been; the same on all ranks. */
uint64_t meeting_rounds(void);

/* The meeting between the stages of a run. */
int meet_at_stage(struct error *error);

/* For a rank that failed between meetings. False if the others do not come within seconds, as when
 * they wait for this rank inside MPI; only an abort can end the job then. */
bool meet_after_failure(struct error *error);
