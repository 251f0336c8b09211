/* tagged.h: what the drivers share whose library matches tags, registers memory, and connects only
 * when it first has something to send. */
#pragma once
#include <skampi/driver.h>

/* The bits are the lowest, since providers keep some of the highest for themselves. */
static inline uint64_t tag_of(int sender, int flow)
{
    return (uint64_t)sender * LINK_FLOWS + (uint64_t)flow;
}

/* Collective. Has any rank a peer on another host? */
bool spans_hosts(const struct link *link);

/* Collective, even after a failure. Ends `connect`, whose status so far it takes and returns.
 * A message goes each way between all peers, so that no measurement pays for connecting. */
int greet_peers(struct link *link, int status);

/* Returns -1. */
int fail_to_pin(struct link *link, size_t size, const char *why);

/* The library's handles of pinned memory. A zeroed struct is empty. */
struct pins {
    struct pin {
        uintptr_t start, end;
        void *handle;
    } * items;
    size_t count, capacity;
};

void pins_add(struct link *link, struct pins *pins, void *memory, size_t size, void *handle);
/* Both return a handle, or NULL if there is none. */
void *pins_take(struct pins *pins, const void *memory);
void *pins_find(const struct pins *pins, const struct transfer *transfer);
