/* folder.h: the requests that can be made of a node's folder, and their execution there.
 * A folder keeps no state between requests but its files, so it makes no difference which
 * process or thread of the node executes one. */
#pragma once
#include "fault.h"
#include "manifest.h"

#include <stdbool.h>

enum {
    STORED_NAME_BYTES = 240,
    FOLDER_PATH_BYTES = 2048,
    MAX_REQUEST_BYTES = 2 << 20,
    MAX_REQUEST_SPANS = 4096,
};

struct folder {
    char path[FOLDER_PATH_BYTES];
    char node[NODE_NAME_BYTES]; /* HOST:PATH, for messages */
};

enum operation {
    /* These send data. */
    OP_WRITE,      /* the spans of an object */
    OP_APPEND,     /* to an object */
    OP_MAKE_PIECE, /* from a struct manifest, as the successor if value is set; answers 0 if
                    * the folder already holds such a piece */
    /* These get data. */
    OP_READ,    /* the spans of an object; value says whether all of them must exist */
    OP_LOOK_UP, /* a struct sighting */
    /* These have none. */
    OP_CREATE,         /* an object, with the mode in value */
    OP_LENGTH,         /* answers an object's length */
    OP_RESIZE,         /* an object, to value */
    OP_ALLOCATE,       /* value bytes of an object */
    OP_SYNC,           /* the piece's objects; if value is set, its manifest and its name too */
    OP_DROP_CACHE,     /* of the piece; answers how many bytes stay cached */
    OP_REMOVE_PIECE,   /* answers whether there was one */
    OP_SETTLE,         /* see localdisk_piece_settle */
    OP_POINTER_ADD,    /* value to a shared file pointer; answers what it was */
    OP_POINTER_SET,    /* to value */
    OP_POINTER_REMOVE, /* if it was ever used */
    OP_TRY_LOCK,       /* answers whether the lock with this number was free */
    OP_UNLOCK,
};

enum object_kind { OBJECT_STRIPE, OBJECT_LOG, OBJECT_INDEX, OBJECT_MEMBERS, OBJECT_POINTER };

struct span {
    int64_t offset, bytes;
};

struct request {
    enum operation operation;
    enum object_kind kind;
    uint64_t file_id, number;
    int64_t value, bytes;
    int span_count, tag;
    char name[STORED_NAME_BYTES];
};

struct reply {
    int64_t value;
    struct fault fault;
};

struct sighting {
    bool found, found_next;
    struct manifest manifest, next;
    char node[NODE_NAME_BYTES];
};

static inline bool sends_data(const struct request *request)
{
    return request->bytes > 0 && request->operation <= OP_MAKE_PIECE;
}

static inline bool gets_data(const struct request *request)
{
    return request->bytes > 0 && request->operation > OP_MAKE_PIECE;
}

/* Reads SKAMPI_LOCALDISK_DIR. Returns a number that ranks share if they share the folder. */
uint64_t localdisk_folder_find(struct folder *folder);
/* A failure in the reply names this node. */
void localdisk_folder_execute(const struct folder *folder, const struct request *request,
                              const struct span *spans, void *data, struct reply *reply);
