/* Says on stderr where the engine's own empty messages go. */
#include "fault.h"
#include <stdio.h>

int PMPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    __typeof__(PMPI_Send) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "PMPI_Send");
    if (count == 0)
        fprintf(stderr, "an empty message to rank %d\n", to);
    return real(buffer, count, type, to, tag, comm);
}
