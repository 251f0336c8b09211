/* claim.h: keeps a second job away from the result files.
 *
 * File locks cannot do that: on many cluster file systems they fail, or hold on one node only. So
 * the claim on run.sko is the folder .run.sko.claim beside it, which holds one folder named after
 * its holder. Renaming a folder into that place succeeds only while no holder is there, and a
 * holder is removed by its own name, so of two newcomers exactly one wins.
 *
 * The holder counts up in a file there. A newcomer that cannot see the holder's process watches
 * that count, and takes over if it stands still; no two clocks are compared. The holder counts when
 * it writes results. Only if it writes none for seconds does a thread wake up to count for it. */
#pragma once
#include "base/error.h"
#include <pthread.h>
#include <skampi/janitor.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { MOST_CLAIMED = 3 };

/* A zeroed struct holds nothing. It must not move while it holds anything. */
struct claim {
    struct claimed {
        const char *name; /* as the user knows the file; borrowed */
        const char *path; /* absolute, without links; borrowed */
        char *folder;     /* the holder's own */
        char *draft;      /* a name in it; it cannot be used once the claim is lost */
        int fd;           /* of that folder */
    } files[MOST_CLAIMED];
    size_t count, held;
    bool displaced; /* it was taken from a job that may yet wake up, with the files open */
    double renewed_at;
    struct janitor janitor;
    int timer;
    pthread_t thread;
    atomic_bool beating;
    atomic_ullong beats;
};

/* Names a file for claim_take. */
const struct claimed *claim_add(struct claim *claim, const char *name, const char *path);
/* Takes up to 20 seconds if the last holder died on another host. Release it even if this fails. */
int claim_take(struct claim *claim, struct error *error);
/* Fails if another job has taken over. An earlier error stands. */
int claim_renew(struct claim *claim, struct error *error);
/* The same, but it trusts a renewal of the last second, since no newcomer is that quick. */
int claim_check(struct claim *claim, struct error *error);
void claim_release(struct claim *claim);
