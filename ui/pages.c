/* Pages of text that take the table's place: help, notices, the command's output, a row's details. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "src/base/text.h"
#include "src/report/layout/units.h"
#include "ui/actions.h"
#include "ui/navigate.h"
#include "ui/parts.h"
#include "ui/selection.h"

struct line {
	char *term; /* in the margin, or NULL */
	char *text;
	enum style style;
};

struct document {
	VECTOR(struct line) lines;
	int32_t width; /* of the text, beside the margin */
};

/* Escapes the text, and wraps it at spaces where it can. */
PRINTF(4, 5) static void add(struct document *document, const char *term, enum style style, const char *format, ...)
{
	AUTO_FREE char *raw = NULL;
	va_list arguments;

	va_start(arguments, format);
	const int length = vasprintf(&raw, format, arguments);
	va_end(arguments);
	if (length < 0) {
		raw = NULL;
		return;
	}

	string_vector lines = { 0 };
	text_wrap(raw, document->width, &lines);
	vector_for_each(line, &lines)
		vector_push(&document->lines,
		            (struct line){ term && line == lines.items ? text_escape(term, ESCAPE_UNPRINTABLE) : NULL,
		                           *line, style });
	vector_deinit(&lines);
}

static void add_heading(struct document *document, const char *heading)
{
	if (document->lines.count)
		add(document, NULL, STYLE_PLAIN, "%s", "");
	add(document, heading, STYLE_STRONG, "%s", "");
}

static void write_help(const struct ui *ui, struct document *document)
{
	for (const struct action *action = actions; action < actions + action_count; action++) {
		if (action->keys)
			add(document, action->keys, STYLE_PLAIN, "%s", action->help);
		else
			add_heading(document, action->help);
	}
	add_heading(document, "Columns");
	add(document, "Share", STYLE_PLAIN, "Of the highlighted event, within the window and the zoom");
	add(document, "Self, Total", STYLE_PLAIN, "With stacks: its own share, and that with all it calls");
	add(document, ui->glyphs->plus_minus, STYLE_PLAIN, "Half the share's 95%% interval, in points");
	add(document, "CPU%", STYLE_PLAIN, "100 is one CPU, busy for the whole window");
	add(document, "Blocked%, Queued%", STYLE_PLAIN, "100 is one thread, blocked or waiting for a CPU all along");
	add(document, ui->glyphs->delta, STYLE_PLAIN,
	    "The change since the baseline; dim and with ~ if it may be noise");
	add(document, "Trend", STYLE_PLAIN, "The last %d time slices, from zero to the row's peak", TREND_POINTS);
	vector_for_each(metric, &ui->snapshot->metrics)
		add(document, metric->title, STYLE_PLAIN, "%s", metric->help ? metric->help : metric->formula);
	add(document, "", STYLE_PLAIN, "A ratio is blank with too few samples, and has a ? if unreliable");
	add_heading(document, "Colours");
	add(document, "", STYLE_USER, "User code");
	add(document, "", STYLE_KERNEL, "Kernel code");
	add(document, "", STYLE_GENERATED, "Generated code");
	add(document, "", STYLE_WARM, "A share of 5%% or more; a poor ratio");
	add(document, "", STYLE_HOT, "A share of 20%% or more; a bad ratio");
}

static void write_notices(const struct ui *ui, struct document *document)
{
	vector_for_each(notice, &ui->snapshot->notices) {
		add(document, notice_code(notice->kind), STYLE_PLAIN, "%s", notice->text);
		add(document, NULL, STYLE_PLAIN, "%s", "");
	}
	if (!ui->snapshot->notices.count)
		add(document, NULL, STYLE_FAINT, "There are none.");
}

static void write_output(const struct ui *ui, struct document *document)
{
	if (!ui->output.count) {
		add(document, NULL, STYLE_FAINT, "%s",
		    ui->config.has_command ? "It has written nothing yet."
		                           : "ptop has started none. It does with: ptop -- COMMAND");
		return;
	}

	AUTO_FREE char *copy = estrndup(ui->output.items, ui->output.count);
	for (char *rest = copy; rest && *rest;) {
		char *line = strsep(&rest, "\n");

		/* As a terminal would show a progress line that is written again and again. */
		for (char *back; (back = strrchr(line, '\r'));) {
			if (back[1])
				line = back + 1;
			*back = '\0';
		}
		add(document, NULL, STYLE_PLAIN, "%s", line);
	}
}

static void write_figures(const struct ui *ui, const struct row *row, struct document *document)
{
	const struct snapshot *const snapshot = ui->snapshot;

	for (size_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const metric = &snapshot->metrics.items[i];
		const struct estimate *const estimate = &row->metrics[i];

		if (metric->is_for_rows && isnan(estimate->value))
			add(document, metric->name, STYLE_FAINT, "%10s  too few samples", "-");
		else if (metric->is_for_rows)
			add(document, metric->name, style_of_estimate(metric, estimate, STYLE_PLAIN),
			    "%10s  %s %-7s %s overall", units_estimate(metric, estimate).text, ui->glyphs->plus_minus,
			    units_ratio(estimate->error).text, units_estimate(metric, &metric->whole).text);
	}
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event_summary *const summary = &snapshot->events.items[i];
		const struct tally *const tally = &row->tallies[i];
		char coverage[32] = "";

		if (summary_is_partial(summary))
			text_append(coverage, sizeof(coverage), ", counted %.0f%%", 100 * summary->coverage);
		if (!summary->event.counts_only)
			add(document, summary->event.name, STYLE_PLAIN, "%10s  %5.1f%% of all  %" PRIu64 " samples%s",
			    units_event_rate(summary, tally->count).text,
			    percent_of(tally->count, summary->total.count), tally->samples, coverage);
	}
}

