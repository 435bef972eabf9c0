#include "src/base/radix.h"

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS
};

void radix_sort(keyed_vector *items)
{
	uint64_t min = UINT64_MAX, max = 0;
	bool is_sorted = true;

	vector_for_each(item, items) {
		is_sorted &= item->key >= max;
		min = MIN(min, item->key);
		max = MAX(max, item->key);
	}
	if (is_sorted)
		return;

	keyed_vector spare = { ereallocarray(NULL, items->count, sizeof(struct keyed)), items->count, items->count };
	for (uint32_t shift = 0; shift < 64 && (max - min) >> shift; shift += DIGIT_BITS) {
		const keyed_vector from = *items;
		size_t offsets[DIGITS + 1] = { 0 };

		vector_for_each(item, &from)
			offsets[((item->key - min) >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			offsets[digit] += offsets[digit - 1];
		vector_for_each(item, &from)
			spare.items[offsets[((item->key - min) >> shift) % DIGITS]++] = *item;
		*items = spare;
		spare = from;
	}
	vector_deinit(&spare);
}
