#include "events/ring/id_table.h"

enum {
	FIRST_CAPACITY = 8
};

struct id_array {
	struct id_array *outgrown;
	size_t capacity;
	_Atomic size_t count;
	struct record_layout items[];
};

void id_table_deinit(struct id_table *id_table)
{
	for (struct id_array *array = atomic_load(&id_table->array), *outgrown; array; array = outgrown) {
		outgrown = array->outgrown;
		free(array);
	}
}

void id_table_add(struct id_table *id_table, const struct record_layout *layout)
{
	/* Relaxed: only this thread stores the pointer and the count. */
	struct id_array *array = atomic_load_explicit(&id_table->array, memory_order_relaxed);
	const size_t count = array ? atomic_load_explicit(&array->count, memory_order_relaxed) : 0;

	if (!array || count == array->capacity) {
		const size_t capacity = MAX(FIRST_CAPACITY, count * 2);
		struct id_array *const larger = ecalloc(1, sizeof(*larger) + capacity * sizeof(*layout));

		larger->outgrown = array;
		larger->capacity = capacity;
		atomic_init(&larger->count, count);
		if (array)
			memcpy(larger->items, array->items, count * sizeof(*layout));
		array = larger;
		/* Release, here and below: a reader that sees the pointer or the count sees the items. */
		atomic_store_explicit(&id_table->array, array, memory_order_release);
	}
	if (layout->stack_bytes > atomic_load(&id_table->max_stack_bytes))
		atomic_store(&id_table->max_stack_bytes, layout->stack_bytes);
	array->items[count] = *layout;
	atomic_store_explicit(&array->count, count + 1, memory_order_release);
}

const struct record_layout *id_table_find(const struct id_table *id_table, uint64_t id)
{
	const struct id_array *const array = atomic_load_explicit(&id_table->array, memory_order_acquire);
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
