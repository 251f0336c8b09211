/* stop_rule.h: when a point has samples enough. A new rule is a row in stop_rule.c. */
#pragma once
#include "base/stats.h"
#include <skampi/measurement.h>
#include <skampi/settings.h>

struct stop_rule {
    const char *aim; /* what a point that ends unconverged has not reached */
    bool (*is_met)(const struct summary *summary); /* NULL if any `min` samples will do */
    bool skips_warm_up;
    size_t min, max;
    size_t wanted; /* samples to take in any case, if they take no more than a few seconds */
};

struct stop_rule stop_rule_for(const struct measurement *measurement);

/* The most samples that the settings allow. */
int max_repetitions(const struct settings *settings);

/* How many samples to take before the rule is tested again. */
size_t next_series(const struct stop_rule *rule, size_t count);
