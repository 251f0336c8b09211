/* params.h: for families whose rows differ in the parameters that they take. */
#pragma once
#include <skampi/measurement.h>
#include <string.h>

static inline bool has_param(const struct param *params, const char *name)
{
    for (; params && params->name; params++)
        if (strcmp(params->name, name) == 0)
            return true;
    return false;
}
