/* host_pattern.h: names of hosts with * and ?, and numbers in brackets as Slurm writes them:
 * n[01-16,20]. Case does not matter, and the domain may be left out. */
#pragma once
#include <stdbool.h>

bool host_pattern_is_valid(const char *pattern);
bool host_pattern_matches(const char *pattern, const char *host);
