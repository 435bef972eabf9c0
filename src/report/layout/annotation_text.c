#include "src/report/layout/annotation_text.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/topdown_text.h"
#include "src/report/layout/units.h"

enum {
	MIN_CODE_WIDTH = 56,
	FIGURE_WIDTH = 6,
	MAX_TITLE_WIDTH = 14,
	MARGIN_WIDTH = 6
};

static void add_column(struct annotation_text *text, enum column_kind kind, size_t index, const char *title,
                       int32_t width)
{
	AUTO_FREE char *escaped = text_escape(title, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted =
		ellipsize_start(escaped, width == UNLIMITED_WIDTH ? EVENT_NAME_SIZE : MAX_TITLE_WIDTH, "..");
	const struct column column = { .kind = kind,
		                       .index = (uint32_t)index,
		                       .x = text->text_x + 1,
		                       .width = MAX(text_width(fitted),
		                                    kind == COLUMN_BOTTLENECK ? BOTTLENECK_WIDTH : FIGURE_WIDTH) };

	if (text->columns.count && kind != COLUMN_INCLUSIVE && width != UNLIMITED_WIDTH &&
	    column.x + column.width + MAX(MIN_CODE_WIDTH, width / 2) > width)
		return;
	vector_push(&text->columns, column);
	text_copy(text->columns.items[text->columns.count - 1].title, sizeof(column.title), fitted);
	text->text_x = column.x + column.width;
}

/* The order is the sort event, its inclusive share, the metrics, and then the other events. */
static void add_columns(struct annotation_text *text, int32_t width)
{
	const struct snapshot *const snapshot = text->snapshot;

	add_column(text, COLUMN_EVENT, snapshot->sort_index,
	           event_title(&snapshot->events.items[snapshot->sort_index].event), width);
	if (snapshot->has_stacks)
		add_column(text, COLUMN_INCLUSIVE, snapshot->sort_index, "Total", width);
	if (snapshot->topdown.count)
		add_column(text, COLUMN_BOTTLENECK, 0, "Bottleneck", width);
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_code && !snapshot->metrics.items[i].is_minor)
			add_column(text, COLUMN_METRIC, i, snapshot->metrics.items[i].title, width);
	for (size_t i = 0; i < snapshot->events.count; i++)
		if (i != snapshot->sort_index && !snapshot->events.items[i].event.counts_only &&
		    snapshot_shows_event(snapshot, i))
			add_column(text, COLUMN_EVENT, i, event_title(&snapshot->events.items[i].event), width);
	text->text_x += 1;
}

void annotation_text_init(struct annotation_text *text, const struct snapshot *snapshot, enum annotation_mode mode,
                          int32_t width)
{
	const struct listing *const listing = &snapshot->annotation->listing;
	const bool is_source = (mode == ANNOTATION_SOURCE && listing->lines.count) || listing->is_interpreted;
	int32_t last = -1;

	*text = (struct annotation_text){ .snapshot = snapshot, .annotation = snapshot->annotation };
	add_columns(text, width);
	for (uint32_t i = 0; is_source && i < listing->lines.count; i++) {
		const struct source_line *const line = &listing->lines.items[i];

		if (line->starts_block)
			vector_push(&text->rows, (struct annotation_row){ ANNOTATION_HEADING, i });
		if (line->has_code || line->text)
			vector_push(&text->rows, (struct annotation_row){ ANNOTATION_LINE, i });
	}
	for (uint32_t i = 0; !is_source && i < listing->instructions.count; i++) {
		const int32_t line = listing->instructions.items[i].line;

		if (mode == ANNOTATION_MIXED && line >= 0 && line != last)
			vector_push(&text->rows, (struct annotation_row){ ANNOTATION_CONTEXT_LINE, (uint32_t)line });
		vector_push(&text->rows, (struct annotation_row){ ANNOTATION_INSTRUCTION, i });
		last = line;
	}
}

void annotation_text_deinit(struct annotation_text *text)
{
	vector_deinit(&text->rows);
	vector_deinit(&text->columns);
}

