/*
 * Reads a stack as a path of named functions: the thread's name, [incomplete] if the stack is, and the frames from the
 * outermost on, with inlined functions if the query wants them.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"
#include "src/profile/query/pattern.h"
#include "src/profile/query/snapshot.h"

struct expansion;

/* It serves one query, as frame numbers change with each sweep. */
struct path_reader {
	const struct store *store;
	struct snapshot *snapshot;
	struct callee_table *callees;
	bool is_upwards;     /* paths start at the sampled function, and end before the thread's name */
	bool is_provisional; /* a frame's inlined functions were not known yet */
	struct pattern pattern;
	VECTOR(uint32_t) inlined;           /* indexes of callees */
	struct expansion *frame_expansions; /* a cache by frame number */
};

/* The callees are added to the table, which must be empty or come from a query with the same filter and baseline. */
void path_reader_init(struct path_reader *reader, const struct store *store, struct snapshot *snapshot,
                      struct callee_table *callees, bool is_upwards);
void path_reader_deinit(struct path_reader *reader);

/* Gives the index of the path's next callee, or returns false at its end. */
bool path_next(struct path_reader *reader, const struct stack_sum *sum, struct path_cursor *cursor, uint32_t *callee);

/* Appends the whole path, outermost first, to the snapshot's steps. */
void path_append(struct path_reader *reader, const struct stack_sum *sum);

/* Whether the query has no filter, or one of the stack's callees matches it. */
bool path_passes_filter(struct path_reader *reader, const struct stack_sum *sum);

/* Appends a callee of the table to those of the snapshot, and returns its index there. */
uint32_t path_copy_callee(const struct path_reader *reader, uint32_t callee);
