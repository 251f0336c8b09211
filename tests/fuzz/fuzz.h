/* fuzz.h: what the fuzzers share. They are linked with --wrap=fopen, so the code under test opens
 * no real file: every path gives `served`. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct {
    const void *bytes;
    size_t size;
} served;

FILE *__real_fopen(const char *path, const char *mode);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return served.bytes ? fmemopen((void *)served.bytes, served.size, "r")
                        : __real_fopen(path, mode);
}

static inline void require(int condition)
{
    if (!condition)
        abort();
}
