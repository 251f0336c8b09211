/* state.h: a rank's part in a routed layer.
 * A pair that shares a network uses that network's link as it is. The others' messages travel in
 * cells, along lanes on links of their own. A lane leads from one rank to the next, and carries the
 * cells that have the same number of hops still to go. Its receiver posts a fixed number of cells,
 * and its sender sends no more than it has been granted, so memory is bounded over any layer.
 * A cell waits only for a lane with fewer hops to go, and the last rank always takes it: a large
 * message starts only once its receive is posted. So no circle of waits can form. */
#pragma once
#include "map.h"
#include <skampi/driver.h>

enum { RELAYED_BYTES, FRAGMENTS, CROSSING_BYTES };

struct header {
    enum cell_kind {
        WHOLE,   /* a message that fits one cell */
        ASK,     /* a larger one waits at its sender */
        ANSWER,  /* its receive has been posted */
        FRAGMENT /* of it; those of one pair come in order, message by message */
    } kind;
    int from, to, flow;
    uint64_t size;                   /* of the message */
    struct transfer *send, *receive; /* each means something only at its own end */
};

struct cell {
    struct transfer transfer;
    struct header *header; /* the payload follows */
    size_t payload;
    struct lane *home;     /* that received it; NULL if it was filled here */
    struct transfer *ends; /* the message of which it holds the last piece, if filled here */
    struct cell *next;     /* the transfer's own belongs to the link */
};

struct cell_queue {
    struct cell *first, *last;
};

/* One end of a lane. */
struct lane {
    struct link *link;
    int network, rank, hops_left;
    bool is_outgoing;
    struct cell_queue posted;
    uint64_t used, granted; /* cells posted and promised, since the lane was opened */
    uint64_t *grant;        /* as it travels */
    struct transfer granting;
    int depth; /* incoming: how many cells it has */

    /* Outgoing: what waits for a grant. */
    struct cell_queue relayed;
    struct transfer_queue answers, sends;
    bool relayed_last;
};

/* A message that a gateway stores before it forwards. */
struct parcel {
    struct transfer transfer; /* first, so that each converts to the other */
    struct parcel *next_made;
    size_t room;
};

/* The way of one pair's cells, in one direction, from this rank on. */
struct circuit {
    int from, to;
    struct lane *lane;
    struct parcel *filling;
};

/* By slot. */
struct way {
    struct link *direct; /* or */
    struct lane *lane;
    int crossings; /* from one cluster into another */
};

struct route {
    struct way *ways;
    int *slots;                            /* by world rank */
    struct link *busy[2 * MAX_STATEMENTS]; /* the owned links that have peers here */
    int busy_count;

    struct lane *lanes;
    struct circuit *circuits; /* sorted */
    int lane_count, circuit_count;
    size_t fragment;
    bool stores;
    char *memory; /* of cells and grants */
    struct cell_queue spare_cells;
    struct transfer_queue spare_parcels;
    struct parcel *parcels;
};
