#include "base/layer_name.h"
#include "base/memory.h"
#include <stdlib.h>
#include <string.h>

static int malformed(struct error *error, const char *what)
{
    fail(error, EXIT_VALUE, NOWHERE, "%s", what);
    return hint(error, "a layer is name[:key=value,...][(inner[+inner...])], such as tcp:if=eth0");
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = '\0';
    return text;
}

/* `text` follows the opening parenthesis. */
static int split_inner(char *text, struct layer_name *name, struct error *error)
{
    int depth = 1;
    char *c = text;
    for (; *c && depth > 0; c++) {
        depth += (*c == '(') - (*c == ')');
        if (depth > 0 && !(depth == 1 && *c == '+'))
            continue;
        *c = '\0';
        APPEND(name->inner, name->inner_count, trim(text));
        text = c + 1;
    }
    if (depth > 0)
        return malformed(error, "a ( is never closed");
    return *trim(c) ? malformed(error, "something follows the last )") : 0;
}

static int split_settings(char *text, struct layer_name *name, struct error *error)
{
    while (text) {
        char *value = strsep(&text, ","), *key = trim(strsep(&value, "="));
        if (!*key || !value || !*trim(value))
            return malformed(error, "an option must be key=value");
        for (size_t i = 0; i < name->setting_count; i++)
            if (strcmp(name->settings[i].key, key) == 0)
                return fail(error, EXIT_VALUE, NOWHERE, "%s is given twice", key);
        APPEND(name->settings, name->setting_count, (struct layer_setting){ key, trim(value) });
    }
    return 0;
}

int layer_name_parse(const char *text, struct layer_name *name, struct error *error)
{
    *name = (struct layer_name){ .driver = copy_string(text + strspn(text, " \t")) };
    if (strlen(text) > MAX_LAYER_NAME)
        return fail(error, EXIT_VALUE, NOWHERE, "its name is beyond the limit of %d bytes",
                    MAX_LAYER_NAME);
    char *inner = name->driver, *settings = strsep(&inner, "(");
    if (strpbrk(settings, "+)"))
        return malformed(error, "+ and ) belong after a (");
    if (!*trim(strsep(&settings, ":")))
        return malformed(error, "a name is missing");
    if (split_settings(settings, name, error))
        return -1;
    return inner ? split_inner(inner, name, error) : 0;
}

void layer_name_free(struct layer_name *name)
{
    free(name->driver);
    free(name->settings);
    free(name->inner);
}
