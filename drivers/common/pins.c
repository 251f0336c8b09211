#include "pins.h"
#include <string.h>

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

void *pins_find(const struct pins *pins, const void *memory, size_t size)
{
    uintptr_t start = (uintptr_t)memory;
    for (size_t i = 0; i < pins->count; i++)
        if (pins->items[i].start <= start && start + size <= pins->items[i].end)
            return pins->items[i].handle;
    return NULL;
}