const struct annotation_values *annotation_text_figures(const struct annotation_text *text,
                                                        const struct annotation_row *row)
{
	const struct annotation_values *const figures =
		row->kind == ANNOTATION_LINE          ? &text->annotation->line_values[row->index]
		: row->kind == ANNOTATION_INSTRUCTION ? &text->annotation->instruction_values[row->index]
						      : NULL;

	return figures && figures->tallies ? figures : NULL;
}

double annotation_text_percent(const struct annotation_text *text, const struct column *column,
                               const struct annotation_values *figures)
{
	if (figures && column->kind == COLUMN_INCLUSIVE)
		return percent_of(figures->inclusive, text->annotation->whole.inclusive);
	return figures ? percent_of(figures->tallies[column->index].count,
	                            annotation_whole(text->snapshot, column->index))
	               : 0;
}

double annotation_text_heat(const struct annotation_text *text, const struct annotation_values *figures)
{
	if (!figures)
		return 0;
	return text->snapshot->has_stacks ? percent_of(figures->inclusive, text->annotation->whole.inclusive)
	                                  : figures->percent;
}

char *annotation_text_cell(const struct annotation_text *text, const struct column *column,
                           const struct annotation_values *figures)
{
	if (!figures)
		return estrdup("");
	if (column->kind == COLUMN_BOTTLENECK) {
		const struct topdown_result result = topdown_of(text->snapshot, figures->metrics);

		return estrdup(topdown_word(&result).text);
	}
	if (column->kind != COLUMN_METRIC)
		return figures->tallies[column->index].samples ||
		                       (column->kind == COLUMN_INCLUSIVE && figures->inclusive)
		               ? easprintf("%.1f%%", annotation_text_percent(text, column, figures))
		               : estrdup("");

	const struct estimate *const estimate = &figures->metrics[column->index];
	return estrdup(isnan(estimate->value)
	                       ? ""
	                       : units_estimate(&text->snapshot->metrics.items[column->index], estimate).text);
}

/*
 * An address above 32 bits is cut to its last six hex digits, which are enough to tell a function's instructions apart.
 */
char *annotation_text_margin(const struct annotation_text *text, const struct annotation_row *row)
{
	const struct listing *const listing = &text->annotation->listing;

	if (row->kind == ANNOTATION_HEADING)
		return estrdup("");
	if (row->kind != ANNOTATION_INSTRUCTION)
		return easprintf("%*" PRIu32, MARGIN_WIDTH, listing->lines.items[row->index].number);
	return easprintf("%*" PRIx64, MARGIN_WIDTH,
	                 listing->instructions.items[row->index].address &
	                         (listing->address >> 32 ? 0xffffff : UINT32_MAX));
}

char *annotation_text_instruction(const struct instruction *instruction)
{
	return instruction->target_name ? easprintf("%s <%s>", instruction->text, instruction->target_name)
	                                : estrdup(instruction->text);
}

static char *line_text(const struct annotation_text *text, const struct annotation_row *row)
{
	const struct source_line *const first = text->annotation->listing.lines.items;
	const struct source_line *const line = &first[row->index];
	const char *const file = basename(line->file);

	if (row->kind == ANNOTATION_HEADING)
		return line->inlined ? easprintf("inlined %s, %s", line->inlined, line->file) : estrdup(line->file);
	if (row->kind == ANNOTATION_LINE)
		return estrdup(line->text ? line->text : file);

	const char *const code = line->text ? line->text + strspn(line->text, " ") : file;
	if (line->inlined)
		return easprintf("%s  [inlined %s%s%s]", code, line->inlined, line->text ? ", " : "",
		                 line->text ? file : "");
	return line->text && line->file != first->file ? easprintf("%s  [%s]", code, file) : estrdup(code);
}

char *annotation_text_body(const struct annotation_text *text, const struct annotation_row *row)
{
	AUTO_FREE char *raw =
		row->kind == ANNOTATION_INSTRUCTION
			? annotation_text_instruction(&text->annotation->listing.instructions.items[row->index])
			: line_text(text, row);

	return text_escape(raw, ESCAPE_UNPRINTABLE);
}
