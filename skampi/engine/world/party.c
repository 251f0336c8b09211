#include "engine/world/party.h"
#include "base/memory.h"
#include "engine/world/agree.h"
#include <skampi/arithmetic.h>
#include <stdlib.h>

/* SplitMix64's finaliser. */
static uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Each member adds its own number, and takes away that of the next one. */
uint64_t party_token(struct party party)
{
    if (party.size == 0)
        return 0;
    uint64_t base = scramble(party.key);
    return scramble(base + party.rank) - scramble(base + (party.rank + 1) % party.size);
}

struct attendee {
    uint64_t key;
    int world_rank, size;
};

static int by_key(const void *left, const void *right)
{
    const struct attendee *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static void judge(struct attendee *all, int *verdicts)
{
    qsort(all, world.size, sizeof *all, by_key);
    int least = NO_PARTY_IS_WHOLE;
    for (int first = 0, end = 0; first < world.size; first = end) {
        while (end < world.size && all[end].key == all[first].key)
            end++;
        for (int i = first; end - first == all[first].size && i < end; i++) {
            verdicts[all[i].world_rank] = OWN_PARTY_IS_WHOLE;
            least = ANOTHER_PARTY_IS_WHOLE;
        }
    }
    for (int rank = 0; rank < world.size; rank++)
        verdicts[rank] = larger(verdicts[rank], least);
}

enum roll_call party_call_roll(struct party party)
{
    size_t count = world.rank == 0 ? world.size : 0;
    struct attendee own = { party.key, world.rank, party.size };
    struct attendee *all = allocate(count, sizeof *all);
    int verdict, *verdicts = allocate(count, sizeof *verdicts);
    COLLECTIVELY(Gather, Igather, &own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0,
                 world.comm);
    if (world.rank == 0)
        judge(all, verdicts);
    COLLECTIVELY(Scatter, Iscatter, verdicts, 1, MPI_INT, &verdict, 1, MPI_INT, 0, world.comm);
    free(all);
    free(verdicts);
    return (enum roll_call)verdict;
}
