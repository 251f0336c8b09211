/* Every send that carries data takes FAULT_SEND_US (100) microseconds longer. */
#include "fault.h"

static double delay(int count)
{
    return count ? setting("FAULT_SEND_US", 100) : 0;
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    spin_us(delay(count));
    return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    spin_us(delay(count));
    return PMPI_Isend(buffer, count, type, to, tag, comm, request);
}
