/* Sorting by a number, for where there are too many items for qsort and they are too large to move about. */
#pragma once

#include "src/base/vector.h"

struct keyed {
	uint64_t key;
	size_t index; /* of the item that it stands for */
};

typedef VECTOR(struct keyed) keyed_vector;

/* Upwards. Those with the same key keep their order. */
void radix_sort(keyed_vector *items);
