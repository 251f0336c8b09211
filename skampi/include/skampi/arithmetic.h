/* arithmetic.h: small helpers that every part of the program needs.
 * No other public header includes this one, so its short names cannot clash with a plug-in's own.
 * It needs no MPI. Every argument is evaluated once. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These take two numbers of any type, and their result has the type of a + b. */
#define smaller(a, b) SKAMPI_BY_TYPE(smaller, a, b)
#define larger(a, b) SKAMPI_BY_TYPE(larger, a, b)

#define clamp(value, low, high) smaller(larger(value, low), high)

/* For a value from 0 and a unit from 1. */
static inline int64_t divide_up(int64_t value, int64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline int64_t round_up(int64_t value, int64_t unit)
{
    return divide_up(value, unit) * unit;
}

#define SKAMPI_BY_TYPE(name, a, b)                                                                 \
    ((__typeof__((a) + (b)))_Generic((a) + (b), float                                              \
                                     : skampi_##name##_real, double                                \
                                     : skampi_##name##_real, unsigned long                         \
                                     : skampi_##name##_unsigned, unsigned long long                \
                                     : skampi_##name##_unsigned, default                           \
                                     : skampi_##name##_signed)(a, b))

#define SKAMPI_DEFINE_EXTREMES(kind, type)                                                         \
    static inline type skampi_smaller_##kind(type a, type b)                                       \
    {                                                                                              \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    static inline type skampi_larger_##kind(type a, type b)                                        \
    {                                                                                              \
        return a > b ? a : b;                                                                      \
    }

SKAMPI_DEFINE_EXTREMES(signed, int64_t)
SKAMPI_DEFINE_EXTREMES(unsigned, uint64_t)
SKAMPI_DEFINE_EXTREMES(real, double)
