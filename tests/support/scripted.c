/* A plug-in whose measurements report times that the test dictates, in microseconds. */
#include <signal.h>
#include <skampi/function.h>
#include <skampi/measurement.h>
#include <stdlib.h>
#include <unistd.h>

struct scripted_args {
    struct ints times;
    double time;
};

static const struct param cycle_params[] = { PARAM(struct scripted_args, times, PARAM_INTS, "us"),
                                             PARAM_END };
static const struct param fixed_params[] = { PARAM(struct scripted_args, time, PARAM_DOUBLE, "us"),
                                             PARAM_END };

static double time_cycle(struct trial *t)
{
    static int calls;
    const struct scripted_args *a = t->args;
    return a->times.items[calls++ % a->times.count] * 1e-6;
}

static double time_fixed(struct trial *t)
{
    return ((const struct scripted_args *)t->args)->time * 1e-6;
}

/* Its first repetition is slow, like one that opens a connection. */
static double time_cold(struct trial *t)
{
    bool first = !t->state;
    t->state = t;
    return first ? 1 : 1e-6;
}

static double time_dawdling(struct trial *t)
{
    (void)t;
    trial_spin(100e-6);
    return 1e-6;
}

/* Set-up, each repetition and teardown sleep for the next of the times; the last one repeats. */
static void sleep_next(struct trial *t)
{
    static int calls;
    const struct ints *times = &((const struct scripted_args *)t->args)->times;
    usleep(times->items[calls < times->count ? calls++ : times->count - 1]);
}

static double time_sleepy(struct trial *t)
{
    sleep_next(t);
    return 1e-6;
}

static void report_nonsense(struct trial *t, double seconds)
{
    trial_metric(t, "not_a_number", (seconds - 1e-6) * 0 / (t->size - (double)t->size));
    trial_metric(t, "a \"quoted\" name", 1 / (t->size - (double)t->size));
}

static void skip_odd(struct trial *t)
{
    if ((int)((const struct scripted_args *)t->args)->time % 2 && t->rank == t->size - 1)
        trial_skip(t, "it is odd");
}

MEASUREMENT(Cycle, .params = cycle_params, .run = time_cycle, .unsynchronised = true);
MEASUREMENT(Fixed, .params = fixed_params, .run = time_fixed, .unsynchronised = true);
MEASUREMENT(Dawdle, .run = time_dawdling, .unsynchronised = true);
MEASUREMENT(Sleepy, .params = cycle_params, .run = time_sleepy, .unsynchronised = true,
            .setup = sleep_next, .teardown = sleep_next);
MEASUREMENT(Cold, .run = time_cold, .unsynchronised = true, .metrics = report_nonsense);
MEASUREMENT(Even, .params = fixed_params, .run = time_fixed, .unsynchronised = true,
            .setup = skip_odd);

FUNCTION(die, .doc = "")
{
    raise(SIGKILL);
}

FUNCTION(die_in, .doc = "If the variable DIE is n.", TAKES({ "n", .kind = PARAM_INT }))
{
    const char *when = getenv("DIE");
    if (when && strtol(when, NULL, 10) == call->args[0].integer)
        raise(SIGKILL);
}

FUNCTION(neighbours, TAKES({ "c", .kind = PARAM_COMM }, { "rank", .kind = PARAM_INT }),
         .returns = PARAM_INTS)
{
    int ranks[16], count;
    MPI_Graph_neighbors_count(call->args[0].comm, (int)call->args[1].integer, &count);
    MPI_Graph_neighbors(call->args[0].comm, (int)call->args[1].integer, count, ranks);
    call_return_ints(call, ranks, count);
}
