#include "src/report/layout/column_kinds.h"

#include "src/base/text.h"
#include "src/report/layout/cell_text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/topdown_text.h"

enum {
	BAR_WIDTH = 10,
	MAX_TITLE_WIDTH = 18 /* on a screen */
};

/* The table of column kinds. A NULL title is computed where the column is added. */
static const struct {
	const char *title;
	int32_t width;
	bool flush_left, sortable;
	enum column_rank rank;
	char *(*cell)(const struct table_cell *cell);
} column_kinds[] = {
	[COLUMN_SHARE] = { "Share", 6, false, true, RANK_ALWAYS, cell_of_share },
	[COLUMN_INCLUSIVE] = { "Total", 6, false, true, RANK_ALWAYS, cell_of_inclusive },
	[COLUMN_BEFORE] = { "Before", 6, false, false, RANK_EVENT, cell_of_before },
	[COLUMN_COST] = { NULL, 6, false, false, RANK_CPU, cell_of_cost },
	[COLUMN_RELATIVE] = { NULL, 6, false, false, RANK_ASKED_METRIC, cell_of_relative },
	[COLUMN_DELTA] = { NULL, 7, false, true, RANK_ALWAYS, cell_of_delta },
	[COLUMN_BAR] = { "", BAR_WIDTH, true, false, RANK_BAR, cell_of_bar },
	[COLUMN_ERROR] = { NULL, 4, false, false, RANK_ERROR, cell_of_error },
	[COLUMN_CPU] = { "CPU%", 6, false, true, RANK_CPU, cell_of_cpu },
	[COLUMN_WAIT] = { "Wait%", 6, false, true, RANK_ALWAYS, cell_of_wait },
	[COLUMN_TIMING] = { NULL, 6, false, true, RANK_METRIC, cell_of_timing },
	[COLUMN_METRIC] = { NULL, 6, false, true, RANK_METRIC, cell_of_metric },
	[COLUMN_TOPDOWN] = { "Top-down", TOPDOWN_BAR_WIDTH, true, false, RANK_ASKED_METRIC, cell_of_topdown },
	[COLUMN_BOTTLENECK] = { "Bottleneck", BOTTLENECK_WIDTH, true, false, RANK_SORT_EVENT, cell_of_bottleneck },
	[COLUMN_LATENCY] = { "Latency", 7, false, false, RANK_ASKED_METRIC, cell_of_latency },
	[COLUMN_LEVELS] = { "Found in", 15, true, false, RANK_CPU, cell_of_levels },
	[COLUMN_MISPREDICTED] = { "Mispred%", 8, false, false, RANK_ASKED_METRIC, cell_of_mispredicted },
	[COLUMN_SAMPLES] = { "Samples", 7, false, false, RANK_SAMPLES, cell_of_samples },
	[COLUMN_EVENT] = { NULL, 6, false, true, RANK_EVENT, cell_of_event },
	[COLUMN_TREND] = { "Trend", TREND_POINTS, true, false, RANK_TREND, cell_of_trend },
	[COLUMN_STATES] = { "Trend", STATE_POINTS, true, false, RANK_CPU, cell_of_states },
	[COLUMN_FIELD] = { NULL, 0, true, true, RANK_ALWAYS, cell_of_field },
};

bool column_order(const struct column *column, struct order *order)
{
	*order = (struct order){
		.kind = column->kind == COLUMN_SHARE       ? BY_SHARE
		        : column->kind == COLUMN_INCLUSIVE ? BY_INCLUSIVE
		        : column->kind == COLUMN_DELTA     ? BY_DELTA
		        : column->kind == COLUMN_FIELD     ? BY_FIELD
		        : column->kind == COLUMN_WAIT      ? BY_WAIT
		        : column->kind == COLUMN_TIMING    ? BY_TIMING
		        : column->kind == COLUMN_METRIC    ? BY_METRIC
		                                           : BY_EVENT,
		.index = column->id,
	};
	return column_kinds[column->kind].sortable;
}

bool column_is_sorted(const struct column *column, const struct order *order)
{
	struct order own;

	return column_order(column, &own) && own.kind == order->kind && own.index == order->index;
}

struct column *layout_add_column(struct layout *layout, enum column_kind kind, uint32_t index, uint32_t id,
                                 const char *title)
{
	const int32_t most = layout->snapshot->query.is_interactive ? MAX_TITLE_WIDTH : EVENT_NAME_SIZE;
	AUTO_FREE char *escaped = text_escape(title ? title : column_kinds[kind].title, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_start(escaped, most, layout->glyphs->ellipsis);
	struct column column = { .kind = kind,
		                 .index = index,
		                 .id = id,
		                 .rank = (int32_t)column_kinds[kind].rank,
		                 .flush_left = column_kinds[kind].flush_left };

	text_copy(column.title, sizeof(column.title), fitted);
	column.width = MAX(column_kinds[kind].width, text_width(column.title) + column_kinds[kind].sortable);
	vector_push(&layout->columns, column);
	return &layout->columns.items[layout->columns.count - 1];
}

uint32_t layout_shown_fields(const struct snapshot *snapshot)
{
	const uint32_t keys = snapshot->query.keys;
	uint32_t hidden = BIT(FIELD_CONTAINER); /* it is shown in place of the unit */

	if (keys != BIT(KEY_CGROUP))
		hidden |= BIT(FIELD_UNIT);
	if (keys & ~(BIT(KEY_PROCESS) | BIT(KEY_CGROUP) | BIT(KEY_CPU) | BIT(KEY_SOCKET)))
		hidden |= FIELDS_OF_PROCESS;
	hidden |= (snapshot->has_lifetimes ? 0 : FIELDS_OF_LIFETIME) |
	          (snapshot->has_command_lines ? 0 : BIT(FIELD_CMDLINE));
	if (snapshot->query.is_interactive && keys & BIT(KEY_PROCESS) && !(hidden & BIT(FIELD_CMDLINE)))
		hidden |= BIT(FIELD_COMM);
	return keys_fields(keys) & ~hidden;
}

char *layout_cell(const struct layout *layout, const struct column *column, const struct row *row)
{
	return column_kinds[column->kind].cell(&(struct table_cell){ layout->snapshot, layout->glyphs, column, row });
}
