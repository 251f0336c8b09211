/* parser.h: from the bytes of a topology file to its statements. */
#pragma once
#include "description.h"

/* Returns -1. */
int mistake_at(struct mistake *, int line, const char *advice, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Takes any bytes. The description must be freed, however this ends. */
int description_parse(const char *bytes, size_t size, struct description *, struct mistake *);
void description_free(struct description *);

/* The one number of ranks that the file can fit, or 0 if that depends on the job. */
int description_implied_size(const struct description *);

/* Fails if no job could have a path between the first two clusters. */
int description_check_joined(const struct description *, struct mistake *);
