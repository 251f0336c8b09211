/* catalog.h: find, create and remove files. One rank does this for all, by asking every folder
 * what it holds: the manifests say where a file is, whoever opens it. */
#pragma once
#include "network.h"

struct piece {
    uint64_t id;
    int node;
};

/* Where a file is. pieces[0] is its home. Whoever has a place frees its pieces. */
struct place {
    char name[STORED_NAME_BYTES];
    struct manifest manifest;
    int piece_count;
    struct piece *pieces;
};

/* These need place->name, and fill in the rest. */
int localdisk_catalog_find(const struct reach *reach, struct place *place);
/* A new file gets the layout of shape. It lies on the nodes whose ranks_on_node is not 0. */
int localdisk_catalog_open(const struct reach *reach, int amode, const struct manifest *shape,
                           const int *ranks_on_node, struct place *place);

/* A file is replaced whole or not at all. The mode LOCALDISK_SUCCESSOR opens a new file beside it,
 * which nobody else sees. Once that is complete and synced, each node puts its piece in the old
 * one's place. As soon as one node has done so, the new file is the one that is found, even if the
 * job dies there. */
enum { LOCALDISK_SUCCESSOR = 1 << 30 };
/* Makes the successor at this place the file of its name, or else removes it. */
int localdisk_catalog_settle(const struct reach *reach, const struct place *place, bool keep);

int localdisk_catalog_remove(const struct reach *reach, const char *name);

/* NULL if the file has none there. */
const struct piece *localdisk_piece_on(const struct place *place, int node);

int localdisk_name_place(const char *filename, struct place *place);

/* A call about one object of the file. */
struct call localdisk_call(const struct place *place, int node, enum operation operation,
                           enum object_kind kind, uint64_t number);
/* These three are about the index and the list of members, which the home keeps. */
int localdisk_home_length(const struct reach *reach, const struct place *place,
                          enum object_kind kind, int64_t *length);
int localdisk_home_read(const struct reach *reach, const struct place *place, enum object_kind kind,
                        struct span span, void *data);
int localdisk_home_append(const struct reach *reach, const struct place *place,
                          enum object_kind kind, void *data, int64_t bytes);
