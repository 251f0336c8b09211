/* ring.h: the ordered channel of a connection: cells at the receiver, filled by sends or, with
 * op=write, by RDMA writes. The immediate data says what a cell holds and returns credits, and the
 * seal follows the data. A sender's last credit is kept for returning credits, or both ends could
 * starve. */
#pragma once
#include "connection.h"

/* What has come: a small message or, with the flow HOLDS_NOTES, some notes. */
struct cell {
    int flow;
    const char *data;
    size_t size;
};
enum { HOLDS_NOTES = LINK_FLOWS, SEAL_BYTES = sizeof(uint32_t) };

int ring_start(struct link *link, struct connection *c);
int ring_send(struct link *link, struct connection *c, struct transfer *small);
void ring_note(struct link *link, struct connection *c, struct note note);
int ring_serve(struct link *link, struct connection *c);

/* The cell that this completion filled is the caller's until it gives it back. */
int ring_take(struct link *link, struct connection *c, const struct ibv_wc *completion,
              struct cell *cell);
int ring_give_back(struct link *link, struct connection *c);
