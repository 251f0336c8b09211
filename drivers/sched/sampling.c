#include "sampling.h"
#include <skampi/settings.h>
#include <stdlib.h>

enum { SAMPLE_BYTES = 2 << 20, LAST_WORD = 1 /* byte */, SHORT_TRIPS = 32, LONG_TRIPS = 7 };
static const double PATIENCE = 0.5; /* seconds, after which two trips are enough */

struct sample {
    double latency, speed;
};

static double time_trip(struct link *rail, int other, const char *data, size_t size)
{
    struct transfer out, answer;
    int64_t start = skampi_now();
    link_receive(rail, &answer, other, SAMPLE_FLOW, NULL, 0);
    link_send(rail, &out, other, SAMPLE_FLOW, data, size);
    link_wait(rail, &answer);
    link_wait(rail, &out);
    return (double)(skampi_now() - start + 1) / 1e9;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median, and not the quickest: a shaped link that has rested lets a burst through. */
static double usual_trip(struct link *rail, int other, const char *data, size_t size, int most)
{
    double times[SHORT_TRIPS], spent = 0;
    int count = 0;
    for (; count < 2 || (count < most && spent < PATIENCE); count++)
        spent += times[count] = time_trip(rail, other, data, size);
    qsort(times, count, sizeof *times, compare);
    return times[count / 2];
}

static struct sample ask(struct link *rail, int other, const char *data)
{
    double empty = usual_trip(rail, other, data, 0, SHORT_TRIPS);
    double full = usual_trip(rail, other, data, SAMPLE_BYTES, LONG_TRIPS);
    time_trip(rail, other, data, LAST_WORD);
    return (struct sample){ empty / 2,
                            SAMPLE_BYTES / (full > 2 * empty ? full - empty : full / 2) };
}

static void answer(struct link *rail, int other, char *data)
{
    struct transfer in, out = { .done = true };
    do {
        link_receive(rail, &in, other, SAMPLE_FLOW, data, SAMPLE_BYTES);
        link_wait(rail, &in);
        link_wait(rail, &out);
    } while (link_send(rail, &out, other, SAMPLE_FLOW, NULL, 0) == 0 && in.received != LAST_WORD);
    link_wait(rail, &out);
}

/* The lowest pair, as a * size + b; INT64_MAX if there is none. */
static int64_t choose_pair(const struct link *link, bool same_host)
{
    int64_t pair = INT64_MAX;
    for (int slot = link->peer_count; slot-- > 0;)
        if (link->peers[slot].same_host == same_host)
            pair = (int64_t)link->rank * link->size + link->peers[slot].rank;
    PMPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_INT64_T, MPI_MIN, link->comm);
    return pair;
}

static void sample_pair(struct link *link, int asker, int answerer, struct sample *samples)
{
    const struct sched *s = link->state;
    bool takes_part = link->rank == asker || link->rank == answerer;
    char *data = takes_part ? link_alloc(link, SAMPLE_BYTES, 1) : NULL;
    for (int at = 0; data && at < SAMPLE_BYTES; at++) /* untouched pages are all the same one */
        data[at] = (char)at;
    for (int rail = 0; rail < s->rail_count; rail++) {
        if (takes_part) {
            link_pin(s->rails[rail], data, SAMPLE_BYTES);
            if (link->rank == asker)
                samples[rail] = ask(s->rails[rail], answerer, data);
            else
                answer(s->rails[rail], asker, data);
        }
        link_linger(link); /* the others may be this rail's gateways */
        if (takes_part)
            link_unpin(s->rails[rail], data);
    }
    PMPI_Bcast(samples, 2 * s->rail_count, MPI_DOUBLE, asker, link->comm);
}

static void adopt(struct link *link, bool same_host, int rail, struct sample sample)
{
    const struct sched *s = link->state;
    for (int slot = 0; slot < link->peer_count; slot++)
        if (link->peers[slot].same_host == same_host)
            s->peers[slot].lanes[rail].rail =
                (struct rail){ .latency = sample.latency, .speed = sample.speed };
    link_note(link, same_host ? "sched_rails_within_host" : "sched_rails_between_hosts",
              "%.1f MB/s after %.1f us", sample.speed / 1e6, sample.latency * 1e6);
}

int sample_rails(struct link *link)
{
    const struct sched *s = link->state;
    for (int same_host = 0; same_host < 2; same_host++) {
        struct sample samples[MAX_RAILS] = { 0 };
        int64_t pair = choose_pair(link, same_host);
        if (pair == INT64_MAX)
            continue;
        sample_pair(link, (int)(pair / link->size), (int)(pair % link->size), samples);
        if (link_agree(link))
            return -1;
        for (int rail = 0; rail < s->rail_count; rail++)
            adopt(link, same_host, rail, samples[rail]);
    }
    return 0;
}
