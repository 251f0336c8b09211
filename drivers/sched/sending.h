/* sending.h: from posted sends to packets. A rail is idle while it has no send of ours unfinished.
 */
#pragma once
#include "state.h"

void enqueue(struct sched *s, struct peer *peer, struct request *request);
int sched_post_send(struct link *link, struct transfer *send);
int take_grant(struct link *link, struct peer *peer, uint64_t number);
int feed_rails(struct link *link, struct peer *peer);
