/* state.h: a scheduling engine over other layers, its rails, after NewMadeleine.
 *
 * A packet is its number and a row of records, and may take any rail; the receiver unpacks them by
 * number. An announcement says how a large message is shared, so the receiver posts each piece's
 * receive before it grants, and pieces need neither a header nor a copy. They follow in the order
 * of the grants. */
#pragma once
#include "../common/queue.h"
#include <skampi/driver.h>
#include <skampi/strategy.h>

enum { PACKET_FLOW, PIECE_FLOW, SAMPLE_FLOW }; /* of the rails */
enum { PACKETS, REQUESTS, OVERTAKES };         /* link->counts */

typedef uint32_t packet_number;

/* Followed by `length` bytes: a small message; a large one's number and shares; or that number. */
struct record {
    uint16_t kind, flow;
    uint32_t length;
};

/* A zeroed struct is empty. */
struct request_queue {
    struct request *first, *last;
};

struct piece {
    struct request request; /* first, so that each converts to the other */
    struct transfer transfer;
    struct large *whole;
};

/* A message that goes by rendezvous, at either end. */
struct large {
    struct request request; /* its announcement, or its grant; first, likewise */
    struct transfer *transfer;
    uint64_t number; /* its sender's */
    int pieces_left;
    struct large *next;    /* among the announced, or the spare */
    struct piece pieces[]; /* by rail */
};

/* One rail, to one peer. */
struct lane {
    struct rail rail;
    struct link *link;

    bool is_sending, is_listening;
    char *out_packet, *in_packet;
    struct transfer out, in;
    struct transfer_queue out_messages;    /* `out` carries these small ones, */
    struct piece *out_piece;               /* or this */
    struct request_queue granted, awaited; /* pieces to send, and to receive */
};

struct peer {
    int slot, rank;
    struct lane *lanes;
    const struct rail *rails[MAX_RAILS]; /* the lanes', for the strategy */
    struct request_queue waiting;
    struct {
        struct large *first, *last;
    } announced;
    int sending;  /* requests that wait, and lanes that are busy */
    int awaiting; /* grants and pieces that are to come */
    packet_number packed, unpacked;
};

/* link->state */
struct sched {
    const struct strategy *strategy;
    struct link *rails[MAX_RAILS];
    int rail_count;
    size_t largest_small, packet_room;
    struct peer *peers; /* by slot */
    uint64_t posted;
    struct large *spare;
};

static inline struct piece *piece_take(struct request_queue *queue)
{
    struct request *taken = queue->first;
    queue->first = taken->next;
    return (struct piece *)taken;
}
