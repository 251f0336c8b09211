#include "neighbour.h"
#include <skampi/arithmetic.h>
#include <skampi/settings.h>
#include <stdlib.h>

struct seat {
    int node, rank;
};

static int by_node(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    return a->node != b->node ? a->node - b->node : a->rank - b->rank;
}

/* With the ranks in the order of their nodes, a step as long as the fullest node leaves every
 * node, however the launcher placed them; unless that node has more than half of them. */
int io_choose_neighbour(struct trial *t)
{
    struct seat own = { skampi_node(), t->rank }, *seats = trial_alloc(t, t->size, sizeof own);
    MPI_Allgather(&own, 1, MPI_2INT, seats, 1, MPI_2INT, t->comm);
    qsort(seats, t->size, sizeof own, by_node);
    int fullest = 0, place = 0;
    for (int i = 0, run = 0; i < t->size; i++) {
        run = i > 0 && seats[i].node == seats[i - 1].node ? run + 1 : 1;
        fullest = larger(fullest, run);
        place = seats[i].rank == t->rank ? i : place;
    }
    trial_note(t, "written_by", "%s",
               t->size == 1            ? "the same rank"
               : fullest == t->size    ? "another rank of the same node"
               : fullest > t->size / 2 ? "another node, for some ranks"
                                       : "another node");
    return seats[(place + (fullest < t->size ? fullest : 1)) % t->size].rank;
}
