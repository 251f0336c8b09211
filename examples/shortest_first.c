/* A strategy as a plug-in: the shortest messages get the first places in a packet.
 *
 *     mpicc -shared -fPIC $(pkg-config --cflags skampi) shortest_first.c -o shortest_first.so
 *     mpirun -n 2 skampi --plugin shortest_first.so -i scheduling \
 *         -D 'packed=sched:strategy=shortest_first(tcp)'
 */
#include <skampi/strategy.h>

/* packet_add refuses what does not fit, or would overtake within its flow. */
static void add_up_to(struct packet *packet, size_t size)
{
    for (struct request *request = packet->waiting; request; request = request->next)
        if (request->size <= size)
            packet_add(packet, request);
}

static void pack_shortest_first(struct packet *packet)
{
    add_up_to(packet, 64);
    add_up_to(packet, 1024);
    add_up_to(packet, SIZE_MAX);
    packet_add(packet, packet->piece); /* taken only if nothing else was */
}

STRATEGY(shortest_first, .doc = "Fills each packet with the shortest messages first.",
         .pack = pack_shortest_first);
