/* end.h: the engine's side of a link, shared by the files of this folder. */
#pragma once
#include "base/layer_name.h"
#include "base/memory.h"
#include "base/text.h"
#include <skampi/driver.h>

/* In rising order of weight, where ranks differ. */
enum link_health { LINK_WELL, LINK_LACKING, LINK_ALARMED, LINK_BEREFT, LINK_FAILED };

/* On a link's `comm`. */
enum { OFFER_TAG = 1, GROUP_LINGER_TAG, WORLD_LINGER_TAG, ALARM_TAG };

/* What a link shares with all that it owns. */
struct stack {
    enum link_health health;
    struct error error;
    bool agreed; /* every rank has this error */
    uint64_t activity;
    struct link_note {
        char *name, *text;
    } * notes;
    size_t note_count;
    struct place *places; /* by world rank, if a driver has set them */
};

struct end {
    struct link link; /* first, so that each converts to the other */
    struct stack *stack;
    struct driver driver; /* with the engine's calls where it has none */
    char *text;
    struct layer_name name;
    int depth;
    bool opened; /* so the driver must close it */
    struct arena arena;
    int *slots; /* by world rank; -1 for no peer */
    struct text *offers;
    struct end **owned;
    size_t owned_count;
    MPI_Request *alarms; /* by slot, once they are raised */

    struct inbox *inboxes; /* flows.c */
    size_t early_bytes;
    struct framer *framers; /* framing.c */
};

static inline struct end *end_of(const struct link *link)
{
    return (struct end *)link;
}

/* In open.c. The end must be closed, however these went. */
struct end *end_check(struct stack *stack, const char *layer);
struct end *end_open(struct stack *stack, const char *layer, const int *peers, int peer_count);
void end_close(struct end *end);
void stack_free(struct stack *stack);

/* In failure.c: ends the link with this error, in the name of its layer. */
int end_with_error(struct end *end, enum link_health health, const struct error *why);
/* A rank whose link has ended tells its peers over MPI, so that none waits out its timeout. */
void end_raise_alarm(struct end *end);
/* Ends the link if a peer has done so. */
void end_listen_for_alarm(struct end *end);
/* Collective, once the ranks have agreed on a failure: leaves no alarm under way. */
void end_clear_alarms(struct end *end);

/* In options.c: finds the driver, and checks the name against it. */
int end_read_name(struct end *end);

/* In transfers.c. A barrier over `count` world ranks (all, if NULL) that keeps the link moving:
 * a peer may still need an acknowledgement, or a relay. */
void end_linger(struct end *end, const int *ranks, int count, int place);

/* In flows.c. */
void flows_start(struct end *end);
void flows_finish(struct end *end);

/* In framing.c. */
void framing_start(struct end *end);
