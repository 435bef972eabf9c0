/*
 * A row key, like a sort key of perf, says what the rows of a table stand for: functions, threads, CPUs and so on. Each
 * key gives a cell an id, and cells with the same ids form one row. Fields are the labels of a row.
 * src/profile/keys/keys.c has the tables of both.
 */
#pragma once

#include "src/profile/store/slice.h"
#include "symbols/dso/labels.h"

enum row_key {
	KEY_SYMBOL,
	KEY_DSO,
	KEY_THREAD,
	KEY_PROCESS,
	KEY_COMM,
	KEY_CPU,
	KEY_SOCKET,
	KEY_CGROUP,
	KEY_HOST,
	KEY_LINE,
	KEY_INLINE,
	KEY_WAIT,
	KEY_REASON,
	KEY_RESOURCE,
	KEY_WAKER,
	KEY_WAKER_NAME, /* the waker without its thread */
	KEY_SYSCALL,
	KEY_DATA,
	KEY_BRANCH,
	KEY_ADDRESS, /* an address within a function; only for annotation */
	KEY_COUNT
};

/* The fields are in the order of their columns. */
enum field {
	FIELD_HOST,
	FIELD_SOCKET,
	FIELD_CPU,
	FIELD_PID,
	FIELD_PPID,
	FIELD_TID,
	FIELD_STARTED,  /* a run time, or UNKNOWN_TIME */
	FIELD_DURATION, /* up to the process's exit or the window's end, or UNKNOWN_TIME */
	FIELD_COMM,
	FIELD_CONTAINER,
	FIELD_UNIT,
	FIELD_CGROUP,
	FIELD_CMDLINE,
	FIELD_WAIT,
	FIELD_REASON,
	FIELD_SYSCALL,
	FIELD_DSO,
	FIELD_LINE,
	FIELD_FILE,
	FIELD_INLINE,
	FIELD_OWNER,
	FIELD_DATA,
	FIELD_FROM,
	FIELD_TO,
	FIELD_SYMBOL,
	FIELD_RESOURCE,
	FIELD_WAKER_TID,
	FIELD_WAKER_COMM,
	FIELD_WAKER,
	FIELD_WAKER_NAME,
	FIELD_COUNT
};

/* Sets of keys and of fields are masks of BIT(key). These sets say which part of a cell a key reads. */
#define KEYS_SYMBOL (BIT(KEY_SYMBOL) | BIT(KEY_DSO))
#define KEYS_IN_FUNCTION (BIT(KEY_LINE) | BIT(KEY_INLINE) | BIT(KEY_ADDRESS))
#define KEYS_SAMPLE_ATTR (BIT(KEY_DATA) | BIT(KEY_BRANCH))
#define KEYS_WAKER (BIT(KEY_WAKER) | BIT(KEY_WAKER_NAME))
#define KEYS_CAUSE (BIT(KEY_REASON) | BIT(KEY_RESOURCE) | KEYS_WAKER | BIT(KEY_SYSCALL))
#define KEYS_CPU (BIT(KEY_CPU) | BIT(KEY_SOCKET))
#define KEYS_TASK (BIT(KEY_THREAD) | BIT(KEY_PROCESS) | KEYS_CPU)
#define KEYS_CODE (KEYS_SYMBOL | KEYS_IN_FUNCTION)

/* These fields describe a row without telling it from others. Their text is empty where it is unknown. */
#define FIELDS_OF_TIME (BIT(FIELD_STARTED) | BIT(FIELD_DURATION))
#define FIELDS_OF_LIFETIME (BIT(FIELD_PPID) | FIELDS_OF_TIME)
#define FIELDS_OF_PROCESS (FIELDS_OF_LIFETIME | BIT(FIELD_CMDLINE))
#define FIELDS_OF_CGROUP (BIT(FIELD_CONTAINER) | BIT(FIELD_UNIT))
#define FIELDS_OPTIONAL (FIELDS_OF_PROCESS | FIELDS_OF_CGROUP)

/* A task can be renamed, so a row of these keys takes its labels from its newest cell. */
#define KEYS_RENAMED (BIT(KEY_THREAD) | BIT(KEY_PROCESS))

/* Identifies a row within its view. It stays the same from one snapshot to the next. */
struct row_id {
	uint64_t parts[KEY_COUNT]; /* zero for the keys that the view does not use */
};

/* Returns a hash of a row id. Two rows collide with a chance of one in 2^64. */
static inline uint64_t row_id_hash(const struct row_id *id, uint32_t keys)
{
	uint64_t hash = 0;

	for (; keys; keys &= keys - 1)
		hash = hash_word(hash, id->parts[__builtin_ctz(keys)]);
	return hash;
}

/* A zoom narrows the profile to the samples of one row. Shares are then relative to those samples. */
struct zoom {
	uint32_t keys;
	struct row_id id;
	bool kernel_only;
	bool matches_any_frame; /* the zoom's KEYS_CODE may match any frame of a sample's stack */
};

/* The value of a field. Text comes unchanged from the target, so whoever shows it must escape it. */
union label {
	const char *text;
	int64_t number;
};

struct key_context;

/* Returns the id of a cell under one key. `sym` is the cell's resolved offset, needed only for KEYS_CODE. */
typedef uint64_t key_id_function(struct key_context *context, const struct cell_key *cell,
                                 const struct sym_location *sym);

/* Returns one field of a cell. Text is borrowed, from the store or from the buffer. */
typedef union label field_label_function(struct key_context *context, const struct cell_key *cell,
                                         struct label_buffer *buffer);
