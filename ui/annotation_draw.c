/* Draws an annotation: figures, a margin, the jumps, and the text. */
#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "ui/annotation.h"
#include "ui/parts.h"

/* The one jump that is drawn as a line, by the places of its two instructions. */
struct arrow {
	int64_t from, to; /* -1 for none */
};

/* The selected jump; else the innermost loop around the selection. */
static struct arrow choose_arrow(const struct annotation_text *sheet, const struct annotation_row *selected)
{
	const struct listing *const listing = &sheet->annotation->listing;
	struct arrow best = { -1, -1 };

	if (selected->kind != ANNOTATION_INSTRUCTION && selected->kind != ANNOTATION_CONTEXT_LINE)
		return best;

	const int64_t place = selected[selected->kind == ANNOTATION_CONTEXT_LINE].index;
	for (int64_t from = place; from < (int64_t)listing->instructions.count; from++) {
		const struct instruction *const jump = &listing->instructions.items[from];
		const int64_t to = jump->flow == FLOW_CALL || !jump->target ? -1 : listing_find(listing, jump->target);

		if (to >= 0 && from == place)
			return (struct arrow){ from, to };
		if (to >= 0 && to <= place && (best.from < 0 || from - to < best.from - best.to))
			best = (struct arrow){ from, to };
	}
	return best;
}

static void draw_jump(const struct ui *ui, struct pen *pen, const struct annotation_text *sheet,
                      const struct annotation_row *row, struct arrow arrow, enum style style)
{
	const struct listing *const listing = &sheet->annotation->listing;
	const bool is_instruction = row->kind == ANNOTATION_INSTRUCTION;
	const int64_t place = row[row->kind == ANNOTATION_CONTEXT_LINE].index, low = MIN(arrow.from, arrow.to),
		      high = MAX(arrow.from, arrow.to);
	const struct instruction *const instruction = is_instruction ? &listing->instructions.items[place] : NULL;
	const bool jumps = instruction && instruction->flow != FLOW_CALL && instruction->target &&
	                   listing_find(listing, instruction->target) >= 0;

	if (is_instruction && (place == low || place == high))
		pen_put(pen, style, place == low ? ui->glyphs->arrow_top : ui->glyphs->arrow_bottom);
	else
		pen_put(pen, style, place > low && place <= high ? ui->glyphs->arrow_line : " ");
	if (is_instruction && place == arrow.to)
		pen_put(pen, style, ui->glyphs->arrow_head);
	else
		pen_put(pen, style,
		        !jumps                                       ? " "
		        : instruction->target > instruction->address ? ui->glyphs->jump_down
		                                                     : ui->glyphs->jump_up);
}

static void draw_figures(struct pen *pen, const struct annotation_text *sheet, const struct figures *figures,
                         bool selected)
{
	vector_for_each(column, &sheet->columns) {
		AUTO_FREE char *text = annotation_text_cell(sheet, column, figures);
		const enum style style = column->kind != COLUMN_METRIC || !figures
		                                 ? style_of_share(annotation_text_percent(sheet, column, figures))
		                                 : style_of_estimate(&sheet->snapshot->metrics.items[column->index],
		                                                     &figures->metrics[column->index], STYLE_PLAIN);

		pen_fill(pen, selected ? STYLE_SELECTED : STYLE_PLAIN, column->x + column->width - text_width(text));
		pen_put(pen, selected ? STYLE_SELECTED : style, text);
	}
	pen_fill(pen, selected ? STYLE_SELECTED : STYLE_PLAIN, sheet->text_x);
}

static enum style style_of_text(const struct ui *ui, const struct annotation_text *sheet,
                                const struct annotation_row *row, const char *text)
{
	const struct figures *const figures = annotation_text_figures(sheet, row);

	if (annotation_matches(ui, text))
		return STYLE_BADGE;
	if (row->kind == ANNOTATION_HEADING)
		return STYLE_ACCENT;
	if (row->kind == ANNOTATION_CONTEXT_LINE)
		return sheet->annotation->listing.lines.items[row->index].inlined ? STYLE_GENERATED : STYLE_USER;
	if (row->kind == ANNOTATION_LINE && !sheet->annotation->listing.lines.items[row->index].has_code)
		return STYLE_FAINT;
	return style_of_share(annotation_text_heat(sheet, figures));
}

