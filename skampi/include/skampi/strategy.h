/* strategy.h: adding a strategy to the layer "sched". examples/shortest_first.c is a whole one.
 * A strategy only chooses; sched moves the bytes, and refuses a choice that would break the order
 * within a flow. Both hooks run inside the timed region, and see one peer at a time.
 * These structs may grow at their ends, so use sched's own and make or copy none but a strategy. */
#pragma once
#include <skampi/module.h>

/* A message that fits a packet is copied into one. A larger one is announced, granted by its
 * receiver, and then sent from where it lies, as one piece for each rail that has a share. */
enum request_kind { REQUEST_SMALL, REQUEST_ANNOUNCEMENT, REQUEST_GRANT, REQUEST_PIECE };

struct request {
    struct request *next; /* still leads to the younger ones after packet_add */
    enum request_kind kind;
    int flow;        /* -1 for a grant */
    size_t size;     /* of the message, or of the piece; 0 for a grant */
    uint64_t number; /* rises in the order of posting; a piece has its message's */
};

enum { MAX_RAILS = 8 };

/* One rail, towards this peer. */
struct rail {
    double latency; /* seconds; 0 unless the strategy is `sampled` and there are several rails */
    double speed;   /* bytes a second; likewise */
    size_t backlog; /* bytes of its pieces that are announced, and not sent yet */
};

/* The next packet of an idle rail. */
struct packet {
    struct request *waiting; /* the oldest of all that is not a piece, or NULL */
    struct request *piece;   /* the next for this rail, or NULL */
    const struct rail *const *rails;
    int rail, rail_count;
};

/* False, and nothing happens, if the request is NULL, does not fit, or has an older one of its flow
 * before it. A piece fits only an empty packet, and fills it. */
SKAMPI_API bool packet_add(struct packet *packet, struct request *request);

struct strategy {
    const char *name, *doc;
    /* Calls packet_add. It may leave the packet empty, but not on every rail when all are idle. */
    void (*pack)(struct packet *packet);
    /* Optional: deals a large message's bytes to the rails, whose `shares` are 0 at first. Without
     * it, the rail with the least backlog gets all. */
    void (*share)(const struct rail *const *rails, int rail_count, size_t size, size_t *shares);
    bool sampled; /* several rails are measured as the layer opens */
};

SKAMPI_API void skampi_add_strategy(struct origin origin, const struct strategy *strategy);
/* NULL past the last. */
SKAMPI_API const struct strategy *skampi_strategy(size_t index);

#define STRATEGY(id, ...)                                                                          \
    static const struct strategy strategy_##id;                                                    \
    ON_LOAD(strategy_##id)                                                                         \
    {                                                                                              \
        skampi_add_strategy(SKAMPI_ORIGIN(struct strategy), &strategy_##id);                       \
    }                                                                                              \
    static const struct strategy strategy_##id = { .name = #id, __VA_ARGS__ }
