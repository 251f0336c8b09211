/* naming.h: where in the parameter file a point is, for the result files and for messages. */
#pragma once
#include "lang/host.h"
#include "output/label.h"

struct point_name name_point(const struct node *block, size_t block_index,
                             const struct measure_request *request);
void free_name(struct point_name *name);

void describe_block(const char *name, struct text *out);
void describe_point(const struct point_name *name, struct text *out);

/* How much of its block's loops lies before this pass, from 0 to 1. */
double share_done(const struct frame *innermost);
