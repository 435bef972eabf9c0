/* The order of rows. Only as much of it is worked out as is asked for. */
#pragma once

#include "src/profile/rows/candidates.h"

struct sorter {
	struct candidates *candidates;
	size_t place;        /* of the event, the metric or the delta in the snapshot */
	bool has_one_figure; /* so rows with the same key differ only in their labels */
	uint32_t fields;
	enum field field;   /* whose labels are compared most */
	const char **texts; /* of that field, by the place of the group, as far as they have been needed */
};

/* By the query's order or, if that is by a column that the snapshot lacks, by share, which the query then says. */
void sorter_init(struct sorter *sorter, struct candidates *candidates);
void sorter_deinit(struct sorter *sorter);

/* How many come before this one. */
size_t sorter_rank(struct sorter *sorter, const struct candidate *candidate);

/* Puts those that belong from one place up to another there. */
void sorter_sort(struct sorter *sorter, size_t from, size_t to);
