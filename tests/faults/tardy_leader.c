/* Rank 0 takes 20 ms to post a receive of data and 1 ms to send it; rank 1 takes 10 ms to send. */
#include "fault.h"

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    spin_us(count && launch_rank() == 0 ? 20000 : 0);
    return PMPI_Irecv(buffer, count, type, from, tag, comm, request);
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    spin_us(!count ? 0 : launch_rank() == 0 ? 1000 : 10000);
    return PMPI_Isend(buffer, count, type, to, tag, comm, request);
}
