#include "random.h"
#include <skampi/settings.h>
#include <stdlib.h>

static uint64_t random_bits(void)
{
    static unsigned short state[3];
    static bool seeded;
    if (!seeded) {
        int rank;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        uint64_t seed = (skampi_now() + ((uint64_t)rank << 32)) * 0x9e3779b97f4a7c15;
        for (int i = 0; i < 3; i++)
            state[i] = (unsigned short)(seed >> (16 + 16 * i));
        seeded = true;
    }
    uint64_t high = (uint32_t)jrand48(state);
    return high << 32 | (uint32_t)jrand48(state);
}

uint64_t random_up_to(uint64_t highest)
{
    uint64_t mask = highest ? UINT64_MAX >> __builtin_clzll(highest) : 0, drawn;
    do
        drawn = random_bits() & mask;
    while (drawn > highest);
    return drawn;
}
