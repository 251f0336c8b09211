/* input.h: from the command line to a checked program, on every rank.
 * Only rank 0 reads files, so only it needs access to them. */
#pragma once
#include "lang/source.h"
#include "lang/tree.h"
#include "run/options.h"

struct input {
    struct sources sources;
    struct definition *definitions;
    size_t definition_count;
    struct program program;
};

/* Collective. The input must be freed whatever the outcome. */
int input_load(const struct options *options, const struct library *library, struct input *input,
               struct error *error);
void input_free(struct input *input);

bool is_block_wanted(const struct options *options, const struct node *block);
