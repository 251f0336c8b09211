/* arguments.h: checking arguments against the kinds of their parameters. */
#pragma once
#include "base/error.h"
#include <skampi/function.h>

bool param_is_integer(enum param_kind kind);
bool param_is_size(enum param_kind kind);

/* `owner` names the function, and `ranks` is the size of the communicator that ranks refer to.
 * Sizes may lie beyond int. */
int argument_check(const char *owner, const struct param *param, union argument value, int ranks,
                   struct error *error);

/* An argument that suits any parameter of this kind, as the language writes it. */
const char *param_example(enum param_kind kind);
