/* A ring of cells for each direction. A cell's number lies in the cache line of its first bytes, so
 * a small message moves one line from core to core. */
#include <errno.h>
#include <fcntl.h>
#include <skampi/arithmetic.h>
#include <skampi/driver.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CELLS = 32, MANY_PEERS = 8, LARGE_CELL = 16 << 10, SMALL_CELL = 2 << 10, LINE = 128 };

struct cell {
    _Atomic uint32_t number; /* from 1, since the ring began */
    uint32_t length;
    char data[];
};

struct ring {
    uint8_t token[LINK_TOKEN_BYTES];
    _Alignas(LINE) _Atomic uint32_t emptied;
    _Alignas(LINE) char cells[];
};

/* One rank's view of a ring. */
struct cursor {
    struct ring *ring;
    size_t cell_size;
    uint32_t passed;  /* cells */
    uint32_t emptied; /* the writer's latest knowledge */
    size_t taken;     /* by the reader, of its present cell */
};

struct wire {
    struct cursor in, out;
    int descriptor;
};

struct address {
    int pid, descriptor, cell_size;
};

/* The odd line keeps the cells' heads out of each other's cache sets. */
static size_t ring_size(const struct cursor *cursor)
{
    return sizeof(struct ring) + CELLS * (cursor->cell_size + LINE);
}

static struct cell *cell_at(const struct cursor *cursor)
{
    return (struct cell *)(cursor->ring->cells +
                           cursor->passed % CELLS * (cursor->cell_size + LINE));
}

static bool map(struct cursor *cursor, int descriptor)
{
    void *memory = mmap(NULL, ring_size(cursor), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                        descriptor, 0);
    cursor->ring = memory == MAP_FAILED ? NULL : memory;
    return cursor->ring;
}

/* The memory has no name, so no crash can leave it behind, and only a process that may
 * debug this one can open it. */
static int shm_open_rings(struct link *link)
{
    struct wire *wires = link->state = link_alloc(link, link->peer_count, sizeof *wires);
    for (int slot = 0; slot < link->peer_count; slot++) {
        struct wire *wire = &wires[slot];
        if (!link->peers[slot].same_host)
            return link_lack(link, "ranks %d and %d are on different hosts", link->rank,
                             link->peers[slot].rank);
        wire->in.cell_size = link->peer_count > MANY_PEERS ? SMALL_CELL : LARGE_CELL;
        wire->descriptor = memfd_create("skampi", MFD_CLOEXEC);
        if (wire->descriptor < 0 || ftruncate(wire->descriptor, (off_t)ring_size(&wire->in)) ||
            !map(&wire->in, wire->descriptor))
            return link_fail(link, "cannot make shared memory: %s", strerror(errno));
        memcpy(wire->in.ring->token, link->token, sizeof link->token);
        struct address address = { getpid(), wire->descriptor, (int)wire->in.cell_size };
        link_offer(link, slot, &address, sizeof address);
    }
    return 0;
}

static int shm_connect(struct link *link)
{
    for (int slot = 0; slot < link->peer_count; slot++) {
        const struct address *address = link->peers[slot].offer;
        struct cursor *out = &((struct wire *)link->state)[slot].out;
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", address->pid, address->descriptor);
        int descriptor = open(path, O_RDWR | O_CLOEXEC);
        out->cell_size = address->cell_size;
        bool mapped = descriptor >= 0 && lseek(descriptor, 0, SEEK_END) == (off_t)ring_size(out) &&
                      map(out, descriptor);
        if (descriptor >= 0)
            close(descriptor);
        if (!mapped || memcmp(out->ring->token, link->token, sizeof link->token) != 0)
            return link_lack(link, "the memory of rank %d cannot be reached through %s",
                             link->peers[slot].rank, path);
    }
    return 0;
}

static void shm_close(struct link *link)
{
    struct wire *wires = link->state;
    for (struct wire *wire = wires; wire < wires + link->peer_count; wire++) {
        if (wire->in.ring)
            munmap(wire->in.ring, ring_size(&wire->in));
        if (wire->out.ring)
            munmap(wire->out.ring, ring_size(&wire->out));
        if (wire->in.cell_size && wire->descriptor >= 0)
            close(wire->descriptor);
    }
}

/* Copies up to `length` bytes to or from the parts, from `offset` on. Returns how many. */
static size_t copy(const struct iovec *parts, int count, size_t offset, char *flat, size_t length,
                   bool to_parts)
{
    size_t done = 0;
    for (const struct iovec *part = parts; part < parts + count && done < length; part++) {
        size_t skipped = smaller(offset, part->iov_len);
        size_t size = smaller(part->iov_len - skipped, length - done);
        char *place = (char *)part->iov_base + skipped;
        memcpy(to_parts ? place : flat + done, to_parts ? flat + done : place, size);
        offset -= skipped;
        done += size;
    }
    return done;
}

static bool has_room(struct cursor *out)
{
    if (out->passed - out->emptied == CELLS)
        out->emptied = atomic_load_explicit(&out->ring->emptied, memory_order_acquire);
    return out->passed - out->emptied < CELLS;
}

static ssize_t shm_write(struct link *link, int slot, const struct iovec *parts, int count)
{
    struct cursor *out = &((struct wire *)link->state)[slot].out;
    size_t done = 0, room = out->cell_size + LINE - sizeof(struct cell);
    for (size_t length = room; length == room && has_room(out); done += length) {
        struct cell *cell = cell_at(out);
        length = copy(parts, count, done, cell->data, room, false);
        cell->length = (uint32_t)length;
        if (length)
            atomic_store_explicit(&cell->number, ++out->passed, memory_order_release);
    }
    return (ssize_t)done;
}

static ssize_t shm_read(struct link *link, int slot, const struct iovec *parts, int count,
                        bool may_block)
{
    struct cursor *in = &((struct wire *)link->state)[slot].in;
    struct cell *cell = cell_at(in);
    (void)may_block;
    if (atomic_load_explicit(&cell->number, memory_order_acquire) != in->passed + 1)
        return 0;
    size_t done = copy(parts, count, 0, cell->data + in->taken, cell->length - in->taken, true);
    in->taken += done;
    if (in->taken == cell->length) {
        in->taken = 0;
        atomic_store_explicit(&in->ring->emptied, ++in->passed, memory_order_release);
    }
    return (ssize_t)done;
}

DRIVER(shm, .doc = "Bare shared memory, copied in and out: the floor on one node.",
       .open = shm_open_rings, .connect = shm_connect, .close = shm_close, .write = shm_write,
       .read = shm_read, .read_ahead = 256, .in_memory = true);
