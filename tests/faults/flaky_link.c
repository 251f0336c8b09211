/* Rank 1 stalls for 10 ms in every 50th send: of those with data, or with FAULT_EMPTY, without. */
#include "fault.h"

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static int calls;
    if (!count == (getenv("FAULT_EMPTY") != NULL) && launch_rank() == 1 && ++calls % 50 == 0)
        spin_us(10000);
    return PMPI_Isend(buffer, count, type, to, tag, comm, request);
}
