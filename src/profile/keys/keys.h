/* Row keys, which say what a row stands for, and the fields that label it. */
#pragma once

#include "src/base/error.h"
#include "src/base/hash.h"

enum row_key {
	KEY_SYMBOL,
	KEY_DSO,
	KEY_THREAD,
	KEY_PROCESS,
	KEY_COMM,
	KEY_CPU,
	KEY_SOCKET,
	KEY_CGROUP,
	KEY_LINE,
	KEY_INLINE,
	KEY_WAIT,
	KEY_DATA,
	KEY_BRANCH,
	KEY_ADDRESS, /* within a function; for annotation alone */
	KEY_COUNT
};

/* In the order of their columns. */
enum field {
	FIELD_SOCKET,
	FIELD_CPU,
	FIELD_PID,
	FIELD_TID,
	FIELD_COMM,
	FIELD_CGROUP,
	FIELD_WAIT,
	FIELD_DSO,
	FIELD_LINE,
	FIELD_FILE,
	FIELD_INLINE,
	FIELD_OWNER,
	FIELD_DATA,
	FIELD_FROM,
	FIELD_TO,
	FIELD_SYMBOL,
	FIELD_COUNT
};

struct field_info {
	const char *name; /* in JSON */
	const char *title;
	bool is_number;
};

extern const struct field_info field_infos[FIELD_COUNT];

/* Sets of keys and of fields are masks of BIT(key). A symbol is a symbol of its DSO. */
#define KEYS_SYMBOL (BIT(KEY_SYMBOL) | BIT(KEY_DSO))
#define KEYS_IN_FUNCTION (BIT(KEY_LINE) | BIT(KEY_INLINE) | BIT(KEY_ADDRESS))
#define KEYS_SAMPLE_ATTR (BIT(KEY_DATA) | BIT(KEY_BRANCH))
#define KEYS_TASK (BIT(KEY_THREAD) | BIT(KEY_PROCESS) | BIT(KEY_CPU) | BIT(KEY_SOCKET))
#define KEYS_CODE (KEYS_SYMBOL | KEYS_IN_FUNCTION)

/* Adds the keys of a comma-separated list, and those that they imply. */
MUST_CHECK bool keys_parse(const char *text, uint32_t *keys, struct error *error);

uint32_t keys_fields(uint32_t keys);

/* Tells a row from the others of its view, and stays the same from one snapshot to the next. */
struct row_id {
	uint64_t parts[KEY_COUNT]; /* zero for keys that the view lacks */
};

/* Tells rows apart as their ids do, but for a chance of one in 2^64 for each pair. */
static inline uint64_t row_id_key(const struct row_id *id, uint32_t keys)
{
	uint64_t hash = 0;

	for (; keys; keys &= keys - 1)
		hash = hash_word(hash, id->parts[__builtin_ctz(keys)]);
	return hash;
}
