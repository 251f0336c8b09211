/* loading.h: from the file that a link's option names to its map. Only rank 0 reads it. */
#pragma once
#include "map.h"
#include <skampi/driver.h>

/* A driver's `check`. Without a launcher it tells what it can. */
int topology_check(struct link *);

/* Collective. The map lasts as long as the link; NULL on all ranks if it fails. */
const struct map *topology_share(struct link *);

/* Makes the clusters known to measurements. */
void topology_publish(struct link *, const struct map *);
