#include "collective.h"

static const struct form nonblocking_form = {
    .suffix = "",
    .doc = "%s, started without blocking and awaited at once.",
    .nonblocking = true,
    .also_in_place = true,
    .frame = { COLLECTIVE_HOOKS, .run = time_nonblocking },
};

FORM_OF_ALL(nonblocking_form);
