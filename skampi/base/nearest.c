#include "base/nearest.h"
#include <ctype.h>
#include <skampi/arithmetic.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST = 64 };

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t d[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            d[i][j] = smaller(smaller(d[i - 1][j], d[i][j - 1]) + 1,
                              d[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                d[i][j] = smaller(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return d[a_length][b_length];
}

void nearest_consider(struct nearest *nearest, const char *candidate)
{
    size_t typed_length = strlen(nearest->typed), length = strlen(candidate);
    if (typed_length > LONGEST || length > LONGEST)
        return;
    size_t distance = edit_distance(nearest->typed, typed_length, candidate, length);
    bool close = distance <= (typed_length + 3) / 3 && distance < smaller(typed_length, length);
    if (close && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

int nearest_hint(const struct nearest *nearest, struct error *error, const char *otherwise)
{
    if (nearest->best)
        return hint(error, "did you mean %s?", nearest->best);
    return hint(error, "%s", otherwise);
}
