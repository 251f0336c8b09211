/* Ranks agree after each stage of opening, since one that has failed has no address to send. */
#include "engine/link/open.h"
#include "engine/link/flows.h"
#include "engine/link/framing.h"
#include "engine/link/listeners.h"
#include "engine/link/options.h"
#include "engine/world/agree.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_DEPTH = 8 };

static struct end *make(struct stack *stack, const char *layer, const struct end *owner)
{
    struct end *end = allocate(1, sizeof *end);
    *end = (struct end){ .link = { .comm = MPI_COMM_NULL,
                                   .rank = world.rank,
                                   .size = world.running ? world.size : 0,
                                   .activity = &stack->activity },
                         .stack = stack,
                         .text = copy_string(layer),
                         .depth = owner ? owner->depth + 1 : 1 };
    if (end->depth > MAX_DEPTH)
        link_reject(&end->link, "layers are stacked beyond the limit of %d", MAX_DEPTH);
    else if (end_read_name(end) == 0)
        end->link.timeout_ms = 1000 * link_number(&end->link, timeout_option.name);
    return end;
}

static void check(struct end *end)
{
    for (int i = 0; i < end->link.inner_count && end->stack->health == LINK_WELL; i++)
        link_check_inner(&end->link, end->link.inner[i]);
    if (end->stack->health == LINK_WELL && end->driver.check)
        end->driver.check(&end->link);
}

/* What this build lacks must not hide a mistake beside it; opening finds the lack again. */
int link_check_inner(struct link *link, const char *layer)
{
    struct stack *stack = end_of(link)->stack;
    struct end *inner = make(stack, layer, end_of(link));
    check(inner);
    end_close(inner);
    if (stack->health == LINK_LACKING) {
        stack->health = LINK_WELL;
        stack->error = (struct error){ 0 };
    }
    return stack->health == LINK_WELL ? 0 : -1;
}

struct end *end_check(struct stack *stack, const char *layer)
{
    struct end *end = make(stack, layer, NULL);
    check(end);
    return end;
}

static void list_peers(struct end *end, const int *peers, int peer_count)
{
    struct link *link = &end->link;
    end->slots = link_alloc(link, link->size, sizeof *end->slots);
    end->offers = link_alloc(link, peer_count, sizeof *end->offers);
    link->peers = link_alloc(link, peer_count, sizeof *link->peers);
    for (int i = 0; i < peer_count; i++)
        end->slots[peers[i]] = true;
    for (int rank = 0; rank < link->size; rank++) {
        end->slots[rank] = end->slots[rank] && rank != link->rank ? link->peer_count++ : -1;
        if (end->slots[rank] >= 0)
            link->peers[end->slots[rank]] =
                (struct link_peer){ .rank = rank, .same_host = world_is_on_node(rank) };
    }
}

static void exchange_offers(struct end *end)
{
    struct link *link = &end->link;
    MPI_Request *sends = allocate(link->peer_count, sizeof *sends);
    for (int slot = 0; slot < link->peer_count; slot++)
        PMPI_Isend(end->offers[slot].bytes, (int)end->offers[slot].length, MPI_BYTE,
                   link->peers[slot].rank, OFFER_TAG, link->comm, &sends[slot]);
    for (struct link_peer *peer = link->peers; peer < link->peers + link->peer_count; peer++) {
        MPI_Status status;
        int size;
        PMPI_Probe(peer->rank, OFFER_TAG, link->comm, &status);
        PMPI_Get_count(&status, MPI_BYTE, &size);
        void *offer = link_alloc(link, size, 1);
        PMPI_Recv(offer, size, MPI_BYTE, peer->rank, OFFER_TAG, link->comm, &status);
        peer->offer = offer;
        peer->offer_size = size;
    }
    for (int slot = 0; slot < link->peer_count; slot++)
        await(&sends[slot]);
    free(sends);
}

static void open_driver(struct end *end, struct sockets *listeners)
{
    if (end->driver.library_listens)
        *listeners = listeners_now();
    if (end->driver.open(&end->link))
        link_fail(&end->link, "its driver failed to open, and gave no reason");
    if (end->driver.library_listens)
        *listeners = listeners_since(*listeners);
}

static void connect_driver(struct end *end, const struct sockets *listeners)
{
    struct link *link = &end->link;
    exchange_offers(end);
    if (end->driver.connect(link))
        link_fail(link, "its driver failed to connect, and gave no reason");
    if (link_agree(link) || !end->driver.library_listens)
        return;
    listeners_shut(link, listeners);
    link_agree(link);
}

static void establish(struct end *end, const int *peers, int peer_count)
{
    struct link *link = &end->link;
    link->comm = skampi_copy_comm(world.comm);
    if (SIMULATED && !end->driver.through_mpi && !end->driver.max_inner)
        link_lack(link, "only MPI is simulated");
    if (link->rank == 0 && getentropy(link->token, sizeof link->token))
        link_fail(link, "cannot draw a token: %s", strerror(errno));
    if (link_agree(link))
        return;
    COLLECTIVELY(Bcast, Ibcast, link->token, sizeof link->token, MPI_BYTE, 0, link->comm);
    list_peers(end, peers, peer_count);
    link->state = link_alloc(link, 1, end->driver.state_size);
    flows_start(end);
    if (end->driver.write)
        framing_start(end);
    end->opened = true;
    end->stack->uses_mpi |= end->driver.through_mpi;
    link->registers = end->driver.pin;
    struct sockets listeners = { 0 };
    open_driver(end, &listeners);
    if (link_agree(link) == 0 && end->driver.connect)
        connect_driver(end, &listeners);
    free(listeners.items);
}

struct end *end_open(struct stack *stack, const char *layer, const int *peers, int peer_count)
{
    struct end *end = world.rank == 0 ? end_check(stack, layer) : make(stack, layer, NULL);
    establish(end, peers, peer_count);
    return end;
}

struct link *link_open_inner(struct link *link, const char *layer, const int *peers, int peer_count)
{
    struct end *owner = end_of(link);
    if (link_agree(link))
        return NULL;
    struct end *inner = make(owner->stack, layer, owner);
    APPEND(owner->owned, owner->owned_count, inner);
    establish(inner, peers, peer_count);
    link->registers |= inner->link.registers;
    return owner->stack->health == LINK_WELL ? &inner->link : NULL;
}

void end_close(struct end *end)
{
    for (size_t i = end->owned_count; i-- > 0;)
        end_close(end->owned[i]);
    if (end->opened && end->driver.close)
        end->driver.close(&end->link);
    if (end->opened)
        flows_finish(end);
    for (int slot = 0; slot < end->link.peer_count; slot++)
        text_free(&end->offers[slot]);
    if (end->link.comm != MPI_COMM_NULL)
        MPI_Comm_free(&end->link.comm);
    layer_name_free(&end->name);
    arena_free(&end->arena);
    free(end->owned);
    free(end->text);
    free(end);
}
