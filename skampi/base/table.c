#include "base/table.h"
#include "base/memory.h"
#include <stdlib.h>
#include <string.h>

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    const uint64_t basis = 0xcbf29ce484222325;
    hash ^= basis;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash ^ basis;
}

static struct table_entry *entry_for(const struct table *table, const char *name)
{
    for (uint64_t i = hash_bytes(0, name, strlen(name));; i++) {
        struct table_entry *entry = &table->entries[i % table->capacity];
        if (!entry->name || strcmp(entry->name, name) == 0)
            return entry;
    }
}

int table_get(const struct table *table, const char *name)
{
    const struct table_entry *entry = table->count ? entry_for(table, name) : NULL;
    return entry && entry->name ? entry->value : TABLE_ABSENT;
}

static void enlarge(struct table *table)
{
    struct table old = *table;
    table->capacity = 2 * old.capacity + 15;
    table->entries = allocate(table->capacity, sizeof *table->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].name)
            *entry_for(table, old.entries[i].name) = old.entries[i];
    free(old.entries);
}

void table_put(struct table *table, const char *name, int value)
{
    if (2 * table->count >= table->capacity)
        enlarge(table);
    struct table_entry *entry = entry_for(table, name);
    table->count += !entry->name;
    *entry = (struct table_entry){ name, value };
}

void table_free(struct table *table)
{
    free(table->entries);
    *table = (struct table){ 0 };
}
