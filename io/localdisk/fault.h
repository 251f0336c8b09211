/* fault.h: the calling thread's latest error. Functions of the core return 0 or an MPI error
 * class, and leave their message here, from where it can be sent to other ranks. */
#pragma once
#include <mpi.h>
#include <stdint.h>

struct fault {
    int error_class;
    char text[508];
};

void localdisk_describe(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define FAIL(error_class, ...) (localdisk_describe(__VA_ARGS__), (error_class))
#define FAIL_NO_MEMORY() FAIL(MPI_ERR_NO_MEM, "out of memory")

/* Fails with "cannot VERB WHAT: " and the meaning of errno. Never returns 0. */
int localdisk_fail_errno(const char *verb, const char *what);

void localdisk_fault_save(struct fault *fault, int error_class);
int localdisk_fault_raise(const struct fault *fault);

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}
