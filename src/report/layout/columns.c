#include "src/report/layout/columns.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/figure_columns.h"

enum {
	SYMBOL_ROOM_FOR_METRICS = 8,
	SYMBOL_ROOM_FOR_RATE = 4, /* so that the sort event's rate pushes out no leading metric at 80 columns */
	SYMBOL_ROOM_FOR_TOPDOWN = 4,
	LEAST_LABEL_WIDTH = 15,
	USUAL_LABEL_WIDTH = 12,
	ROWS_FOR_WIDTHS = 32
};

/* Returns the room that a long last label gives up for metrics, inclusive shares, deltas or wait times. */
static int32_t room_for_figures(const struct layout *layout)
{
	bool has_extra = false, has_sort_rate = false;

	vector_for_each(column, &layout->columns) {
		has_sort_rate |= column->kind == COLUMN_EVENT && column->rank == RANK_SORT_EVENT;
		if (column->kind == COLUMN_METRIC || column->kind == COLUMN_INCLUSIVE || column->kind == COLUMN_DELTA ||
		    (column->kind == COLUMN_CPU && (int32_t)column->index != layout->snapshot->clock_index))
			has_extra = true;
	}
	return (has_extra ? SYMBOL_ROOM_FOR_METRICS + (has_sort_rate ? SYMBOL_ROOM_FOR_RATE : 0) : 0) +
	       (snapshot_rows_have_topdown(layout->snapshot) ? SYMBOL_ROOM_FOR_TOPDOWN : 0);
}

static int32_t widest_label(const struct snapshot *snapshot, uint32_t field, size_t rows)
{
	int32_t widest = 0;

	for (size_t i = 0; i < MIN(snapshot->rows.count, rows); i++) {
		const struct row *const row = &snapshot->rows.items[i];
		AUTO_FREE char *whole =
			field == FIELD_SYMBOL && row->source
				? easprintf("%s (%s)", row->labels[field].text, source_label(row->source))
				: NULL;
		const bool is_container = field == FIELD_UNIT && *row->labels[FIELD_CONTAINER].text;
		AUTO_FREE char *text = text_escape(
			whole ? whole : row->labels[is_container ? FIELD_CONTAINER : field].text, ESCAPE_UNPRINTABLE);

		widest = MAX(widest, text_width(text));
	}
	return widest;
}

/* Rows by cause have several long labels, which get the room that they need. Their DSO is left to the details. */
static bool fits_labels(const struct layout *layout, int32_t width)
{
	return width != UNLIMITED_WIDTH && layout->snapshot->query.keys & KEYS_CAUSE;
}

/* On a screen the widths do not depend on the rows, so that columns stay where they are from frame to frame. */
static void add_labels(struct layout *layout, int32_t width)
{
	const uint32_t fields = layout_shown_fields(layout->snapshot);

	for (uint32_t field = 0; field < FIELD_COUNT; field++) {
		if (!(fields & BIT(field)) ||
		    (field == FIELD_DSO && fields & BIT(FIELD_SYMBOL) && fits_labels(layout, width)))
			continue;

		struct column *const column =
			layout_add_column(layout, COLUMN_FIELD, field, field, field_infos[field].title);
		const int32_t extra = MAX(width - 80, 0);

		column->flush_left = !field_is_number(field);
		if (BIT(field) & FIELDS_OF_LIFETIME)
			column->rank = field == FIELD_PPID      ? RANK_METRIC
			               : field == FIELD_STARTED ? RANK_ERROR
			                                        : RANK_LEADING_METRIC;
		if (width == UNLIMITED_WIDTH && column->flush_left)
			column->width = MAX(column->width, widest_label(layout->snapshot, field, SIZE_MAX));
		else if (field == FIELD_CMDLINE)
			column->width = extra / 3 + (layout->snapshot->has_states ? field_infos[field].width.least
			                                                          : field_infos[field].width.as_last -
			                                                                    room_for_figures(layout));
		else if (field == FIELD_CGROUP && fields & BIT(FIELD_UNIT))
			column->width = LEAST_LABEL_WIDTH + extra / 3;
		else if (fields >> field == 1 && column->flush_left)
			column->width = field_infos[field].width.as_last + extra / 5 -
			                (field == FIELD_SYMBOL ? room_for_figures(layout) : 0);
		else
			column->width = MIN(field_infos[field].width.least + extra / 6, field_infos[field].width.most);
	}
}

