#include "base/free_memory.h"
#include "base/memory.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Slurm and containers set their limits through these. */
static const struct hierarchy {
    const char *marker; /* in /proc/self/cgroup, before the group's path */
    const char *root, *limit, *usage;
    const char *cache[2]; /* files' pages, which the kernel gives back when asked */
} hierarchies[] = {
    { "0::",
      "/sys/fs/cgroup",
      "memory.max",
      "memory.current",
      { "inactive_file ", "active_file " } },
    { ":memory:",
      "/sys/fs/cgroup/memory",
      "memory.limit_in_bytes",
      "memory.usage_in_bytes",
      { "total_inactive_file ", "total_active_file " } },
};

/* The number after `key` at the start of a line, or -1. */
static int64_t number_in(const char *folder, const char *name, const char *key)
{
    char path[PATH_MAX + 64], line[128], *end;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    int64_t number = -1;
    while (file && number < 0 && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        number = strtoll(line + strlen(key), &end, 10);
        number = end == line + strlen(key) ? -1 : number;
    }
    if (file)
        fclose(file);
    return number;
}

static int64_t left_in_groups(const struct hierarchy *hierarchy, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", hierarchy->root, (int)strcspn(group, "\n"), group);
    int64_t left = INT64_MAX;
    for (; strlen(folder) >= strlen(hierarchy->root); *strrchr(folder, '/') = '\0') {
        int64_t limit = number_in(folder, hierarchy->limit, "");
        if (limit < 0 || limit > INT64_MAX / 2)
            continue;
        int64_t used = number_in(folder, hierarchy->usage, "");
        for (size_t i = 0; i < LENGTH_OF(hierarchy->cache); i++)
            used -= number_in(folder, "memory.stat", hierarchy->cache[i]);
        left = smaller(limit > used ? limit - used : 0, left);
    }
    return left;
}

int64_t free_memory(void)
{
    int64_t kibibytes = number_in("/proc", "meminfo", "MemAvailable:");
    int64_t left = kibibytes < 0 ? INT64_MAX : kibibytes * 1024;
    FILE *groups = fopen("/proc/self/cgroup", "r");
    char line[PATH_MAX / 2];
    while (groups && fgets(line, sizeof line, groups)) {
        for (const struct hierarchy *h = hierarchies; h < hierarchies + LENGTH_OF(hierarchies); h++)
            if (strstr(line, h->marker))
                left =
                    smaller(left_in_groups(h, strstr(line, h->marker) + strlen(h->marker)), left);
    }
    if (groups)
        fclose(groups);
    return left;
}
