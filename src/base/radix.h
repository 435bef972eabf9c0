/* Sorting by a number, for where there are too many items for qsort and they are too large to move about. */
#pragma once

#include "src/base/vector.h"

struct keyed {
	uint64_t key;
	uint64_t value; /* the place of the item that it stands for, say */
};

typedef VECTOR(struct keyed) keyed_vector;

/* Upwards. Those with the same key keep their order. */
void radix_sort(keyed_vector *items);
