#include "base/layer_name.h"
#include "fuzz.h"
#include <stdbool.h>

static void parse_all_levels(const char *text, int levels)
{
    struct layer_name name;
    struct error error = { 0 };
    bool parsed = layer_name_parse(text, &name, &error) == 0;
    require(parsed == !error.code);
    require(!parsed || (*name.driver && !strpbrk(name.driver, ":()+")));
    for (size_t i = 0; parsed && i < name.setting_count; i++)
        require(*name.settings[i].key && *name.settings[i].value &&
                strstr(text, name.settings[i].value));
    for (size_t i = 0; parsed && levels && i < name.inner_count; i++) {
        require(strlen(name.inner[i]) < strlen(text));
        parse_all_levels(name.inner[i], levels - 1);
    }
    layer_name_free(&name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    parse_all_levels(text, 8);
    free(text);
    return 0;
}
