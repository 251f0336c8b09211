/* Each send that carries data sleeps for 25 ms first. On rank 0, send number FAULT_STUCK_AT waits
 * for a message that nobody sends. */
#include "fault.h"
#include <unistd.h>

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    static int sends;
    if (count && ++sends == setting("FAULT_STUCK_AT", 0) && launch_rank() == 0)
        PMPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 99, comm, MPI_STATUS_IGNORE);
    if (count)
        usleep(25000);
    return PMPI_Send(buffer, count, type, to, tag, comm);
}
