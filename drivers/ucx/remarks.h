/* remarks.h: UCX prints its warnings and errors on standard output. Those that arise during the
 * driver's own calls are kept instead; MPI's, and the levels that UCX_LOG_LEVEL adds, still print.
 */
#pragma once
#include <stdbool.h>

/* True around each call into UCX. */
extern _Thread_local bool is_in_ucx __attribute__((tls_model("initial-exec")));

/* Forgets what was kept. */
void remarks_start(void);
/* The first since then, or "". It is the cause; later ones are its effects. */
const char *first_remark(void);
