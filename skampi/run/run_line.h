/* run_line.h: the first line of the record: what ran, where, and with which library. */
#pragma once
#include "output/checkpoint.h"
#include "run/input.h"

/* Collective. The line, of type "run" or "resume", is whole on rank 0. */
void survey_run(const struct options *options, const struct input *input,
                const struct identity *identity, const char *type, struct text *out);

struct identity survey_identity(const struct options *options, const struct input *input);

/* Needs no running MPI. */
void survey_library(struct text *out);
