/* error.h: what went wrong, where, and what to do about it.
 * An error is a flat value, so that one rank can send it to the rank that prints it.
 * Functions that take one return 0, or -1 with it set. */
#pragma once
#include <stdarg.h>

/* Scripts rely on these numbers. Those below 20 are SKaMPI's. */
enum exit_code {
    EXIT_OPTION = 1,
    EXIT_NO_INPUT = 2,
    EXIT_UNREADABLE = 3,
    EXIT_SYNTAX = 4,
    EXIT_UNWRITABLE = 4,
    EXIT_UNKNOWN_FUNCTION = 5,
    EXIT_TOO_MANY_ARGUMENTS = 6,
    EXIT_TOO_FEW_ARGUMENTS = 7,
    EXIT_UNKNOWN_VARIABLE = 9,
    EXIT_UNKNOWN_ITERATOR = 10,
    EXIT_DEBUG_LOG = 11,
    EXIT_VALUE = 13,
    EXIT_MULTIPLEOF = 14,
    EXIT_NESTED_AUTOREFINE = 15,
    EXIT_WRONG_DATA = 20,
    EXIT_TIMEOUT = 21,
    EXIT_RUNTIME = 22,
};

/* A place in the input, as lang/source.h numbers them. */
typedef int position;
enum { NOWHERE = 0 /* as yet */, OUTSIDE_INPUT = -1 };

struct error {
    int code; /* 0 while nothing is wrong */
    position at;
    char message[512];
    char hint[384];
};

/* All of these return -1. */
int fail(struct error *error, int code, position at, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
int vfail(struct error *error, int code, position at, const char *format, va_list values);
int hint(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Gives a place to an error that has none. */
int locate(struct error *error, position at);
