/* free_memory.h: how many more bytes this process and its neighbours can touch before the kernel
 * swaps or kills: the least that the node and each control group around the process allow. */
#pragma once
#include <stdint.h>

/* INT64_MAX if nothing tells. */
int64_t free_memory(void);
