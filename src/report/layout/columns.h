/* Fits the columns of the table of rows to a snapshot and a width, for the screen and the text format. */
#pragma once

#include "src/report/layout/column_kinds.h"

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
