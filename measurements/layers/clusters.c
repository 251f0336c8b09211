/* Collectives that cross each link between clusters once. They run over one tree: the clusters'
 * leaders are joined along the shortest links, and each heads a binomial tree of its cluster. */
#include "collectives.h"
#include <skampi/topology.h>
#include <string.h>

enum { NOBODY = -1 };

/* This rank's part of the tree. */
struct branch {
    int parent;
    int *children, child_count; /* those in other clusters come first */
    int top_child;              /* rank 0's first; it knows that it is */
    struct transfer *sends;
};

/* Rank 0 leads its cluster. Another is led by its first gateway, where the data comes in anyway. */
static int choose_leaders(struct trial *t, const struct place *places, int *leaders)
{
    int *positions = trial_alloc(t, places->cluster_count, sizeof *positions),
        count = 0; /* from 1 */
    for (int rank = 0; rank < t->size; rank++) {
        int *position = &positions[places[rank].cluster];
        if (!*position)
            leaders[(*position = ++count) - 1] = rank;
        else if (*position > 1 && places[rank].is_gateway &&
                 !places[leaders[*position - 1]].is_gateway)
            leaders[*position - 1] = rank;
    }
    return count;
}

static void join(struct trial *t, int parent, int child)
{
    struct branch *branch = t->state;
    if (t->rank == child)
        branch->parent = parent;
    if (t->rank == parent)
        branch->children[branch->child_count++] = child;
    if (parent == 0 && branch->top_child == NOBODY)
        branch->top_child = child;
}

/* In rounds, in each of which every leader that has the data passes it to one more. So clusters
 * that are all alike form a binomial tree. Only links as short as the shortest that leaves the
 * tree are used, which makes it a minimal one. */
static void join_leaders(struct trial *t, const struct place *places, int *leaders, int count)
{
    for (int joined = 1, reach = 1; joined < count;) {
        int before = joined;
        for (int parent = 0; parent < before && (reach == 1 || joined == before); parent++) {
            int child = joined;
            while (child < count &&
                   place_distance(&places[leaders[parent]], &places[leaders[child]]) > reach)
                child++;
            if (child == count)
                continue;
            int rank = leaders[child];
            leaders[child] = leaders[joined];
            leaders[joined++] = rank;
            join(t, leaders[parent], rank);
        }
        reach = joined == before ? reach + 1 : 1;
    }
}

static void join_cluster(struct trial *t, const struct place *places, int leader)
{
    int *members = trial_alloc(t, t->size, sizeof *members), count = 0;
    members[count++] = leader;
    for (int rank = 0; rank < t->size; rank++)
        if (rank != leader && places[rank].cluster == places[leader].cluster)
            members[count++] = rank;
    int span = 1;
    while (span < count - span)
        span *= 2;
    for (; span; span /= 2)
        for (int place = 0; place + span < count; place += 2 * span)
            join(t, members[place], members[place + span]);
}

static void grow_tree(struct trial *t)
{
    struct place own = link_place(t->link), *places = trial_alloc(t, t->size, sizeof *places);
    PMPI_Allgather(&own, sizeof own, MPI_BYTE, places, sizeof own, MPI_BYTE, t->comm);
    struct branch *branch = t->state = trial_alloc(t, 1, sizeof *branch);
    *branch = (struct branch){ .parent = NOBODY,
                               .top_child = NOBODY,
                               .children = trial_alloc(t, t->size, sizeof(int)) };
    int *leaders = trial_alloc(t, t->size, sizeof *leaders);
    int count = choose_leaders(t, places, leaders);
    join_leaders(t, places, leaders, count);
    for (int i = 0; i < count; i++)
        if (places[leaders[i]].cluster == own.cluster)
            join_cluster(t, places, leaders[i]);
    branch->sends = trial_alloc(t, branch->child_count, sizeof *branch->sends);
    trial_note(t, "clusters", "%d", count);
}

static void send_down(struct trial *t, int first_child, const char *data)
{
    const struct branch *branch = t->state;
    for (int i = first_child; i < branch->child_count; i++)
        send_to(t, &branch->sends[i], branch->children[i], DATA_FLOW, data, t->bytes);
    await_sends(t, branch->sends + first_child, branch->child_count - first_child);
}

static double time_broadcast(struct trial *t)
{
    const struct branch *branch = t->state;
    trial_start(t);
    if (t->rank > 0)
        swap_with(t, branch->parent, NULL, t->recv, t->bytes);
    send_down(t, 0, t->rank == 0 ? t->send : t->recv);
    return trial_stop(t);
}

MEASUREMENT(Link_Bcast_clusters,
            .doc = "A broadcast that crosses each link between a route's clusters, or else between "
                   "nodes, once.",
            .params = link_params, .send = ONE_BLOCK, .recv = ONE_BLOCK, .setup = grow_tree,
            .run = time_broadcast, .verify = verify_broadcast);

/* Sums go up the tree and the total comes down, except that the two at the top swap theirs: between
 * two clusters, both directions then run at once. */
static double time_allreduce(struct trial *t)
{
    const struct branch *branch = t->state;
    char *sum = t->recv, *part = t->recv + t->bytes;
    int partner = t->rank == 0 ? branch->top_child : t->rank == branch->top_child ? 0 : NOBODY;
    int first_child = t->rank == 0 && partner != NOBODY;
    trial_start(t);
    memcpy(sum, t->send, t->bytes);
    for (int i = branch->child_count - 1; i >= first_child; i--) {
        swap_with(t, branch->children[i], NULL, part, t->bytes);
        add_bytes(sum, part, t->bytes);
    }
    if (partner != NOBODY) {
        swap_with(t, partner, sum, part, t->bytes);
        add_bytes(sum, part, t->bytes);
    } else if (t->rank > 0) {
        swap_with(t, branch->parent, sum, NULL, t->bytes);
        swap_with(t, branch->parent, NULL, sum, t->bytes);
    }
    send_down(t, first_child, sum);
    return trial_stop(t);
}

MEASUREMENT(
    Link_Allreduce_clusters,
    .doc = "A sum of bytes that crosses each link between clusters, or nodes, once each way.",
    .params = link_params, .send = ONE_BLOCK, .plan = plan_sum, .setup = grow_tree,
    .run = time_allreduce, .verify = verify_sum);
