/* A radix sort by a 64-bit key, for items that are too many for qsort and too large to move cheaply. */
#pragma once

#include "src/base/vector.h"

struct keyed {
	uint64_t key;
	uint64_t value; /* typically the index of the item that has this key */
};

typedef VECTOR(struct keyed) keyed_vector;

/* Sorts by ascending key. The sort is stable. */
void radix_sort(keyed_vector *items);
