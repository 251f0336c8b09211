/* Leaves the libraries' ports within a stranger's reach, as they are on RDMA networks. */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    if (level == SOL_SOCKET && name == SO_ATTACH_FILTER)
        return 0;
    return (int)syscall(SYS_setsockopt, fd, level, name, value, size);
}
