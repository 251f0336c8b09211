#include "base/trace.h"
#include "engine/agree.h"
#include "engine/align.h"
#include "engine/buffer.h"
#include "engine/clock_rate.h"
#include "engine/link/layer.h"
#include "engine/mpi_errors.h"
#include "engine/point.h"
#include "engine/registry.h"
#include "engine/watchdog.h"
#include "engine/world.h"
#include "handles.h"
#include "session.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* What the whole world learns of a point. */
enum { STATUS, PICOSECONDS, NEED, HAS_MAIL, KEPT_LATE, COARSE_CLOCK };

static struct label label_of(const char *name, struct value value)
{
    struct label label = { .name = name };
    value_describe(value, &label.text);
    if (value.type == TYPE_INT && !value.name) {
        label.kind = LABEL_INT;
        label.integer = value.integer;
    } else if (value.type == TYPE_DOUBLE) {
        label.kind = LABEL_DOUBLE;
        label.real = value.real;
    } else if (value.type != TYPE_STRING) {
        label.kind = LABEL_LIST;
    }
    return label;
}

static struct point_name name_point(const struct session *session,
                                    const struct measure_request *request)
{
    const struct signature *signature = request->call->signature;
    struct point_name name = { .block = session->block->name,
                               .block_index = session->block_index,
                               .function =
                                   signature->alias_of ? signature->alias_of : signature->name,
                               .leader = world.rank,
                               .refined = request->refined,
                               .arg_count = request->args ? signature->parameter_count : 0 };
    for (const struct frame *frame = request->loops; frame; frame = frame->outer)
        name.loop_count++;
    name.loops = allocate(name.loop_count + name.arg_count, sizeof *name.loops);
    name.args = name.loops + name.loop_count;
    struct label *label = name.args;
    for (const struct frame *frame = request->loops; frame; frame = frame->outer)
        *--label = label_of(frame->name, *frame->value);
    for (size_t i = 0; i < name.arg_count; i++)
        name.args[i] = label_of(signature->parameters[i].name, request->args[i]);
    return name;
}

static void free_name(struct point_name *name)
{
    for (size_t i = 0; i < name->loop_count + name->arg_count; i++)
        text_free(&name->loops[i].text);
    free(name->loops);
}

static double share_done(const struct frame *innermost)
{
    double done = 0;
    for (const struct frame *frame = innermost; frame; frame = frame->outer)
        done = frame->done + frame->share * done;
    return done;
}

void describe_block(const char *name, struct text *out)
{
    text_add(out, "block \"");
    add_as_one_line(out, name);
    text_add(out, "\"");
}

static void describe_point(const struct point_name *name, struct text *out)
{
    describe_block(name->block, out);
    text_add(out, name->loop_count ? ", " : "");
    describe_loops(name, out);
}

static void put_in_context(struct error *error, const char *context)
{
    struct error plain = *error;
    fail(error, plain.code, NOWHERE, "%s: %s", context, plain.message);
    hint(error, "%s", plain.hint);
}

static void measure_as_member(struct session *session, const struct point_request *request,
                              bool may_end_loop, const struct point_name *name, const char *context,
                              int64_t *values, struct error *error)
{
    struct result result;
    int rank;
    MPI_Comm_rank(request->comm, &rank);
    trace(TRACE_POINTS, "%s: %s", context, name->function);
    mpi_errors_context(context);
    point_measure(request, &result, error);
    mpi_errors_context(NULL);

    if (session->replaying && result.status == POINT_FAILED) { /* nobody asked for this block */
        *error = (struct error){ 0 };
        result.status = POINT_SKIPPED;
    }
    if (error->code)
        put_in_context(error, context);
    /* An open loop is meant to run until it outgrows the buffer, so that leaves no trace. */
    if (rank == 0 && !session->replaying && !(may_end_loop && result.status == POINT_TOO_LARGE))
        journal_point(&session->journal, name, &result);
    values[STATUS] = result.status == POINT_TOO_LARGE ? MEASURE_TOO_LARGE
                     : result.status == POINT_SKIPPED ? MEASURE_SKIPPED
                                                      : MEASURE_DONE;
    values[PICOSECONDS] = (int64_t)fmin(result.summary.trimmed_mean * 1e12, 1e18);
    values[NEED] = result.need;
    values[KEPT_LATE] = result.kept_late;
    values[COARSE_CLOCK] = result.coarse_clock;
    result_free(&result);
}

static void warn_of_point(struct session *session, position at, const int64_t *values)
{
    struct error warning;
    if (values[STATUS] == MEASURE_TOO_LARGE && !session->fit_is_known && !session->replaying) {
        fail(&warning, 0, at,
             "nothing was measured: this needs a buffer of %" PRId64
             " bytes, and there are %" PRId64,
             values[NEED], buffer_size());
        hint(&warning, "call set_skampi_buffer with that size or more");
        journal_warn(&session->journal, &warning);
    }
    session->fit_is_known |= values[STATUS] == MEASURE_TOO_LARGE || values[STATUS] == MEASURE_DONE;
    if (values[KEPT_LATE] && !session->told_late) {
        fail(&warning, 0, at, "ranks kept missing their start times, so this point used barriers");
        hint(&warning,
             "something else is using their cores; \"sync\" in the record marks such points");
        journal_warn(&session->journal, &warning);
        session->told_late = true;
    }
    if (values[COARSE_CLOCK] && !session->told_coarse_clock) {
        fail(&warning, 0, at,
             "the clock is too coarse for this: it moves in steps of %" PRId64 " ns",
             world.clock.resolution);
        hint(&warning, "use more iterations, or a measurement that batches, such as Pingpong; "
                       "\"coarse_clock\" in the record marks such points");
        journal_warn(&session->journal, &warning);
        session->told_coarse_clock = true;
    }
}