static void draw_row(const struct ui *ui, const struct annotation_text *sheet, size_t index, struct arrow arrow,
                     int32_t y)
{
	const struct annotation_row *const row = &sheet->rows.items[index];
	const bool selected = index == ui->reading.index;
	const enum style gap = selected ? STYLE_SELECTED : STYLE_PLAIN;
	AUTO_FREE char *margin = annotation_text_margin(sheet, row), *text = annotation_text_body(sheet, row);
	struct pen pen = pen_at(&ui->theme, y);

	pen.limit = ui_table_width();
	draw_figures(&pen, sheet, annotation_text_figures(sheet, row), selected);
	pen_printf(&pen, selected ? gap : STYLE_FAINT, "%s ", margin);
	if (row->kind == ANNOTATION_INSTRUCTION || row->kind == ANNOTATION_CONTEXT_LINE)
		draw_jump(ui, &pen, sheet, row, arrow, selected ? gap : STYLE_ACCENT);
	pen_fill(&pen, gap, pen.x + (row->kind == ANNOTATION_INSTRUCTION ? 2 : 0));

	AUTO_FREE char *fitted = row->kind == ANNOTATION_HEADING && !strchr(text, ' ')
	                                 ? ellipsize_start(text, MAX(pen_room(&pen), 1), ui->glyphs->ellipsis)
	                                 : ellipsize_end(text, MAX(pen_room(&pen), 1), ui->glyphs->ellipsis);
	pen_put(&pen, selected ? gap : style_of_text(ui, sheet, row, text), fitted);
	pen_fill(&pen, gap, pen.limit);
}

static void draw_titles(const struct ui *ui, const struct annotation_text *sheet, int32_t y)
{
	static const char *const modes[] = {
		[ANNOTATION_SOURCE] = "source", [ANNOTATION_MIXED] = "mixed", [ANNOTATION_ASSEMBLY] = "assembly"
	};
	const struct annotation *const annotation = sheet->annotation;
	const uint64_t samples = annotation->whole.tallies[sheet->snapshot->sorting].samples;
	AUTO_FREE char *right =
		easprintf(" %llu samples, %s ", (unsigned long long)samples,
	                  modes[annotation->listing.lines.count ? ui->reading.mode : ANNOTATION_ASSEMBLY]);
	AUTO_FREE char *escaped = text_escape(annotation->symbol, ESCAPE_UNPRINTABLE);
	struct pen pen = pen_at(&ui->theme, y);

	vector_for_each(column, &sheet->columns) {
		pen_fill(&pen, STYLE_TITLES, column->x + column->width - text_width(column->title));
		pen_put(&pen, column == sheet->columns.items ? STYLE_SORTED_TITLE : STYLE_TITLES, column->title);
	}
	pen_fill(&pen, STYLE_TITLES, sheet->text_x + 1);

	AUTO_FREE char *symbol =
		ellipsize_symbol(escaped, MAX(pen_room(&pen) - text_width(right), 12), ui->glyphs->ellipsis);
	pen_put(&pen, STYLE_TITLES, symbol);
	if (pen_room(&pen) > text_width(right) + text_width(annotation->dso) + 4)
		pen_printf(&pen, STYLE_TITLES, " in %s", annotation->dso);
	pen_fill(&pen, STYLE_TITLES, pen.limit - text_width(right));
	pen_put(&pen, STYLE_TITLES, right);
}

/* Its notices say what it is waiting for, or why there is no code. */
static void draw_waiting(const struct ui *ui, int32_t y, int32_t end_y)
{
	const bool is_answer = ui->snapshot->query.serial == ui->query.serial;
	struct pen pen = pen_at(&ui->theme, y);
	string_vector lines = { 0 };

	pen_printf(&pen, STYLE_TITLES, " %s",
	           is_answer && ui->snapshot->annotation ? ui->snapshot->annotation->symbol : "Annotation");
	pen_fill(&pen, STYLE_TITLES, pen.limit);
	vector_for_each(notice, &ui->snapshot->notices)
		if (is_answer && notice->kind == NOTICE_ANNOTATION)
			text_wrap(notice->text, screen_width() - 4, &lines);
	y += ui->body_height > 2;
	for (size_t i = 0; i < lines.count && ++y < end_y; i++) {
		pen = pen_at(&ui->theme, y);
		pen.x = 2;
		pen_put(&pen, STYLE_PLAIN, lines.items[i]);
	}
	string_vector_deinit(&lines);
}

void annotation_draw(struct ui *ui, int32_t y, int32_t end_y)
{
	struct reading_place *const reading = &ui->reading;
	const size_t height = (size_t)MAX(ui->body_height, 1);
	struct annotation_text sheet;

	if (!annotation_layout(ui, &sheet)) {
		draw_waiting(ui, y, end_y);
		return;
	}

	const struct arrow arrow = choose_arrow(&sheet, &sheet.rows.items[reading->index]);
	reading->top = CLAMP(reading->top, minus_or_zero(reading->index + 1, height), reading->index);
	reading->top = MIN(reading->top, minus_or_zero(sheet.rows.count, height));
	draw_titles(ui, &sheet, y);
	for (size_t index = reading->top; ++y < end_y && index < sheet.rows.count; index++)
		draw_row(ui, &sheet, index, arrow, y);
	if (ui->body_height)
		scroll_bar_draw(ui, reading->top, sheet.rows.count);
	annotation_text_deinit(&sheet);
}
