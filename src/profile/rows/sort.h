/* Sorts candidates. It is a partial quicksort, which orders only the range that is asked for. */
#pragma once

#include "src/profile/rows/candidates.h"

struct sorter {
	struct candidates *candidates;
	size_t column;      /* the index in the snapshot of the event, metric or delta to sort by */
	bool has_one_value; /* rows with the same key differ only in their labels */
	uint32_t fields;
	enum field field;   /* the field that is compared most often */
	const char **texts; /* a cache of that field's text, by entry */
};

/*
 * Computes the candidates' keys for the query's order. If the snapshot lacks that column, it sorts by share, and
 * changes the order in the snapshot's query to match.
 */
void sorter_init(struct sorter *sorter, struct candidates *candidates);
void sorter_deinit(struct sorter *sorter);

/* Returns how many candidates sort before this one. */
size_t sorter_rank(struct sorter *sorter, const struct candidate *candidate);

/* Puts the candidates with the ranks `from` to `to` - 1 at those indexes. The others stay unordered. */
void sorter_sort(struct sorter *sorter, size_t from, size_t to);
