/* pins.h: a library's handles of the memory that it has registered. */
#pragma once
#include <skampi/driver.h>

/* Returns -1. */
int fail_to_pin(struct link *link, size_t size, const char *why);

/* A zeroed struct is empty. */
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
void *pins_find(const struct pins *pins, const void *memory, size_t size);
