#include "src/runtimes/node/v8_string.h"

/* The bits of a string's instance type. */
enum {
	REPRESENTATION_MASK = 7,
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 8,
	UNCACHED = 16, /* an external string that only its resource can give the characters of */
	FIRST_OTHER_TYPE = 128
};

enum {
	LENGTH_OFFSET = 12,
	FIRST_OFFSET = 16,  /* the characters, the first half, the parent or the actual string */
	SECOND_OFFSET = 24, /* the second half, the start in the parent or the external characters */
	MAX_DEPTH = 256,
	MAX_PARTS = 4096,
	MAX_TEXT_UNITS = 4096
};

/* A stretch of a string that has yet to be read. */
struct part {
	uint64_t string;
	uint32_t start, count;
};

bool string_is(struct v8_heap *heap, uint64_t object)
{
	return heap_type(heap, object) < FIRST_OTHER_TYPE;
}

uint32_t string_length(struct v8_heap *heap, uint64_t string)
{
	return heap_u32(heap, string, LENGTH_OFFSET);
}

static bool read_flat(struct v8_heap *heap, uint64_t characters, bool is_one_byte, struct part part,
                      utf16_vector *units)
{
	const uint64_t width = is_one_byte ? 1 : 2;

	vector_reserve(units, part.count);

	uint16_t *const to = units->items + units->count;
	if (!heap_read_bulk(heap, characters + part.start * width, to, part.count * width))
		return false;
	for (size_t i = part.count; is_one_byte && i--;)
		to[i] = ((const uint8_t *)to)[i];
	units->count += part.count;
	return true;
}

bool string_read(struct v8_heap *heap, uint64_t string, uint32_t start, uint32_t count, utf16_vector *units)
{
	struct part parts[MAX_DEPTH] = { { string, start, count } };
	size_t depth = 1;

	for (uint32_t step = 0; depth && depth < MAX_DEPTH && step < MAX_PARTS; step++) {
		const struct part part = parts[--depth];

		if (!part.count)
			continue;

		const uint16_t type = heap_type(heap, part.string);
		if (type >= FIRST_OTHER_TYPE || (uint64_t)part.start + part.count > string_length(heap, part.string))
			return false;

		const uint64_t first = heap_word(heap, part.string, FIRST_OFFSET),
			       second = heap_word(heap, part.string, SECOND_OFFSET);
		switch (type & REPRESENTATION_MASK) {
		case SEQUENTIAL:
			if (!read_flat(heap, part.string - 1 + FIRST_OFFSET, type & ONE_BYTE, part, units))
				return false;
			break;
		case EXTERNAL:
			if (type & UNCACHED || !read_flat(heap, second, type & ONE_BYTE, part, units))
				return false;
			break;
		case SLICED:
			parts[depth++] = (struct part){ first, part.start + (uint32_t)v8_smi(second), part.count };
			break;
		case THIN:
			parts[depth++] = (struct part){ first, part.start, part.count };
			break;
		case CONS: {
			const uint32_t half = string_length(heap, first),
				       in_first = part.start < half ? MIN(half - part.start, part.count) : 0;

			parts[depth++] = (struct part){ second, part.start + in_first - half, part.count - in_first };
			parts[depth++] = (struct part){ first, part.start, in_first };
			break;
		}
		default:
			return false;
		}
	}
	return !depth;
}

static void append_utf8(char_vector *text, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	uint32_t more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	vector_push(text, (char)(leads[more] | point >> 6 * more));
	while (more--)
		vector_push(text, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

char *string_text(struct v8_heap *heap, uint64_t string)
{
	enum {
		HIGH_SURROGATE = 0xd800,
		LOW_SURROGATE = 0xdc00,
		SURROGATES = 0x400,
		REPLACEMENT = 0xfffd
	};
	utf16_vector units = { 0 };
	char_vector text = { 0 };

	if (string_is(heap, string) &&
	    string_read(heap, string, 0, MIN(string_length(heap, string), (uint32_t)MAX_TEXT_UNITS), &units)) {
		for (size_t i = 0; i < units.count; i++) {
			uint32_t point = units.items[i];

			if (point - HIGH_SURROGATE < SURROGATES && i + 1 < units.count &&
			    (uint32_t)units.items[i + 1] - LOW_SURROGATE < SURROGATES)
				point = 0x10000 + (point - HIGH_SURROGATE) * SURROGATES +
				        (units.items[++i] - LOW_SURROGATE);
			append_utf8(&text, !point || point - HIGH_SURROGATE < 2 * SURROGATES ? REPLACEMENT : point);
		}
		vector_push(&text, '\0');
	}
	vector_deinit(&units);
	return text.items;
}
