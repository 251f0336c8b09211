/* lanes.h: matching messages, and moving the large ones without a copy. Each grant is answered by
 * exactly one work request on its lane: a piece of the message, or nothing if that turned out
 * small. */
#pragma once
#include "connection.h"

int lanes_post_send(struct link *link, struct transfer *send);
int lanes_post_recv(struct link *link, struct transfer *receive);
int lanes_matched(struct link *link, struct transfer *receive, uint64_t cookie);
int lanes_serve(struct link *link, struct connection *c);
void lanes_sent(struct link *link, struct connection *c, enum queue queue);
int lanes_received(struct link *link, struct connection *c, enum queue queue,
                   const struct ibv_wc *completion);
