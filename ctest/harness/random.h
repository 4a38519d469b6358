/* Random data, seeded by the test's name so that each test sees the same on every run. */
#ifndef RANDOM_H
#define RANDOM_H

#include "harness.h"

void seed_random(const char* name);

/* From 0 up to, but not including, `limit`. */
int random_below(int limit);

/* Never zero. Each part is a multiple of 1/8 within [-1, 1], so sums of products are exact in any
 * order and precision, up to 100,000 terms: such results can be compared with CHECK_EQUAL.
 * Integers are 8 times that. */
number random_number(precision p);
number* random_numbers(precision p, size_t count);

/* `count` distinct indices below `limit`, ascending. */
int* random_subset(int count, int limit);

#endif
