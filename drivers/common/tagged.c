#include "tagged.h"

bool spans_hosts(const struct link *link)
{
    int remote = false;
    for (int slot = 0; slot < link->peer_count; slot++)
        remote |= !link->peers[slot].same_host;
    PMPI_Allreduce(MPI_IN_PLACE, &remote, 1, MPI_INT, MPI_LOR, link->comm);
    return remote;
}

static int exchange_greetings(struct link *link)
{
    struct greeting {
        struct transfer in, out;
    } *greetings = link_alloc(link, link->peer_count, sizeof *greetings);
    for (int slot = 0; slot < link->peer_count; slot++)
        if (link_receive(link, &greetings[slot].in, link->peers[slot].rank, 0, NULL, 0) ||
            link_send(link, &greetings[slot].out, link->peers[slot].rank, 0, NULL, 0))
            return -1;
    for (int slot = 0; slot < link->peer_count; slot++)
        if (link_wait(link, &greetings[slot].out) || link_wait(link, &greetings[slot].in))
            return -1;
    return 0;
}

/* A peer may need this rank's polling until it is through, which it is within the timeout. */
int greet_peers(struct link *link, int status)
{
    status = status ? status : exchange_greetings(link);
    link_linger(link);
    return status;
}

int fail_for_room(struct link *link, const struct transfer *receive)
{
    return link_fail(link, "a longer message from rank %d met a receive of %zu bytes",
                     receive->peer, receive->size);
}
