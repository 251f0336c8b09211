/* machine.h: the state of a running file, shared by the parts of the evaluator. */
#pragma once
#include "lang/host.h"
#include "lang/rules.h"

struct loop {
    struct frame frame;
    struct loop *outer;
    struct measure_outcome outcome; /* of the last measure directly in this pass */
    bool is_open, has_passed;       /* the latter once a pass has ended */
};

struct machine {
    const struct program *program;
    const struct host *host;
    struct value *variables;
    struct loop *loop;     /* the innermost */
    const double *hold_at; /* the enclosing autorefine loop's value */
    bool refining;         /* that loop is past its regular values */
    int idle_steps;        /* of loops, since the last measure */
    bool has_result;       /* since that loop's pass began; `result` is the last one */
    double result;
    struct error *error;
};
