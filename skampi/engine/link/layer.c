#include "engine/link/layer.h"
#include "base/table.h"
#include "engine/agree.h"
#include "engine/link/end.h"
#include "engine/registry.h"
#include "engine/trial.h"
#include "engine/watchdog.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct stack stack;
static struct end *current;
static uint64_t current_peers; /* their hash */
static int *members;           /* the point's world ranks */
static int64_t operations;     /* since the counts were reset */

int layer_argument(const struct measurement *measurement)
{
    for (size_t i = 0; i < param_count(measurement->params); i++)
        if (measurement->params[i].kind == PARAM_LAYER)
            return (int)i;
    return -1;
}

int layer_check(const char *layer, struct error *error)
{
    struct stack own = { 0 };
    end_close(end_check(&own, layer));
    if (own.health == LINK_FAILED)
        *error = own.error;
    stack_free(&own);
    return error->code ? -1 : 0;
}

const char *layer_text(void)
{
    return current->text;
}

const struct driver *layer_driver(void)
{
    return &current->driver;
}

void layer_close(void)
{
    if (current)
        end_close(current);
    current = NULL;
    stack_free(&stack);
}

static int *find_peers(const struct point_request *request, int *count)
{
    bool (*talks)(int, int, int) = request->measurement->talks;
    int rank, size;
    MPI_Comm_rank(request->comm, &rank);
    MPI_Comm_size(request->comm, &size);
    members = world_ranks_of(request->comm);
    int *peers = allocate(size, sizeof *peers);
    for (int other = 0; other < size; other++)
        if (other != rank && (!talks || talks(rank, other, size) || talks(other, rank, size)))
            peers[(*count)++] = members[other];
    return peers;
}

/* Gives `text` to the ranks that have none, and says whether the open link will do. */
static bool agree_on_layer(struct text *text, const char *own, uint64_t peers, struct error *error)
{
    enum { FIRST_MEMBER, HASH, NEGATED_HASH, CHANGED, VALUES };
    int64_t hash = own ? (int64_t)(hash_bytes(0, own, strlen(own)) >> 1) : 0;
    bool same = current && peers == current_peers && (!own || strcmp(own, current->text) == 0);
    int64_t all[VALUES] = { own ? INT_MAX - world.rank : 0, hash, own ? -hash : INT64_MIN, !same };
    agree_on_max(world.comm, all, VALUES);
    if (all[HASH] != -all[NEGATED_HASH]) {
        fail(error, EXIT_VALUE, NOWHERE, "the ranks name different layers");
        hint(error, "a layer is set up by all ranks together, so it must not depend on the rank");
        return false;
    }
    int first = INT_MAX - (int)all[FIRST_MEMBER];
    if (own && world.rank == first)
        text_add(text, own);
    if (all[CHANGED])
        share_text_of(world.comm, first, text);
    return !all[CHANGED];
}

void layer_enter(const struct point_request *request, const union argument *args,
                 struct error *error)
{
    int argument = args ? layer_argument(request->measurement) : -1, count = 0;
    int *peers = argument < 0 ? NULL : find_peers(request, &count);
    uint64_t hash = hash_bytes(0, peers, count * sizeof *peers);
    struct text text = { 0 };
    if (!agree_on_layer(&text, argument < 0 ? NULL : args[argument].string, hash, error)) {
        watchdog_doing("opening the layer");
        layer_close();
        current = error->code ? NULL : end_open(&stack, text_string(&text), peers, count);
        current_peers = hash;
    }
    text_free(&text);
    free(peers);
}

void layer_leave(struct error *error)
{
    free(members);
    members = NULL;
    if (!current || stack.agreed)
        return;
    watchdog_doing("serving the layer until the others have finished");
    end_linger(current, NULL, world.size, world.rank);
    if (link_agree(&current->link) == 0)
        return;
    *error = stack.error; /* the cause may lie with a rank that the point never asked */
    end_clear_alarms(current);
}

static bool is_well(struct point *point)
{
    if (stack.health == LINK_LACKING && stack.agreed)
        trial_skip(&point->trial, "%s", stack.error.message);
    else if (stack.health != LINK_WELL)
        point_end(point, POINT_FAILED, &stack.error);
    return stack.health == LINK_WELL;
}

void layer_attach(struct point *point)
{
    struct trial *t = &point->trial;
    if (!is_well(point))
        return;
    t->link = &current->link;
    t->world_ranks = members;
    if (t->send_bytes)
        link_pin(t->link, t->send, t->send_bytes);
    if (t->recv_bytes)
        link_pin(t->link, t->recv, t->recv_bytes);
    is_well(point);
}

void layer_settle(struct point *point)
{
    if (stack.health != LINK_WELL)
        end_raise_alarm(current);
    end_linger(current, members, point->trial.size, point->trial.rank);
    is_well(point);
}

static void reset_counts(struct end *end)
{
    memset(end->link.counts, 0, sizeof end->link.counts);
    for (size_t i = 0; i < end->owned_count; i++)
        reset_counts(end->owned[i]);
}

void layer_reset_counts(void)
{
    reset_counts(current);
    operations = 0;
}

void layer_count_operations(int64_t count)
{
    operations += count;
}

/* Several links of one driver, such as rails, make one tally. */
struct tally {
    const struct layer_counter *counters;
    int64_t counts[LINK_COUNTERS];
};

static void add_up(const struct end *end, struct tally **tallies, size_t *count)
{
    size_t place = 0;
    while (place < *count && (*tallies)[place].counters != end->driver.counters)
        place++;
    if (place == *count)
        APPEND(*tallies, *count, (struct tally){ .counters = end->driver.counters });
    for (int i = 0; i < LINK_COUNTERS; i++)
        (*tallies)[place].counts[i] += end->link.counts[i];
    for (size_t i = 0; i < end->owned_count; i++)
        add_up(end->owned[i], tallies, count);
}

static void report_tally(struct trial *t, struct tally *tally)
{
    int64_t *counts = tally->counts;
    COLLECTIVELY(Allreduce, Iallreduce, MPI_IN_PLACE, counts, LINK_COUNTERS, MPI_INT64_T,
                 world.sum_of_int64, t->comm);
    for (int i = 0; i < LINK_COUNTERS && tally->counters[i].name; i++) {
        const struct layer_counter *row = &tally->counters[i];
        int64_t per = row->per == LINK_OPERATIONS ? operations : counts[row->per];
        if (!row->is_ratio)
            trial_metric(t, row->name, (double)counts[i]);
        else if (per)
            trial_metric(t, row->name, (double)counts[row->of] / (double)per);
    }
}

void layer_detach(struct point *point)
{
    struct trial *t = &point->trial;
    struct tally *tallies = NULL;
    size_t count = 0;
    add_up(current, &tallies, &count);
    for (size_t i = 0; i < count; i++)
        if (tallies[i].counters)
            report_tally(t, &tallies[i]);
    free(tallies);
    for (size_t i = 0; i < stack.note_count; i++)
        trial_note(t, stack.notes[i].name, "%s", stack.notes[i].text);
    if (t->send_bytes)
        link_unpin(t->link, t->send);
    if (t->recv_bytes)
        link_unpin(t->link, t->recv);
}
