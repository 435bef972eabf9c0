/*
 * A row key says what the rows of a table stand for: functions, threads, CPUs. It gives each cell an id, and cells
 * with the same ids are one row. Fields are the labels of such a row. src/profile/keys/keys.c has the table of both.
 */
#pragma once

#include "src/profile/store/store.h"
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

/* Sets of keys and of fields are masks of BIT(key). These sets say which part of a cell a key reads. */
#define KEYS_SYMBOL (BIT(KEY_SYMBOL) | BIT(KEY_DSO))
#define KEYS_IN_FUNCTION (BIT(KEY_LINE) | BIT(KEY_INLINE) | BIT(KEY_ADDRESS))
#define KEYS_SAMPLE_ATTR (BIT(KEY_DATA) | BIT(KEY_BRANCH))
#define KEYS_TASK (BIT(KEY_THREAD) | BIT(KEY_PROCESS) | BIT(KEY_CPU) | BIT(KEY_SOCKET))
#define KEYS_CODE (KEYS_SYMBOL | KEYS_IN_FUNCTION)

/* The rows of these keys have the newest names of their cells. */
#define KEYS_RENAMED (BIT(KEY_THREAD) | BIT(KEY_PROCESS))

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

/* Narrows the profile to one row of some view. Shares are then of what is left. */
struct zoom {
	uint32_t keys;
	struct row_id id;
	bool kernel_only;
	bool is_of_frames; /* its keys of code take a sample by any frame of its stack */
};

/* Text is as the target gave it: whoever shows it escapes it. */
union label {
	const char *text;
	int64_t number;
};

/* How the rows of two queries are matched. */
enum key_matching {
	MATCH_BY_ID,
	MATCH_BY_NAME,    /* code may be of another build */
	MATCH_ACROSS_RUNS /* and tasks have other ids too */
};

/* What the functions of keys and fields work with. One with its first three members set is ready. */
struct key_context {
	const struct store *store;
	uint32_t keys; /* of the rows */
	enum key_matching matching;

	id_vector sockets;      /* by CPU, as far as they have been looked up */
	struct map last_labels; /* by task, once one has been looked up */
	bool is_provisional;    /* some id may be another once a worker has finished */
};

static inline void key_context_deinit(struct key_context *context)
{
	vector_deinit(&context->sockets);
	map_deinit(&context->last_labels);
}

/* `sym` is the cell's resolved offset. It is needed only for KEYS_CODE. */
typedef uint64_t key_id_function(struct key_context *context, const struct cell_key *cell,
                                 const struct sym_location *sym);

/* Text is borrowed, from the store or from the buffer. */
typedef union label field_label_function(struct key_context *context, const struct cell_key *cell,
                                         struct label_buffer *buffer);
