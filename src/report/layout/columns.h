/* The columns of a table: which ones there are, and which fit. The screen and text snapshots share them. */
#pragma once

#include "src/profile/query/snapshot.h"
#include "src/report/layout/glyphs.h"

enum column_kind {
	COLUMN_SHARE,
	COLUMN_INCLUSIVE,
	COLUMN_BEFORE,
	COLUMN_COST,
	COLUMN_DELTA,
	COLUMN_RELATIVE,
	COLUMN_BAR,
	COLUMN_ERROR,
	COLUMN_CPU,
	COLUMN_METRIC,
	COLUMN_LATENCY,
	COLUMN_LEVELS,
	COLUMN_MISPREDICTED,
	COLUMN_SAMPLES,
	COLUMN_EVENT,
	COLUMN_TREND,
	COLUMN_FIELD,
};

struct column {
	enum column_kind kind;
	uint32_t index; /* the place of the event, the metric or the delta in the snapshot, or the field */
	uint32_t id;    /* of the event, the metric or the delta, or the field again */
	char title[EVENT_NAME_SIZE + 8]; /* escaped */
	int32_t rank;                    /* the highest is the first to go */
	int32_t x, width;
	bool flush_left;
};

enum {
	UNLIMITED_WIDTH = 0
};

struct layout {
	const struct snapshot *snapshot;
	const struct glyphs *glyphs;
	VECTOR(struct column) columns;
	size_t hidden_metrics; /* for want of room */
};

/* Leaves out the columns that matter least until the labels have room. */
void layout_init(struct layout *layout, const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width);

/* What the user can sort by, in the order of the columns: those that fit, and every metric and change. */
typedef VECTOR(struct order) order_vector;
void layout_list_orders(const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width,
                        order_vector *orders);

void layout_deinit(struct layout *layout);

/* Escaped, and no wider than the column. A string to free. */
char *layout_cell(const struct layout *layout, const struct column *column, const struct row *row);

/* False if rows cannot be sorted by the column. */
bool column_order(const struct column *column, struct order *order);

bool column_is_sorted(const struct column *column, const struct order *order);
