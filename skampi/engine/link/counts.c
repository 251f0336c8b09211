#include "engine/link/counts.h"
#include "engine/world/agree.h"
#include <stdlib.h>
#include <string.h>

void counts_reset(struct end *end)
{
    memset(end->link.counts, 0, sizeof end->link.counts);
    for (size_t i = 0; i < end->owned_count; i++)
        counts_reset(end->owned[i]);
}

static void add(struct tally *tally, const int64_t *counts, int sign)
{
    for (int i = 0; i < LINK_COUNTERS; i++)
        tally->counts[i] += sign * counts[i];
}

static void add_up(const struct end *end, struct tallies *tallies)
{
    size_t place = 0;
    while (place < tallies->count && tallies->items[place].counters != end->driver.counters)
        place++;
    if (end->driver.counters && place == tallies->count)
        APPEND(tallies->items, tallies->count, (struct tally){ .counters = end->driver.counters });
    if (end->driver.counters)
        add(&tallies->items[place], end->link.counts, 1);
    for (size_t i = 0; i < end->owned_count; i++)
        add_up(end->owned[i], tallies);
}

struct tallies counts_add_up(const struct end *end)
{
    struct tallies tallies = { 0 };
    add_up(end, &tallies);
    return tallies;
}

void counts_add_gateway(const struct end *top, int rank, int sign, struct tallies *tallies)
{
    struct tally *theirs = allocate(tallies->count, sizeof *theirs);
    MPI_Request question, answer;
    PMPI_Irecv(theirs, (int)(tallies->count * sizeof *theirs), MPI_BYTE, rank, COUNTS_TAG,
               top->link.comm, &answer);
    PMPI_Isend(NULL, 0, MPI_BYTE, rank, QUESTION_TAG, top->link.comm, &question);
    await(&question);
    await(&answer);
    for (size_t i = 0; i < tallies->count; i++)
        add(&tallies->items[i], theirs[i].counts, sign);
    free(theirs);
}

void counts_answer(const struct end *top)
{
    int is_asked;
    MPI_Status status;
    PMPI_Iprobe(MPI_ANY_SOURCE, QUESTION_TAG, top->link.comm, &is_asked, &status);
    if (!is_asked)
        return;
    int asker = status.MPI_SOURCE;
    struct tallies tallies = counts_add_up(top);
    PMPI_Recv(NULL, 0, MPI_BYTE, asker, QUESTION_TAG, top->link.comm, &status);
    PMPI_Send(tallies.items, (int)(tallies.count * sizeof *tallies.items), MPI_BYTE, asker,
              COUNTS_TAG, top->link.comm);
    free(tallies.items);
}
