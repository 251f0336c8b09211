/* As another job might, sends 5 MiB over loopback, to itself, during the first probe of the path.
 */
#include "fault.h"
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

enum { PROBE_PIECE = 512 << 10, DATAGRAMS = 160 };

static void burst(void)
{
    static char data[32 << 10];
    struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = socket(AF_INET, SOCK_DGRAM, 0), sent = 0;
    if (bind(fd, (struct sockaddr *)&own, sizeof own) == 0 &&
        getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own }) == 0)
        while (sent < DATAGRAMS &&
               sendto(fd, data, sizeof data, 0, (struct sockaddr *)&own, sizeof own) > 0)
            sent++;
    close(fd);
    fprintf(stderr, "a burst of %d datagrams\n", sent);
}

int PMPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    static __typeof__(PMPI_Isend) *real;
    static int pieces;
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "PMPI_Isend");
    if (count == PROBE_PIECE && pieces++ == 0)
        burst();
    return real(buffer, count, type, to, tag, comm, request);
}
