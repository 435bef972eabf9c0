/* The columns of a table: which ones fit, and what they say. The screen and text snapshots share them. */
#pragma once

#include "src/profile/snapshot.h"
#include "src/report/glyphs.h"

enum column_kind {
	COLUMN_SHARE,
	COLUMN_BAR,
	COLUMN_ERROR,
	COLUMN_CPU,
	COLUMN_SAMPLES,
	COLUMN_EVENT,
	COLUMN_TREND,
	COLUMN_FIELD,
};

struct column {
	enum column_kind kind;
	uint32_t index; /* of the event or the field */
	char title[EVENT_NAME_SIZE + 2];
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
};

/* Leaves out the columns that matter least until the labels have room. */
void layout_init(struct layout *layout, const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width);
void layout_deinit(struct layout *layout);

/* Escaped, and no wider than the column. A string to free. */
char *layout_cell(const struct layout *layout, const struct column *column, const struct row *row);

/* False if rows cannot be sorted by the column. */
bool column_order(const struct column *column, struct order *order);

bool column_is_sorted(const struct column *column, const struct order *order);
