/* calls.h: running a helper function. */
#pragma once
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include <skampi/function.h>

/* Zero it, set `call.args` and the iterator's members, run it, read it, free it. */
struct invocation {
    struct call call;
    struct text string;  /* what it returned */
    struct text printed; /* what it wrote */
    struct arena arena;
    struct error *error;
};

/* The arguments must have passed argument_check. */
int invocation_run(struct invocation *invocation, const struct function *function,
                   struct error *error);
void invocation_free(struct invocation *invocation);
