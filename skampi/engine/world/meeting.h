/* meeting.h: how ranks stay in step, since one that leaves alone hangs the rest.
 * Whatever involves the whole world begins with a meeting. A rank that has failed goes to the next
 * one instead of going on, so all learn of the failure there; so do ranks that have come for
 * different purposes, or with communicators that some of their members have not brought. */
#pragma once
#include "engine/world/agree.h"
#include "engine/world/party.h"

/* Each collective function has a purpose of its own, from MEET_CALL upwards. */
enum purpose { MEET_STAGE, MEET_BLOCK_END, MEET_FLUSH, MEET_MEASURE, MEET_CALL };

struct meeting {
    int purpose;
    position at;
    void *shared; /* optional; fill these two with SHARED */
    size_t shared_size;
    struct party party;
    /* Only the party's members need to come for this purpose. They go on once all other ranks have
     * reached some meeting, where those then wait; nothing is shared. */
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
