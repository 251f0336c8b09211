/* random.h: one stream of random numbers for each rank, seeded once. */
#pragma once
#include <stdint.h>

/* Uniform from 0 to `highest`, both included. */
uint64_t random_up_to(uint64_t highest);
