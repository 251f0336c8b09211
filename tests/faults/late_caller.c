/* A layer's socket, known by being bound before it connects, first writes the port that it will
 * call into the file "port", and waits until that is gone. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    __typeof__(connect) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "connect");
    struct sockaddr_in own = { 0 }, peer = { 0 };
    getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own });
    FILE *file = own.sin_family == AF_INET && own.sin_port ? fopen("port", "w") : NULL;
    if (file) {
        __builtin_memcpy(&peer, *(void **)&address, sizeof peer);
        fprintf(file, "%d\n", ntohs(peer.sin_port));
        fclose(file);
    }
    for (int i = 0; file && i < 1000 && access("port", F_OK) == 0; i++)
        usleep(10000);
    return real(fd, address, size);
}
