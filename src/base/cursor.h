/*
 * All binary parsing goes through this bounds-checked cursor, in the machine's byte order. A read past the end returns
 * zero and sets `failed`, which stays set, so a parser need only check once when it is done.
 */
#pragma once

#include <string.h>

#include "src/base/util.h"

struct cursor {
	const uint8_t *next;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .next = bytes, .left = size };
}

/* Steps over `size` bytes and returns a pointer to them. If fewer are left, fails and returns NULL. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	const uint8_t *const taken = cursor->next;

	if (size > cursor->left) {
		cursor->left = 0;
		cursor->failed = true;
		return NULL;
	}
	cursor->next += size;
	cursor->left -= size;
	return taken;
}

/* Steps over `size` bytes and returns a cursor over them. If fewer are left, both cursors are empty and have failed. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const bool fits = size <= cursor->left;
	const void *const bytes = cursor_take(cursor, (size_t)MIN(size, SIZE_MAX));

	return (struct cursor){ .next = bytes, .left = fits ? (size_t)size : 0, .failed = !fits };
}

static inline void cursor_read(struct cursor *cursor, void *to, size_t size)
{
	const void *const bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
}

#define CURSOR_READER(name, type)                                                                                      \
	static inline type name(struct cursor *cursor)                                                                 \
	{                                                                                                              \
		type value;                                                                                            \
		cursor_read(cursor, &value, sizeof(value));                                                            \
		return value;                                                                                          \
	}

CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_s32, int32_t)
CURSOR_READER(cursor_u64, uint64_t)

/* Steps over a NUL-terminated string and returns it. If the NUL is missing, fails and returns "". */
static inline const char *cursor_string(struct cursor *cursor)
{
	const size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
	const char *const text = cursor_take(cursor, length + 1);

	return text ? text : "";
}

/* Reads a LEB128 number. A signed number is returned in two's complement. */
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (uint32_t shift = 0; shift < 64;) {
		const uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if (!(byte & 0x80))
			return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
	}
	cursor->failed = true;
	return 0;
}