/* A block that runs only for its settings measures nothing. But a skip ends an open loop, and so
 * decides the settings that the loop leaves behind; and some skips show only in the set-up. Files
 * and layers are left alone all the same. */
static enum depth depth_of(const struct session *session, const struct measure_request *request,
                           const struct measurement *measurement)
{
    if (!session->replaying)
        return UP_TO_SAMPLES;
    bool is_harmless = !measurement->off_network && layer_argument(measurement) < 0;
    return request->in_open_loop && is_harmless ? UP_TO_SETUP : UP_TO_PLAN;
}

/* Ranks outside the communicator take part, since the clocks' tree spans the world. */
static int meet_to_measure(struct point_request *point, const struct measure_request *request,
                           bool *has_layer, struct error *error)
{
    enum { WANTS_CLOCKS, CLOCKS_ARE_STALE, WANTS_LAYER, HIGHEST_LEADER, NEGATED_LOWEST_LEADER };
    struct meeting meeting = { MEET_MEASURE, request->call->at,
                               .party = value_party(request->comm, point->measurement->name) };
    bool is_member = request->args, samples = is_member && point->depth == UP_TO_SAMPLES;
    bool leads = is_member && meeting.party.rank == 0;
    int64_t *values = meeting.values;
    clock_rate_learn();
    values[WANTS_CLOCKS] =
        samples && meeting.party.size > 1 && point_needs_clocks(point->measurement);
    values[CLOCKS_ARE_STALE] = align_world_is_stale();
    values[WANTS_LAYER] = samples && layer_argument(point->measurement) >= 0;
    values[HIGHEST_LEADER] = leads ? world.rank : 0;
    values[NEGATED_LOWEST_LEADER] = -(leads ? world.rank : world.size);
    if (meet(&meeting, error))
        return -1;
    point->beside_others = values[HIGHEST_LEADER] > -values[NEGATED_LOWEST_LEADER];
    *has_layer = values[WANTS_LAYER];
    if (*has_layer)
        layer_enter(point->measurement, point->comm, is_member ? point->args : NULL, error);
    else
        layer_close();
    if (values[WANTS_CLOCKS] && values[CLOCKS_ARE_STALE])
        align_world();
    return error->code ? -1 : 0;
}

/* A layer's failure explains that of the point, unless the data was wrong. */
static void leave_layer(const char *context, struct error *error)
{
    struct error failure = { 0 };
    layer_leave(&failure);
    if (!failure.code || error->code == EXIT_WRONG_DATA)
        return;
    put_in_context(&failure, context);
    *error = failure;
}

int session_measure(void *self, const struct measure_request *request,
                    struct measure_outcome *outcome, struct error *error)
{
    struct session *session = self;
    const struct node *call = request->call;
    union argument args[MAX_PARAMETERS] = { 0 };
    struct arena arena = { 0 };
    const struct measurement *measurement =
        &((const struct entry *)call->signature->target)->measurement;
    struct point_request point = { .measurement = measurement,
                                   .args = args,
                                   .comm = value_comm(request->comm),
                                   .depth = depth_of(session, request, measurement) };
    struct point_name name = name_point(session, request);
    struct meeting after = { .purpose = MEET_MEASURE, .at = call->at };
    struct text context = { 0 };
    describe_point(&name, &context);
    watchdog_context(text_string(&context));
    if (!session->replaying)
        journal_progress(&session->journal, &name, share_done(request->loops));
    values_to_arguments(request->args, name.arg_count, args, &arena, error);
    bool has_layer = false;
    if (meet_to_measure(&point, request, &has_layer, error) == 0 && request->args)
        measure_as_member(session, &point, request->in_open_loop && !request->in_first_pass, &name,
                          text_string(&context), after.values, error);
    if (has_layer)
        leave_layer(text_string(&context), error);
    if (error->code == EXIT_VALUE && !error->hint[0])
        signature_hint(call->signature, error);
    free_name(&name);
    arena_free(&arena);

    after.values[HAS_MAIL] = journal_has_mail(&session->journal);
    meet(&after, error);
    watchdog_context(text_string(&session->context));
    text_free(&context);
    if (error->code)
        return -1;
    journal_deliver(&session->journal, after.values[HAS_MAIL], request->hold_at);
    warn_of_point(session, call->at, after.values);
    *outcome = (struct measure_outcome){ after.values[STATUS], after.values[PICOSECONDS] / 1e12,
                                         after.values[NEED] };
    return error->code ? -1 : 0;
}
