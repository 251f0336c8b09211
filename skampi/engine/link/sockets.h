/* sockets.h: this process's TCP sockets, which are all that shows of some libraries' traffic. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tcp_socket {
    int fd;
    bool listens;
    struct tcp_address {
        uint8_t host[16]; /* IPv4 is mapped into IPv6 */
        uint16_t port;
    } own, peer;
    uint64_t bytes; /* received, or sent and acknowledged */
};

struct sockets {
    struct tcp_socket *items; /* to be freed */
    size_t count;
};

struct sockets sockets_find(void);
