/* validate.h: saying what data a repetition must have delivered.
 * With --validate the engine fills both regions of every rank before each repetition, with data
 * that any rank can work out: bytes, or small numbers where the measurement has a PARAM_OP.
 * Afterwards it calls `verify`, which names where each received piece came from. A mismatch ends
 * the run with exit code 20. */
#pragma once
#include <skampi/measurement.h>

enum region { SEND_REGION, RECV_REGION };

/* Elements at `offset` bytes from t->send or t->recv. */
struct piece {
    enum region region;
    int64_t offset, count;
    MPI_Datatype type;
};

/* `here` holds what `there` held on rank `from` before the repetition. */
SKAMPI_API void expect_copy(struct trial *t, struct piece here, int from, struct piece there);

/* Writes out the bytes that `there` held on rank `from` before the repetition. */
SKAMPI_API void original_bytes(struct trial *t, int from, struct piece there, char *out);

/* Elements like those of the result, as they were before the repetition. */
struct operand {
    int rank;
    enum region region;
    int64_t offset;
};

/* `here` holds the operands combined by `op`; for MPI_REPLACE, any of them but the first. */
SKAMPI_API void expect_combined(struct trial *t, struct piece here, MPI_Op op,
                                const struct operand *operands, int count);

/* For a measurement that checks data of its own: reports the first bad byte of `what`. */
SKAMPI_API void trial_wrong_data(struct trial *t, const char *what, int64_t offset);
