/* layer.h: the layer under a point. It stays open for the next point, if that wants the same one
 * between the same ranks. */
#pragma once
#include "engine/point.h"
#include <skampi/driver.h>

/* Every layer has it. */
extern const struct layer_option timeout_option;

/* Which argument names a layer, or -1. */
int layer_argument(const struct measurement *measurement);

/* Local. Fails for a name that is wrong, not for a layer that this machine lacks. */
int layer_check(const char *layer, struct error *error);

/* Collective over the world, around a point for which any rank names a layer; `args` is NULL on
 * ranks outside its communicator. These stay in layer_leave, serving, until the point has ended.
 * A failure to open is the point's own; `error` gets what else goes wrong. */
void layer_enter(const struct point_request *request, const union argument *args,
                 struct error *error);
void layer_leave(struct error *error);
/* On all world ranks alike. */
void layer_close(void);

/* The rest is for a point's ranks. The first ends the point if the link is of no use. */
struct point;
void layer_attach(struct point *point);
/* Collective. Comes between the use of the link and any wait inside MPI. */
void layer_settle(struct point *point);
void layer_reset_counts(void);
void layer_count_operations(int64_t count);
/* Collective. Adds the counts and notes to the point, and takes the regions back. */
void layer_detach(struct point *point);

const char *layer_text(void);
const struct driver *layer_driver(void);
