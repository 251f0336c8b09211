/* checksum.h: Fletcher sums, cheap enough to take of every block that passes. */
#pragma once
#include <stdint.h>

enum { BLOCK_BYTES = 4096 };

/* Of BLOCK_BYTES bytes at any alignment. Zeros give 0, so a hole in a file needs no entry.
 * The result is part of the stored format. */
uint64_t localdisk_checksum(const void *block);
uint64_t localdisk_hash_text(const char *text);
uint64_t localdisk_random_id(void);
