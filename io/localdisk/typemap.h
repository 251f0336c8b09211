/* typemap.h: where the bytes of an MPI datatype lie. It is a tree like the calls that made the
 * type, not a list of blocks, so a vector of a billion elements takes no more memory than one. */
#pragma once
#include "folder.h"

struct typemap_part;

struct typemap {
    int64_t size, extent;
    bool dense;    /* its bytes are one run, in order */
    bool ordered;  /* no basic element starts before an earlier one */
    bool overlaps; /* given that it is ordered */
    int64_t first; /* the displacement of its first byte */
    int64_t end;   /* the displacement after its last byte */
    int64_t part_count;
    struct typemap_part *parts;
    struct typemap *next; /* the root heads a list of all nodes, for freeing */
};

int localdisk_typemap_make(MPI_Datatype type, struct typemap **out);
void localdisk_typemap_free(struct typemap *map); /* takes NULL */

/* With the type repeated without end: the displacement of data byte number position, and how many
 * bytes follow there without a gap (perhaps fewer than do). map->size must not be 0. */
struct span localdisk_typemap_locate(const struct typemap *map, int64_t position);

bool localdisk_type_is_predefined(MPI_Datatype type);
