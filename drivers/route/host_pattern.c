#include "host_pattern.h"
#include <ctype.h>
#include <skampi/arithmetic.h>
#include <string.h>

enum { MAX_DIGITS = 9, MAX_HOST_BYTES = 255 };

struct span {
    long low, high;
    int width; /* to which numbers are filled with zeros */
};

static size_t count_digits(const char *text)
{
    return smaller(strspn(text, "0123456789"), MAX_DIGITS);
}

static long value_of(const char *digits, size_t count)
{
    long value = 0;
    for (size_t i = 0; i < count; i++)
        value = 10 * value + (digits[i] - '0');
    return value;
}

/* `text` is at the [ or comma before it. Returns the comma or ] after it, or NULL. */
static const char *read_span(const char *text, struct span *span)
{
    size_t digits = count_digits(++text);
    span->low = span->high = value_of(text, digits);
    span->width = (int)digits;
    text += digits;
    if (digits && *text == '-') {
        digits = count_digits(++text);
        span->high = value_of(text, digits);
        text += digits;
    }
    return digits && span->low <= span->high && (*text == ',' || *text == ']') ? text : NULL;
}

bool host_pattern_is_valid(const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (strchr("](),", *at))
            return false;
        for (bool open = *at == '['; open; open = *at == ',')
            if (!(at = read_span(at, &(struct span){ 0 })))
                return false;
    }
    return *pattern;
}

static void pass_numbers(const char *bracket, const char *host, bool *reached)
{
    struct span span;
    while (*bracket != ']' && (bracket = read_span(bracket, &span))) {
        for (size_t digits = span.width; digits <= count_digits(host); digits++) {
            long value = value_of(host, digits);
            if (value >= span.low && value <= span.high &&
                ((int)digits == span.width || *host != '0'))
                reached[digits] = true;
        }
    }
}

/* Follows all ways of matching at once, so that no pattern takes long. */
bool host_pattern_matches(const char *pattern, const char *host)
{
    size_t length = strnlen(host, MAX_HOST_BYTES);
    bool reached[MAX_HOST_BYTES + 1 + MAX_DIGITS] = { true };
    for (; *pattern; pattern = (*pattern == '[' ? strchr(pattern, ']') : pattern) + 1) {
        bool next[sizeof reached] = { false };
        for (size_t at = 0; at <= length; at++) {
            if (*pattern == '*')
                next[at] = reached[at] || (at && next[at - 1]);
            else if (reached[at] && *pattern == '[')
                pass_numbers(pattern, host + at, next + at);
            else if (reached[at] && (*pattern == '?' || tolower((unsigned char)*pattern) ==
                                                            tolower((unsigned char)host[at])))
                next[at + 1] = true;
        }
        memcpy(reached, next, sizeof reached);
    }
    size_t domain = strcspn(host, ".");
    return reached[length] || (domain < length && reached[domain]);
}
