#include "symbols/jit/jit_ranges.h"

const struct jit_range *jit_ranges_find(const jit_ranges *ranges, uint64_t address)
{
	const size_t index = vector_upper_bound(ranges, end, address);

	return index < ranges->count && ranges->items[index].start <= address ? &ranges->items[index] : NULL;
}

static void push_part(jit_ranges *result, struct jit_range range, uint64_t start, uint64_t end)
{
	range.start = MAX(range.start, start);
	range.end = MIN(range.end, end);
	if (range.start < range.end)
		vector_push(result, range);
}

static void overlay(const jit_ranges *base, const jit_ranges *top, bool takes_times, jit_ranges *result)
{
	uint64_t covered = 0; /* everything below this address is in the result */
	size_t next = 0;

	vector_reserve(result, base->count + top->count);
	vector_for_each(upper, top) {
		struct jit_range range = *upper;

		for (; next < base->count && base->items[next].start < range.end; next++) {
			const struct jit_range *const lower = &base->items[next];

			push_part(result, *lower, covered, range.start);
			if (takes_times && lower->end > range.start)
				range.earliest_ns = MIN(range.earliest_ns, lower->earliest_ns);
			if (lower->end > range.end)
				break;
		}
		vector_push(result, range);
		covered = range.end;
	}
	for (; next < base->count; next++)
		push_part(result, base->items[next], covered, UINT64_MAX);
}

void jit_ranges_overlay(const jit_ranges *base, const jit_ranges *top, jit_ranges *result)
{
	overlay(base, top, false, result);
}

void jit_ranges_intersect(const jit_ranges *base, const jit_ranges *top, jit_ranges *result)
{
	size_t next = 0;

	vector_for_each(upper, top) {
		for (; next < base->count && base->items[next].start < upper->end; next++) {
			push_part(result, base->items[next], upper->start, upper->end);
			if (base->items[next].end > upper->end)
				break;
		}
	}
}

void jit_ranges_flatten(jit_ranges *ranges)
{
	const size_t half = ranges->count / 2;
	jit_ranges earlier = { 0 }, later = { 0 };

	if (!half)
		return;
	vector_append(&earlier, ranges->items, half);
	vector_append(&later, ranges->items + half, ranges->count - half);
	jit_ranges_flatten(&earlier);
	jit_ranges_flatten(&later);
	ranges->count = 0;
	overlay(&earlier, &later, true, ranges);
	vector_deinit(&earlier);
	vector_deinit(&later);
}
