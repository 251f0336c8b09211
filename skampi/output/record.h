/* record.h: the lines of a .jsonl file, as docs/results.md describes them. */
#pragma once
#include "base/error.h"
#include "base/result.h"
#include "output/label.h"

/* The caller adds the line's other keys between these two. */
void record_open(struct text *out, const char *type);
void record_close(struct text *out);

void record_point(struct text *out, const struct point_name *name, const struct result *result);
void record_block(struct text *out, const char *name, size_t index, double seconds,
                  const char *path);
void record_end(struct text *out, const struct error *error, double seconds);
