#include "../common/random.h"
#include <errno.h>
#include <math.h>
#include <skampi/arithmetic.h>
#include <skampi/function.h>
#include <stdlib.h>

static double square(double x)
{
    return x * x;
}

static double round_half_up(double x)
{
    return floor(x + 0.5);
}

struct real_function {
    struct variant id;
    double (*apply)(double x);
};

static const struct real_function real_functions[] = {
    { { "sqrt", "The square root." }, sqrt },
    { { "cbrt", "The cube root." }, cbrt },
    { { "sqr", "The square." }, square },
    { { "log", "The natural logarithm." }, log },
    { { "log2", "The logarithm to base 2." }, log2 },
    { { "log10", "The logarithm to base 10." }, log10 },
};

FUNCTION_FAMILY(real_functions, TAKES({ "x", .kind = PARAM_DOUBLE }), .returns = PARAM_DOUBLE)
{
    const struct real_function *row = call->variant;
    call->result.real = row->apply(call->args[0].real);
}

static const struct real_function roundings[] = {
    { { "floor", "The largest integer not above x." }, floor },
    { { "ceil", "The smallest integer not below x." }, ceil },
    { { "round", "The nearest integer; halves go up." }, round_half_up },
};

FUNCTION_FAMILY(roundings, TAKES({ "x", .kind = PARAM_DOUBLE }), .returns = PARAM_INT64)
{
    const struct real_function *row = call->variant;
    double whole = row->apply(call->args[0].real);
    if (whole >= -0x1p63 && whole < 0x1p63)
        call->result.integer = (int64_t)whole;
    else
        call_reject(call, "%g overflows a 64-bit integer", whole);
}

FUNCTION(power, .doc = "a to the power of b.", .returns = PARAM_DOUBLE,
         TAKES({ "a", .kind = PARAM_DOUBLE }, { "b", .kind = PARAM_DOUBLE }))
{
    call->result.real = pow(call->args[0].real, call->args[1].real);
}

#define TWO_INTEGERS                                                                               \
    TAKES({ "a", .kind = PARAM_INT64 }, { "b", .kind = PARAM_INT64 }), .returns = PARAM_INT64

FUNCTION(modulo, .doc = "The remainder of a / b, with the sign of a.", TWO_INTEGERS)
{
    int64_t a = call->args[0].integer, b = call->args[1].integer;
    if (b == 0)
        call_reject(call, "division by zero");
    else
        call->result.integer = b == -1 ? 0 : a % b;
}

FUNCTION(min_int, .doc = "The smaller of two integers.", TWO_INTEGERS)
{
    call->result.integer = smaller(call->args[0].integer, call->args[1].integer);
}

FUNCTION(max_int, .doc = "The larger of two integers.", TWO_INTEGERS)
{
    call->result.integer = larger(call->args[0].integer, call->args[1].integer);
}

FUNCTION(get_random_int, .doc = "An integer from a to b inclusive; each rank draws its own.",
         TWO_INTEGERS)
{
    int64_t low = call->args[0].integer, high = call->args[1].integer;
    if (high < low)
        call_reject(call, "get_random_int needs a first argument no larger than its second");
    else
        call->result.integer = (int64_t)(low + random_up_to((uint64_t)high - low));
}

static const struct word_rounding {
    struct variant id;
    int added;
} word_roundings[] = {
    { { "round_to_fourbytes", "n rounded up to a multiple of 4." }, 0 },
    { { "round_to_fivebytes", "One more than round_to_fourbytes(n), as in SKaMPI." }, 1 },
};

FUNCTION_FAMILY(word_roundings, TAKES({ "n", .kind = PARAM_INT64 }), .returns = PARAM_INT64)
{
    const struct word_rounding *row = call->variant;
    int64_t n = call->args[0].integer;
    if (n > INT64_MAX - 3)
        call_reject(call, "the result overflows a 64-bit integer");
    else
        call->result.integer = ((n + 3) & ~3) + row->added;
}

FUNCTION(atoi, .doc = "The decimal integer that a string begins with, or 0.",
         TAKES({ "text", .kind = PARAM_STRING }), .returns = PARAM_INT64)
{
    errno = 0;
    call->result.integer = strtoll(call->args[0].string, NULL, 10);
    if (errno == ERANGE)
        call_reject(call, "%s overflows a 64-bit integer", call->args[0].string);
}
