/* layer_name.h: one level of name[:key=value,...][(inner[+inner...])]. */
#pragma once
#include "base/error.h"
#include <stddef.h>

enum { MAX_LAYER_NAME = 4096 };

struct layer_name {
    char *driver; /* owns all the text */
    struct layer_setting {
        const char *key, *value;
    } * settings;
    size_t setting_count;
    const char **inner; /* not parsed yet */
    size_t inner_count;
};

/* The name must be freed, however this ends. */
int layer_name_parse(const char *text, struct layer_name *name, struct error *error);
void layer_name_free(struct layer_name *name);
