#include "base/prefix.h"
#include <limits.h>
#include <string.h>
#include <unistd.h>

void add_installed_path(struct text *out, const char *path)
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = '\0';
    for (int level = 0; level < 2 && strrchr(program, '/'); level++)
        *strrchr(program, '/') = '\0';
    text_format(out, "%s/%s", program, path);
}
