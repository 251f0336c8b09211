/* description.h: a topology file as it was written, before any job gives it ranks and hosts.
 * Nothing here knows of MPI or of files. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum {
    TOPOLOGY_FORMAT = 1,
    MAX_TOPOLOGY_BYTES = 64 << 10,
    MAX_STATEMENTS = 64, /* so a set of them fits one word */
    MAX_NAME_BYTES = 63,
    MAX_WORD_BYTES = 255, /* of a layer or a host pattern */
    MAX_NUMBER = 999999,
};

struct mistake {
    int line; /* 0 if the file as a whole is at fault */
    char what[320], advice[256];
};

/* One word that stands for some ranks. */
struct member {
    enum { RANKS, RANKS_FROM, PART, HOSTS, NAMED, ALL_GATEWAYS } kind;
    enum { EVERY, FIRST, LAST } pick;
    int low, high; /* RANKS: both ends. PART: low of high. NAMED: `low` is the statement. */
    const char *word, *pattern;
};

struct statement {
    enum statement_kind { CLUSTER, NETWORK, NODES, GATEWAYS } kind;
    int line;
    const char *name, *layer; /* "" for none */
    struct member *members;
    int member_count;
};

struct description {
    struct statement statements[MAX_STATEMENTS];
    int count;
    char *words; /* owns the text */
    struct member *members;
};
