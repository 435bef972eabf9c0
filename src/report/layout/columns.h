/*
 * Chooses the columns of the table of rows for a snapshot and a width, for the screen and the text format. Each kind of
 * column is one row of the table in columns.c and one function in cell_text.c.
 */
#pragma once

#include "src/profile/query/snapshot.h"
#include "src/report/layout/column.h"
#include "src/report/layout/glyphs.h"

struct layout {
	const struct snapshot *snapshot;
	const struct glyphs *glyphs;
	VECTOR(struct column) columns;
	size_t hidden_metrics; /* how many metric columns did not fit */
};

/*
 * Drops the least important columns until the rest fit `width`, which may be UNLIMITED_WIDTH. The snapshot must outlive
 * the layout.
 */
void layout_init(struct layout *layout, const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width);

typedef VECTOR(struct order) order_vector;

/*
 * Appends the sort orders that the user can choose, in column order: each sortable column that fits, and every metric
 * and delta.
 */
void layout_list_orders(const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width,
                        order_vector *orders);

void layout_deinit(struct layout *layout);

/* Returns the escaped text of a cell, with labels shortened to the column's width. The caller frees it. */
char *layout_cell(const struct layout *layout, const struct column *column, const struct row *row);

/* Sets `order` to the order that sorts by the column. Returns false if rows cannot be sorted by it. */
bool column_order(const struct column *column, struct order *order);

bool column_is_sorted(const struct column *column, const struct order *order);