static void write_accesses(const struct row *row, struct document *document)
{
	if (!isnan(mem_branch_stats_latency(row->details)))
		add(document, "Latency", STYLE_PLAIN, "%.0f cycles, the mean of %" PRIu64,
		    mem_branch_stats_latency(row->details), row->details->timed);
	if (mem_branch_stats_with_level(row->details))
		add(document, "Found in", STYLE_PLAIN, "%s",
		    units_memory_levels(row->details, MEMORY_LEVEL_COUNT).text);
	if (!isnan(mem_branch_stats_mispredicted(row->details)))
		add(document, "Mispredicted", STYLE_PLAIN, "%" PRIu64 " of %" PRIu64, row->details->mispredicted,
		    row->details->mispredicted + row->details->predicted);
}

static void write_details(const struct ui *ui, struct document *document)
{
	const struct snapshot *const snapshot = ui->snapshot;
	const struct row *const row = selection_row(ui);
	const uint32_t fields = keys_fields(snapshot->query.keys);

	if (!row) {
		add(document, NULL, STYLE_FAINT, "This row has no samples in the window any more.");
		return;
	}
	for (uint32_t field = FIELD_COUNT; field--;) {
		if (fields & BIT(field) && field_is_number(field))
			add(document, field_infos[field].title, STYLE_STRONG, "%" PRId64, row->labels[field].number);
		else if (fields & BIT(field))
			add(document, field_infos[field].title, STYLE_STRONG, "%s", row->labels[field].text);
	}
	for (const char *alias = row->aliases; alias; alias = strchr(alias, '\n') ? strchr(alias, '\n') + 1 : NULL)
		add(document, alias == row->aliases ? "Same code as" : "", STYLE_PLAIN, "%.*s",
		    (int)strcspn(alias, "\n"), alias);
	if (row->path)
		add(document, "File", STYLE_PLAIN, "%s", row->path);
	if (!(fields & BIT(FIELD_TID)))
		add(document, "In thread", STYLE_PLAIN, "%d %s", row->thread.tid, row->thread.name);
	if (!(fields & BIT(FIELD_DSO)))
		add(document, "In DSO", STYLE_PLAIN, "%s", row->dso.name);
	add(document, "Share", STYLE_PLAIN, "%.2f%% %s %.2f", row->percent, ui->glyphs->plus_minus, row->error);
	if (row->deltas) {
		add(document, "Cost", STYLE_PLAIN, "%s%s",
		    units_cost_before_and_after(snapshot, &row->deltas[COST_DELTA]).text,
		    row->deltas[COST_DELTA].is_noise ? ", which may be noise" : "");
		add(document, "Baseline", STYLE_PLAIN, "%.2f%%, so %+.2f points%s", row->deltas[SHARE_DELTA].before,
		    row->deltas[SHARE_DELTA].change, row->deltas[SHARE_DELTA].is_noise ? ", which may be noise" : "");
	}
	if (snapshot_has_inclusive(snapshot))
		add(document, "Total", STYLE_PLAIN, "%.2f%% with all that it calls", row->inclusive);
	write_accesses(row, document);
	add(document, NULL, STYLE_PLAIN, "%s", "");
	write_figures(ui, row, document);
}

static const struct {
	const char *title;
	int32_t margin;
	void (*write)(const struct ui *ui, struct document *document);
} pages[] = {
	[PAGE_HELP] = { "Help", 19, write_help },
	[PAGE_NOTICES] = { "Notices", 19, write_notices },
	[PAGE_OUTPUT] = { "Output of the command", 1, write_output },
	[PAGE_DETAILS] = { "Details", 26, write_details },
};

static void draw_line(const struct ui *ui, const struct line *line, int32_t margin, int32_t y)
{
	const bool is_heading = line->term && !*line->text;
	struct pen pen = pen_at(&ui->theme, y);

	pen.x = 1;
	pen.limit = is_heading ? pen.limit : margin - 1;
	if (line->term)
		pen_put(&pen, is_heading ? STYLE_STRONG : STYLE_ACCENT, line->term);
	pen = pen_at(&ui->theme, y);
	pen.x = margin;
	pen_put(&pen, line->style, line->text);
}

void page_draw(struct ui *ui, int32_t y, int32_t end_y)
{
	enum {
		MIN_WIDTH = 8
	};
	const int32_t margin = MIN(pages[ui->page].margin, screen_width() / 2);
	struct document document = { .width = MAX(ui_table_width() - margin, MIN_WIDTH) };
	struct pen pen = pen_at(&ui->theme, y);

	pen_printf(&pen, STYLE_TITLES, " %s", pages[ui->page].title);
	pen_fill(&pen, STYLE_TITLES, pen.limit);
	pages[ui->page].write(ui, &document);

	const size_t last_top = (size_t)minus_or_zero(document.lines.count, (uint64_t)ui->body_height);
	ui->page_top = ui->page_at_end ? last_top : MIN(ui->page_top, last_top);
	ui->page_at_end = ui->page == PAGE_OUTPUT && ui->page_top == last_top;
	for (size_t index = ui->page_top; ++y < end_y && index < document.lines.count; index++)
		draw_line(ui, &document.lines.items[index], margin, y);
	if (ui->body_height)
		scroll_bar_draw(ui, ui->page_top, document.lines.count);
	vector_for_each(line, &document.lines) {
		free(line->term);
		free(line->text);
	}
	vector_deinit(&document.lines);
}
