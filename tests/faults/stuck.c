/* On rank FAULT_RANK, a broadcast of 3 elements waits for a message that nobody sends; or, with
 * FAULT_STOP, the process stops as if its host had. With FAULT_SUSPEND it stops once, and goes on
 * when it is continued. */
#include "fault.h"
#include <signal.h>

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    static int calls;
    if (setting("FAULT_SUSPEND", 0)) {
        if (calls++ == 0)
            raise(SIGSTOP);
    } else if (count == 3 && launch_rank() == setting("FAULT_RANK", 0)) {
        if (setting("FAULT_STOP", 0))
            raise(SIGSTOP);
        PMPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 99, comm, MPI_STATUS_IGNORE);
    }
    return PMPI_Bcast(buffer, count, type, root, comm);
}
