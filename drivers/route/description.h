/* description.h: a topology file as it was written, before any job gives it ranks and hosts.
 * docs/stacking.md has the format. Nothing here knows of MPI or of files. */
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

/* Returns -1. */
int mistake_at(struct mistake *, int line, const char *advice, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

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

/* Takes any bytes. The description must be freed, however this ends. */
int description_parse(const char *bytes, size_t size, struct description *, struct mistake *);
void description_free(struct description *);

/* The one number of ranks that the file can fit, or 0 if that depends on the job. */
int description_implied_size(const struct description *);

/* Fails if no job could have a path between the first two clusters. */
int description_check_joined(const struct description *, struct mistake *);

/* Patterns have * and ?, and numbers in brackets as Slurm writes them: n[01-16,20]. Case does not
 * matter, and the domain may be left out. */
bool host_pattern_is_valid(const char *pattern);
bool host_pattern_matches(const char *pattern, const char *host);
