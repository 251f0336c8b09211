#include "tagged.h"
#include <string.h>

bool spans_hosts(const struct link *link)
{
    int remote = false;
    for (int slot = 0; slot < link->peer_count; slot++)
        remote |= !link->peers[slot].same_host;
    PMPI_Allreduce(MPI_IN_PLACE, &remote, 1, MPI_INT, MPI_LOR, link->comm);
    return remote;
}

static int exchange_greetings(struct link *link)
{
    struct greeting {
        struct transfer in, out;
    } *greetings = link_alloc(link, link->peer_count, sizeof *greetings);
    for (int slot = 0; slot < link->peer_count; slot++)
        if (link_receive(link, &greetings[slot].in, link->peers[slot].rank, 0, NULL, 0) ||
            link_send(link, &greetings[slot].out, link->peers[slot].rank, 0, NULL, 0))
            return -1;
    for (int slot = 0; slot < link->peer_count; slot++)
        if (link_wait(link, &greetings[slot].out) || link_wait(link, &greetings[slot].in))
            return -1;
    return 0;
}

/* A peer may need this rank's polling until it is through, which it is within the timeout. */
int greet_peers(struct link *link, int status)
{
    status = status ? status : exchange_greetings(link);
    link_linger(link);
    return status;
}

int fail_to_pin(struct link *link, size_t size, const char *why)
{
    link_fail(link, "cannot register %zu bytes: %s", size, why);
    return link_hint(link, "registered memory is locked; raise ulimit -l on every host");
}

void pins_add(struct link *link, struct pins *pins, void *memory, size_t size, void *handle)
{
    if (pins->count == pins->capacity) {
        struct pin *old = pins->items;
        pins->capacity = 2 * pins->capacity + 8;
        pins->items = link_alloc(link, pins->capacity, sizeof *old);
        if (old)
            memcpy(pins->items, old, pins->count * sizeof *old);
    }
    pins->items[pins->count++] =
        (struct pin){ (uintptr_t)memory, (uintptr_t)memory + size, handle };
}

void *pins_take(struct pins *pins, const void *memory)
{
    for (size_t i = pins->count; i-- > 0;) {
        struct pin pin = pins->items[i];
        if (pin.start == (uintptr_t)memory) {
            memmove(&pins->items[i], &pins->items[i + 1], (--pins->count - i) * sizeof pin);
            return pin.handle;
        }
    }
    return NULL;
}

void *pins_find(const struct pins *pins, const struct transfer *transfer)
{
    uintptr_t start = (uintptr_t)transfer->data;
    for (size_t i = 0; i < pins->count; i++)
        if (pins->items[i].start <= start && start + transfer->size <= pins->items[i].end)
            return pins->items[i].handle;
    return NULL;
}
