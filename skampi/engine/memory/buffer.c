#include "engine/memory/buffer.h"
#include "engine/world/mpi_errors.h"
#include "engine/world/watchdog.h"
#include <inttypes.h>
#include <skampi/arithmetic.h>
#include <skampi/settings.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LARGEST_FROM_HEAP = 1 << 30, TOUCHED_AT_ONCE = 16 << 20 };

static struct {
    int64_t size, capacity;
    int64_t filled; /* bytes that need no filling */
    char *pool;
    bool from_mpi;
    MPI_Info info;
} buffer = { .size = 64 << 20, .info = MPI_INFO_NULL };

int64_t buffer_size(void)
{
    return buffer.size;
}

static void release_pool(void)
{
    if (buffer.pool && buffer.from_mpi)
        MPI_Free_mem(buffer.pool);
    else if (buffer.capacity > LARGEST_FROM_HEAP)
        munmap(buffer.pool, buffer.capacity);
    else
        free(buffer.pool);
    buffer.pool = NULL;
    buffer.capacity = buffer.filled = skampi_accounts()->buffer_bytes = 0;
}

void buffer_finish(void)
{
    release_pool();
    if (buffer.info != MPI_INFO_NULL)
        MPI_Info_free(&buffer.info);
}

/* malloc would refuse more than the machine has, although small points could run. */
static char *reserve(int64_t size)
{
    if (size <= LARGEST_FROM_HEAP)
        return malloc(size);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

char *buffer_pool(const struct demand *demand, struct error *error)
{
    int64_t wanted = layout_pool_size(buffer.size, demand);
    if (wanted <= buffer.capacity)
        return buffer.pool;
    release_pool();
    struct error refusal = { 0 }, *previous = mpi_errors_catch(&refusal);
    if (!buffer.from_mpi)
        buffer.pool = reserve(wanted);
    else if (MPI_Alloc_mem(wanted, buffer.info, &buffer.pool) != MPI_SUCCESS || refusal.code)
        buffer.pool = NULL;
    mpi_errors_catch(previous);
    if (!buffer.pool) {
        fail(error, EXIT_RUNTIME, NOWHERE, "there is no memory for a buffer of %" PRId64 " bytes",
             wanted);
        hint(error, "every rank has its own; lower the size in set_skampi_buffer");
        return NULL;
    }
    buffer.capacity = wanted;
    return buffer.pool;
}

int buffer_replace(int64_t size, const MPI_Info *info, struct error *error)
{
    buffer_finish();
    buffer.size = size < SIZE_BEYOND_ANY_BUFFER / 2 ? size : SIZE_BEYOND_ANY_BUFFER / 2;
    buffer.from_mpi = info;
    if (info && *info != MPI_INFO_NULL)
        MPI_Info_dup(*info, &buffer.info);
    const struct settings *settings = skampi_settings();
    struct demand alignments = { .send_alignment = settings->send_alignment,
                                 .recv_alignment = settings->recv_alignment };
    return buffer_pool(&alignments, error) ? 0 : -1;
}

void buffer_touch(int64_t bytes)
{
    while (buffer.filled < bytes) {
        int64_t piece = smaller(bytes - buffer.filled, TOUCHED_AT_ONCE);
        memset(buffer.pool + buffer.filled, BUFFER_FILL, piece);
        buffer.filled += piece;
        if (buffer.filled < bytes)
            watchdog_advance();
    }
    skampi_accounts()->buffer_bytes = larger(skampi_accounts()->buffer_bytes, buffer.filled);
}

void buffer_refill(void)
{
    buffer.filled = 0;
}
