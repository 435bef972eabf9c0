/*
 * What an aggregate keeps of its call tree between refreshes: a trie of functions that reaches only as deep as has been
 * shown, and the place of each stack in it. src/profile/calls/tree.c builds it.
 */
#pragma once

#include "src/base/intern.h"
#include "src/profile/query/calls.h"
#include "src/profile/query/query.h"

/* The distinct functions of some stacks. A zeroed table is empty. */
struct callee_table {
	VECTOR(struct callee) all;
	struct map by_id;
	struct strings names;
};

/* How far a stack has been read. A zeroed cursor is at the start. */
struct path_cursor {
	uint32_t frames;    /* including the pseudo-frames */
	uint32_t functions; /* of the next frame, which has several where some are inlined */
};

enum trie_state {
	TRIE_NEW,
	TRIE_GOES_ON, /* the stack may have more functions than lead to its node */
	TRIE_ENDED,
	TRIE_OUT_OF_FOCUS,
	TRIE_FILTERED
};

struct trie_place {
	enum trie_state state;
	uint32_t node;
	struct path_cursor cursor;
};

/* A zeroed trie is empty. It holds only for queries that agree with it in the first five members. */
struct call_trie {
	char filter[MAX_FILTER_LENGTH + 1];
	uint64_t focus;
	uint32_t focus_depth;
	bool is_upwards, has_baseline;

	bool is_provisional; /* lines that it needs were still being read */
	size_t first_size;   /* its nodes and callees after the query that began it */
	uint64_t steps;      /* how often a stack has moved down to a child */
	struct callee_table callees;
	struct map nodes;
};

static inline void callee_table_deinit(struct callee_table *table)
{
	vector_deinit(&table->all);
	map_deinit(&table->by_id);
	strings_deinit(&table->names);
}

static inline void call_trie_deinit(struct call_trie *trie)
{
	callee_table_deinit(&trie->callees);
	map_deinit(&trie->nodes);
}
