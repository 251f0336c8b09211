/* memory.h: allocation of the program's own small structures.
 * Running out of these ends the process; buffers whose size a user chooses are checked where
 * they are made. */
#pragma once
#include <skampi/arithmetic.h>

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));
char *copy_bytes(const char *bytes, size_t length) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that has only ever grown this way. */
void *grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#define APPEND(items, count, ...)                                                                  \
    ((items) = grow((items), (count), sizeof *(items)), (items)[(count)] = (__VA_ARGS__), (count)++)

/* Allocations that are freed together. A zeroed struct is empty. */
struct arena {
    void **blocks;
    size_t count;
};

void *arena_allocate(struct arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
void arena_free(struct arena *arena);
