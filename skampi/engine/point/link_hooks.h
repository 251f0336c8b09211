/* link_hooks.h: what the ranks of a point do with the open layer. */
#pragma once
#include <stdint.h>

struct point;

/* Ends the point if the link is of no use. */
void layer_attach(struct point *point);
/* Collective. Comes between the use of the link and any wait inside MPI. */
void layer_settle(struct point *point);
void layer_reset_counts(void);
/* After each repetition. */
void layer_count_operations(int64_t count);
/* Collective. Adds the counts and notes to the point, and takes the regions back. */
void layer_detach(struct point *point);
