/* MPI_Bcast takes 100 microseconds, but 300 once a load runs beside it. A load is known by the
 * MPI_Ibarrier that ends it; the first comes in the warm-up. */
#include "fault.h"
#include <stdbool.h>

static bool loaded;

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    loaded = true;
    return PMPI_Ibarrier(comm, request);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    spin_us(loaded ? 300 : 100);
    return PMPI_Bcast(buffer, count, type, root, comm);
}
