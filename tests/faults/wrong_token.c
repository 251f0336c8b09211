/* Spoils the token that the layer tcp shows when it calls: the first 16 bytes that it sends. */
#include <skampi/link.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t send(int fd, const void *data, size_t size, int flags)
{
    uint8_t token[LINK_TOKEN_BYTES];
    if (size == sizeof token && flags == MSG_NOSIGNAL) {
        data = memcpy(token, data, size);
        token[size - 1] ^= 1;
    }
    return syscall(SYS_sendto, fd, data, size, flags, NULL, 0);
}
