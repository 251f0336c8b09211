/* receiving.h: from packets to receives. No packet is asked for unless something is awaited from
 * its peer, so a sender that runs ahead is held back by the rail, and a silent peer costs no system
 * call. */
#pragma once
#include "state.h"

/* Returns how many packets it has unpacked, or -1. */
int drain_rails(struct link *link, struct peer *peer);
int sched_matched(struct link *link, struct transfer *receive, uint64_t cookie);
