/* Once MPI runs, rank 0 writes each port of loopback on which it begins to listen into the file
 * "port", and waits until that is gone. So its peers call later than a stranger. */
#include "fault.h"
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int listen(int fd, int backlog)
{
    int status = (int)syscall(SYS_listen, fd, backlog), is_running = 0;
    struct sockaddr_in own = { 0 };
    getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own });
    PMPI_Initialized(&is_running);
    bool is_a_layers = is_running && launch_rank() == 0 && own.sin_family == AF_INET &&
                       own.sin_addr.s_addr == htonl(INADDR_LOOPBACK);
    FILE *file = is_a_layers ? fopen("port", "w") : NULL;
    if (file) {
        fprintf(file, "%d\n", ntohs(own.sin_port));
        fclose(file);
    }
    for (int i = 0; file && i < 3000 && access("port", F_OK) == 0; i++)
        usleep(10000);
    return status;
}
