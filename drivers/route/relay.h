/* relay.h: cells along lanes; state.h tells why this cannot lock. The ends copy each fragment once;
 * a gateway sends it from where it came in. */
#pragma once
#include "state.h"

int relay_start(struct link *);
int relay_send(struct link *, struct transfer *send);
int relay_matched(struct link *, struct transfer *receive, uint64_t cookie);
/* Deals with all that the owned links have finished. Returns in how many steps, or -1. */
int relay_advance(struct link *);
void relay_stop(struct link *);