/* Sets the x of each column, and returns the total width. */
static int32_t position_columns(struct layout *layout)
{
	int32_t x = 0;

	vector_for_each(column, &layout->columns) {
		column->x = x + 1 + column->flush_left;
		x = column->x + column->width;
	}
	return x;
}

/* Drops the least important column that ranks after `kept` and that the rows are not sorted by, or returns false. */
static bool drop_column(struct layout *layout, enum column_rank kept)
{
	const struct column *least = NULL;

	vector_for_each(column, &layout->columns)
		if (column->rank > (int32_t)kept && !column_is_sorted(column, &layout->snapshot->query.order) &&
		    (!least || column->rank >= least->rank))
			least = column;
	if (!least)
		return false;
	layout->hidden_metrics += least->kind == COLUMN_METRIC;
	vector_splice(&layout->columns, (size_t)(least - layout->columns.items), 1, NULL, 0);
	return true;
}

static int32_t limit_labels(struct layout *layout, const int32_t needed[FIELD_COUNT], int32_t most)
{
	vector_for_each(column, &layout->columns)
		if (column->kind == COLUMN_FIELD && column->flush_left)
			column->width = MIN(needed[column->index], most);
	return position_columns(layout);
}

/* Figures give way until each label has USUAL_LABEL_WIDTH. Then the widest labels share what is left. */
static void fit_labels(struct layout *layout, int32_t width)
{
	int32_t needed[FIELD_COUNT] = { 0 }, most = width;

	vector_for_each(column, &layout->columns)
		if (column->kind == COLUMN_FIELD && column->flush_left)
			needed[column->index] = MAX(
				widest_label(layout->snapshot, column->index, (size_t)MAX(ROWS_FOR_WIDTHS, width / 3)),
				text_width(column->title) + 1);
	while (limit_labels(layout, needed, USUAL_LABEL_WIDTH + width / 16) > width && drop_column(layout, RANK_CPU))
		continue;
	while (limit_labels(layout, needed, LEAST_LABEL_WIDTH) > width && drop_column(layout, RANK_SORT_EVENT))
		continue;
	while (limit_labels(layout, needed, most) > width && most > LEAST_LABEL_WIDTH / 2)
		most--;
}

void layout_init(struct layout *layout, const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width)
{
	*layout = (struct layout){ .snapshot = snapshot, .glyphs = glyphs };
	layout_add_figures(layout);
	add_labels(layout, width);
	if (fits_labels(layout, width))
		fit_labels(layout, width);
	while (position_columns(layout) > width && width != UNLIMITED_WIDTH && drop_column(layout, RANK_SORT_EVENT))
		continue;
	if (width != UNLIMITED_WIDTH && position_columns(layout) > width &&
	    layout->columns.items[layout->columns.count - 1].x + LEAST_LABEL_WIDTH > width &&
	    drop_column(layout, RANK_ALWAYS))
		position_columns(layout);

	struct column *const last = &layout->columns.items[layout->columns.count - 1];
	if (width != UNLIMITED_WIDTH && last->flush_left)
		last->width = MAX(width - last->x, 1);
}

void layout_list_orders(const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width,
                        order_vector *orders)
{
	struct layout all = { .snapshot = snapshot, .glyphs = glyphs }, fitting;
	struct order order;

	layout_add_figures(&all);
	add_labels(&all, width);
	layout_init(&fitting, snapshot, glyphs, width);
	vector_for_each(column, &all.columns) {
		bool is_offered =
			column->kind == COLUMN_METRIC || column->kind == COLUMN_TIMING || column->kind == COLUMN_DELTA;

		vector_for_each(shown, &fitting.columns)
			is_offered |= shown->kind == column->kind && shown->index == column->index;
		if (is_offered && column_order(column, &order))
			vector_push(orders, order);
	}
	layout_deinit(&all);
	layout_deinit(&fitting);
}

void layout_deinit(struct layout *layout)
{
	vector_deinit(&layout->columns);
}
