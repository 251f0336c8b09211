/* options.h: the command line. */
#pragma once
#include "base/error.h"
#include <stdbool.h>
#include <stddef.h>

struct words {
    const char **items;
    size_t count;
};

struct options {
    char **argv;
    const char *input, *output, *json;
    const char *fabric;
    const char *io;   /* "romio" or "ompio" */
    const char *list; /* the pattern of --list */
    struct words definitions, only, plugins;
    long debug;
    double timeout;
    bool check_only, echo, quiet, validate, threads, resume;
    bool help, version, reference;
};

int options_read(char **argv, struct options *options, struct error *error);
/* Before MPI starts: passes --io on to the library. */
int options_choose_io(const struct options *options, struct error *error);
void options_print_usage(void);
void options_free(struct options *options);
