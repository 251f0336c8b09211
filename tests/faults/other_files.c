/* A file of /proc or /sys is read from the folder FAULT_ROOT, where that has it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

FILE *fopen(const char *path, const char *mode)
{
    FILE *(*real)(const char *, const char *);
    *(void **)&real = dlsym(RTLD_NEXT, "fopen");
    char other[4096];
    snprintf(other, sizeof other, "%s%s", getenv("FAULT_ROOT"), path);
    return real(*path == '/' && access(other, R_OK) == 0 ? other : path, mode);
}
