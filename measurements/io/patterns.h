/* patterns.h: where SKaMPI's seven patterns put each rank's blocks. */
#pragma once
#include "walks.h"

struct transfers {
    struct walk walk;
    int64_t reserved; /* items */
    bool unordered;   /* independent calls on the shared pointer land in any order */
};

struct pattern {
    struct variant writer, reader;
    const struct param *params;
    const char *example;
    void (*arrange)(struct trial *t, struct transfers *s); /* local; part of `plan` */
    void (*walk_shared)(struct walk *walk);
    bool in_blocks;  /* it takes memsize and blocklen */
    bool in_rounds;  /* blocks follow each other round by round, without gaps */
    bool sequential; /* the file is opened so */
    bool own_views;  /* only their filetypes keep the ranks apart */
    bool fills_gaps; /* a file to be read has data between the segments */
};

enum { PATTERN_COUNT = 7 };
extern const struct pattern io_patterns[PATTERN_COUNT];
