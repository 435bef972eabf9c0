/*
 * A growable array of any type. A zeroed vector is empty. Growing may move the items. The macros evaluate their
 * `vector` argument more than once.
 */
#pragma once

#include <string.h>

#include "src/base/util.h"

#define VECTOR(type)                                                                                                   \
	struct {                                                                                                       \
		type *items;                                                                                           \
		size_t count, capacity;                                                                                \
	}

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

/* Returns the memory that the vector has allocated. */
#define vector_bytes(vector) ((vector)->capacity * vector_item_size(vector))

/* Makes room for `extra` more items. */
#define vector_reserve(vector, extra)                                                                                  \
	((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (vector)->count + (extra),                \
	                               vector_item_size(vector)))

#define vector_push(vector, ...) (vector_reserve(vector, 1), (void)((vector)->items[(vector)->count++] = (__VA_ARGS__)))

/* Replaces `removed` items at `index` with `added` items from `source`, which must not point into the vector. */
#define vector_splice(vector, index, removed, source, added)                                                           \
	(vector_reserve(vector, added),                                                                                \
	 vector_replace((vector)->items, &(vector)->count, vector_item_size(vector), index, removed, source, added))

#define vector_append(vector, source, added) vector_splice(vector, (vector)->count, 0, source, added)

#define vector_shrink(vector)                                                                                          \
	((vector)->items = ereallocarray((vector)->items, (vector)->count, vector_item_size(vector)),                  \
	 (vector)->capacity = (vector)->count)

#define vector_sort(vector, compare)                                                                                   \
	((vector)->count > 1 ? qsort((vector)->items, (vector)->count, vector_item_size(vector), compare) : (void)0)

/*
 * Returns the number of items whose `member` is at most `key`, which is the index of the first item above `key`. The
 * vector must be sorted by `member`. This is a binary search, and it evaluates `key` once.
 */
#define vector_upper_bound(vector, member, key)                                                                        \
	({                                                                                                             \
		const __auto_type bound_key = (key);                                                                   \
		size_t bound_low = 0;                                                                                  \
		for (size_t bound_high = (vector)->count; bound_low < bound_high;) {                                   \
			const size_t bound_middle = (bound_low + bound_high) / 2;                                      \
			if ((vector)->items[bound_middle].member <= bound_key)                                         \
				bound_low = bound_middle + 1;                                                          \
			else                                                                                           \
				bound_high = bound_middle;                                                             \
		}                                                                                                      \
		bound_low;                                                                                             \
	})

#define vector_deinit(vector) (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* `item` points at each item in turn. The body must not add or remove items. */
#define vector_for_each(item, vector)                                                                                  \
	for (__typeof__((vector)->items + 0) item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

static inline void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(needed, *capacity * 2);
	return ereallocarray(items, *capacity, item_size);
}

static inline void vector_replace(void *items, size_t *count, size_t item_size, size_t index, size_t removed,
                                  const void *source, size_t added)
{
	uint8_t *const start = (uint8_t *)items + index * item_size;

	if (index + removed < *count)
		memmove(start + added * item_size, start + removed * item_size, (*count - index - removed) * item_size);
	if (added)
		memcpy(start, source, added * item_size);
	*count = *count - removed + added;
}

typedef VECTOR(int32_t) id_vector;
typedef VECTOR(char) char_vector;
typedef VECTOR(uint8_t) byte_vector;
typedef VECTOR(char *) string_vector;

static inline bool id_vector_has(const id_vector *ids, int32_t wanted)
{
	vector_for_each(id, ids)
		if (*id == wanted)
			return true;
	return false;
}

static inline bool id_vector_equals(const id_vector *a, const id_vector *b)
{
	return a->count == b->count && (!a->count || memcmp(a->items, b->items, a->count * sizeof(*a->items)) == 0);
}

static inline void id_vector_assign(id_vector *ids, const id_vector *from)
{
	vector_splice(ids, 0, ids->count, from->items, from->count);
}

/* Frees the strings too. */
static inline void string_vector_deinit(string_vector *strings)
{
	vector_for_each(string, strings)
		free(*string);
	vector_deinit(strings);
}
