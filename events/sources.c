#include "events/sources.h"

enum {
	FIRST_CAPACITY = 8
};

struct source_array {
	struct source_array *outgrown;
	size_t capacity;
	_Atomic size_t count;
	struct source items[];
};

void sources_deinit(struct sources *sources)
{
	for (struct source_array *array = atomic_load(&sources->array), *outgrown; array; array = outgrown) {
		outgrown = array->outgrown;
		free(array);
	}
}

void sources_add(struct sources *sources, const struct source *source)
{
	/* Relaxed: only this thread stores either. */
	struct source_array *array = atomic_load_explicit(&sources->array, memory_order_relaxed);
	const size_t count = array ? atomic_load_explicit(&array->count, memory_order_relaxed) : 0;

	if (!array || count == array->capacity) {
		const size_t capacity = MAX(FIRST_CAPACITY, count * 2);
		struct source_array *const larger = ecalloc(1, sizeof(*larger) + capacity * sizeof(*source));

		larger->outgrown = array;
		larger->capacity = capacity;
		atomic_init(&larger->count, count);
		if (array)
			memcpy(larger->items, array->items, count * sizeof(*source));
		array = larger;
		/* Release, here and below: a reader that sees the pointer or the count sees the items. */
		atomic_store_explicit(&sources->array, array, memory_order_release);
	}
	if (source->stack_bytes > atomic_load(&sources->most_stack_bytes))
		atomic_store(&sources->most_stack_bytes, source->stack_bytes);
	array->items[count] = *source;
	atomic_store_explicit(&array->count, count + 1, memory_order_release);
}

const struct source *sources_find(const struct sources *sources, uint64_t id)
{
	const struct source_array *const array = atomic_load_explicit(&sources->array, memory_order_acquire);
	size_t low = 0, high = array ? atomic_load_explicit(&array->count, memory_order_acquire) : 0;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (array->items[middle].id == id)
			return &array->items[middle];
		if (array->items[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}
