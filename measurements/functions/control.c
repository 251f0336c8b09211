#include <skampi/arithmetic.h>
#include <skampi/settings.h>

FUNCTION(set_min_repetitions, .doc = "Fewest samples for a point. Default 8.",
         TAKES({ "n", .kind = PARAM_NATURAL }))
{
    skampi_settings()->min_repetitions = (int)larger(call->args[0].integer, 1);
}

FUNCTION(set_max_repetitions,
         .doc = "Most samples for a point. Default 33, or 10000 under set_precision.",
         TAKES({ "n", .kind = PARAM_POSITIVE }))
{
    skampi_settings()->max_repetitions = (int)call->args[0].integer;
}

FUNCTION(set_max_relative_standard_error,
         .doc = "Stop once the standard error is at most e times the mean. Default 0.1.",
         TAKES({ "e", .kind = PARAM_AMOUNT }))
{
    skampi_settings()->max_relative_error = call->args[0].real;
}

FUNCTION(set_precision,
         .doc = "Stop instead once the 95% interval of the median lies within this fraction of it, "
                "such as 0.02; 0 goes back.",
         TAKES({ "fraction", .kind = PARAM_AMOUNT }))
{
    if (call->args[0].real >= 1)
        call_reject(call, "the precision is a fraction below 1: for 2%%, write 0.02");
    skampi_settings()->precision = call->args[0].real;
}

FUNCTION(
    set_time_per_point,
    .doc = "End a point after about so long, even short of the minimum; 0, the default, never.",
    TAKES({ "seconds", .kind = PARAM_AMOUNT }))
{
    skampi_settings()->seconds_per_point = call->args[0].real;
}

FUNCTION(set_max_nr_node_times,
         .doc = "Most per-rank columns in a row; beyond n ranks they are quantiles. Default 16.",
         TAKES({ "n", .kind = PARAM_INT }))
{
    skampi_settings()->max_rank_columns = (int)call->args[0].integer;
}

FUNCTION(set_unit, .doc = "Times in the .sko are seconds times this factor. Default 1e6.",
         TAKES({ "factor", .kind = PARAM_DOUBLE }))
{
    if (call->args[0].real <= 0)
        call_reject(call, "the factor of set_unit must be above 0, not %g", call->args[0].real);
    skampi_settings()->unit = call->args[0].real;
}

FUNCTION(set_autorefine_factor,
         .doc = "An autorefine loop ends with this many times its regular points. Default 2.",
         TAKES({ "factor", .kind = PARAM_AMOUNT }))
{
    skampi_settings()->autorefine_factor = call->args[0].real;
}

static const struct sync_choice {
    struct variant id;
    enum sync_mode mode;
} sync_choices[] = {
    { { "choose_real_synchronization", "Start repetitions at an agreed instant. The default." },
      SYNC_REAL },
    { { "choose_barrier_synchronization", "Start repetitions on leaving MPI_Barrier." },
      SYNC_BARRIER },
    { { "choose_no_synchronization", "Start each rank's repetitions as it comes to them." },
      SYNC_NONE },
};

FUNCTION_FAMILY(sync_choices, .returns = PARAM_NOTHING)
{
    const struct sync_choice *row = call->variant;
    skampi_settings()->sync = row->mode;
}

FUNCTION(init_time_accounting, .doc = "Zero the counters of where the run's time goes.")
{
    struct accounts *accounts = skampi_accounts();
    accounts->aligning = accounts->measuring = accounts->waiting = accounts->dropped = 0;
    accounts->since = skampi_now();
}

FUNCTION(print_time_accounting_info, .collective = OVER_WORLD,
         .doc = "Write those counters, summed over ranks: aligning clocks (sync), samples (comm), "
                "awaiting starts (wait), dropped repetitions (over).")
{
    enum { COUNT = 6, TOTAL = COUNT - 1 };
    static const char *const names[COUNT] = { "sync", "comm", "wait", "over", "sum", "total" };
    const struct accounts *a = skampi_accounts();
    int64_t sums[COUNT] = { a->aligning,
                            a->measuring,
                            a->waiting,
                            a->dropped,
                            a->aligning + a->measuring + a->waiting + a->dropped,
                            skampi_now() - a->since };
    int rank;
    MPI_Allreduce(MPI_IN_PLACE, sums, COUNT, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0)
        return;
    call_print(call, "# user accounting info\n");
    for (int i = 0; i < COUNT; i++)
        call_print(call, "# %-5s %12.6f sec %6.2f %%\n", names[i], sums[i] / 1e9,
                   sums[TOTAL] ? 100.0 * sums[i] / sums[TOTAL] : 0);
}
