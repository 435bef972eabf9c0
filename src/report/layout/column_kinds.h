/* The kinds of column of the table of rows. Each is one row of the table in column_kinds.c and one function in
 * cell_text.c. */
#pragma once

#include "src/profile/query/snapshot.h"
#include "src/report/layout/column.h"
#include "src/report/layout/glyphs.h"

/* How important a column is. When room is short, columns are dropped from the end of this list. */
enum column_rank {
	RANK_ALWAYS,
	RANK_SORT_EVENT, /* gives way only to the last label's LEAST_LABEL_WIDTH */
	RANK_ASKED_METRIC,
	RANK_CPU,
	RANK_LEADING_METRIC,
	RANK_ERROR,
	RANK_METRIC,
	RANK_TREND,
	RANK_EVENT,
	RANK_BAR,
	RANK_SAMPLES
};

struct layout {
	const struct snapshot *snapshot;
	const struct glyphs *glyphs;
	VECTOR(struct column) columns;
	size_t hidden_metrics; /* how many metric columns did not fit */
};

/* Appends a column. A NULL title is that of its kind. The result is valid until the next call. */
struct column *layout_add_column(struct layout *layout, enum column_kind kind, uint32_t index, uint32_t id,
                                 const char *title);

/* Returns the fields that have a column. Those that only describe a row have one where rows are of that alone. */
uint32_t layout_shown_fields(const struct snapshot *snapshot);

/* Returns the escaped text of a cell, with labels shortened to the column's width. The caller frees it. */
char *layout_cell(const struct layout *layout, const struct column *column, const struct row *row);

/* Sets `order` to the order that sorts by the column. Returns false if rows cannot be sorted by it. */
bool column_order(const struct column *column, struct order *order);

bool column_is_sorted(const struct column *column, const struct order *order);
