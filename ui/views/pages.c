/* The text pages, which cover the current view: help, notices, the started command's output, and a row's details. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "src/base/text.h"
#include "src/report/layout/time_of_day.h"
#include "ui/core/topdown_bar.h"
#include "ui/core/view.h"

#define MIN_TEXT_WIDTH 8

struct line {
	char *term; /* drawn in the left margin; may be NULL */
	char *text;
	enum style style;
};

struct document {
	VECTOR(struct line) lines;
	int32_t margin; /* the x of the text */
};

/* Adds a paragraph. The text is escaped, and wrapped at spaces where possible. */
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
	text_wrap(raw, MAX(canvas_body_width() - document->margin, MIN_TEXT_WIDTH), &lines);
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

static void write_help(const struct view *view, struct document *document)
{
	for (const struct keymap_entry *entry = keymap; entry < keymap + keymap_count; entry++) {
		if (entry->keys)
			add(document, entry->keys, STYLE_PLAIN, "%s", entry->help);
		else
			add_heading(document, entry->help);
	}
	add_heading(document, "Columns");
	add(document, "Share", STYLE_PLAIN, "Of the highlighted event, within the window and the zoom");
	add(document, "Self, Total", STYLE_PLAIN, "With stacks: its own share, and that with all it calls");
	add(document, view->canvas->glyphs->plus_minus, STYLE_PLAIN, "Half the share's 95%% interval, in points");
	add(document, "CPU%", STYLE_PLAIN, "100 is one CPU, busy for the whole window");
	add(document, "Blocked%, Queued%", STYLE_PLAIN, "100 is one thread, blocked or waiting for a CPU all along");
	add(document, "Wait%", STYLE_PLAIN, "Both together; rows of threads that are merely idle are dim");
	add(document, "Wall%", STYLE_PLAIN, "Of the elapsed time, divided among the threads that ran");
	add(document, "Count to Max", STYLE_PLAIN, "Of the waits or system calls that ended in the window");
	add(document, view->canvas->glyphs->delta, STYLE_PLAIN,
	    "The change since the baseline; dim and with ~ if it may be noise");
	add(document, "Started, Lived", STYLE_PLAIN, "A process's fork, and the time to its exit or the window's end");
	add(document, "Trend", STYLE_PLAIN,
	    "The last %d time slices or, in a folder, the window; from zero to the row's peak", TREND_POINTS);
	if (view->state->snapshot->topdown.count) {
		add(document, "Top-down", STYLE_PLAIN,
		    "What became of the pipeline's slots; the header has the legend");
		add(document, "Bottleneck", STYLE_PLAIN,
		    "The largest loss of slots; i says what it means and what helps");
	}
	vector_for_each(metric, &view->state->snapshot->metrics)
		if (!metric->is_minor)
			add(document, metric->title, STYLE_PLAIN, "%s", metric->help ? metric->help : metric->formula);
	add(document, "", STYLE_PLAIN, "A ratio is blank with too few samples, and has a ? if unreliable");
	add_heading(document, "Colours");
	add(document, "", STYLE_USER, "User code");
	add(document, "", STYLE_KERNEL, "Kernel code");
	add(document, "", STYLE_GENERATED, "Generated code");
	add(document, "", STYLE_WARM, "A share of 5%% or more; a poor ratio");
	add(document, "", STYLE_HOT, "A share of 20%% or more; a bad ratio");
}

static void write_notices(const struct view *view, struct document *document)
{
	vector_for_each(notice, &view->state->snapshot->notices) {
		add(document, notice_code(notice->kind), STYLE_PLAIN, "%s", notice->text);
		add(document, NULL, STYLE_PLAIN, "%s", "");
	}
	if (!view->state->snapshot->notices.count)
		add(document, NULL, STYLE_FAINT, "There are none.");
}

static void write_output(const struct view *view, struct document *document)
{
	if (!view->state->output.count) {
		add(document, NULL, STYLE_FAINT, "%s",
		    view->state->config.has_command ? "It has written nothing yet."
		                                    : "ptop has started none. It does with: ptop -- COMMAND");
		return;
	}

	AUTO_FREE char *copy = estrndup(view->state->output.items, view->state->output.count);
	for (char *rest = copy; rest && *rest;) {
		char *line = strsep(&rest, "\n");

		/* Of a progress line that is rewritten with carriage returns, only the last text is shown. */
		for (char *back; (back = strrchr(line, '\r'));) {
			if (back[1])
				line = back + 1;
			*back = '\0';
		}
		add(document, NULL, STYLE_PLAIN, "%s", line);
	}
}

static void write_figures(const struct view *view, const struct row *row, struct document *document)
{
	const struct snapshot *const snapshot = view->state->snapshot;

	for (size_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const metric = &snapshot->metrics.items[i];
		const struct estimate *const estimate = &row->metrics[i];

		if (metric->is_topdown)
			continue;
		if (metric->is_for_rows && isnan(estimate->value))
			add(document, metric->name, STYLE_FAINT, "%10s  too few samples", "-");
		else if (metric->is_for_rows)
			add(document, metric->name, style_of_estimate(metric, estimate, STYLE_PLAIN),
			    "%10s  %s %-7s %s overall", units_estimate(metric, estimate).text,
			    view->canvas->glyphs->plus_minus, units_ratio(estimate->error).text,
			    units_estimate(metric, &metric->whole).text);
	}
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event_summary *const summary = &snapshot->events.items[i];
		const struct tally *const tally = &row->tallies[i];
		char coverage[32] = "";

		if (summary_is_partial(summary))
			text_append(coverage, sizeof(coverage), ", counted %.0f%%", 100 * summary->coverage);
		if (!summary->event.counts_only)
			add(document, summary->event.name, STYLE_PLAIN, "%10s  %5.1f%% of all  %" PRIu64 " %s%s",
			    units_event_rate(summary, tally->count).text,
			    percent_of(tally->count, summary->total.count), tally->samples,
			    units_of_samples(&summary->event), coverage);
	}
}

/* A hybrid CPU has a further column for each type of core. */
static void write_category(const struct view *view, const struct row *row, enum topdown_category category,
                           struct document *document)
{
	const struct snapshot *const snapshot = view->state->snapshot;
	const struct topdown_result whole = topdown_of(snapshot, NULL);
	AUTO_FREE char *term =
		easprintf("%s%s", topdown_level_of(category) == 1 ? "" : "  ", topdown_infos[category].name);
	char line[KIB] = "";
	bool is_measured = false;

	vector_for_each(cores, &snapshot->topdown) {
		const struct estimate estimate =
			topdown_estimate(&(struct topdown_result){ snapshot, cores, row->metrics }, category);

		is_measured |= cores->metrics[category] >= 0;
		if (isnan(estimate.value))
			text_append(line, sizeof(line), "%6s%*s", "-", 7 + text_width(view->canvas->glyphs->plus_minus),
			            "");
		else
			text_append(line, sizeof(line), "%5.1f%% %s %-5.1f", estimate.value,
			            view->canvas->glyphs->plus_minus, estimate.error);
	}
	if (snapshot->topdown.count == 1 && !isnan(topdown_estimate(&whole, category).value))
		text_append(line, sizeof(line), "  %5.1f%% overall", topdown_estimate(&whole, category).value);
	if (is_measured)
		add(document, term, topdown_unreliable_reason(&whole) ? STYLE_FAINT : STYLE_PLAIN, "%s", line);
}

static void write_topdown(const struct view *view, const struct row *row, struct document *document)
{
	const struct snapshot *const snapshot = view->state->snapshot;
	const struct topdown_result result = topdown_of(snapshot, row->metrics);
	const struct bottleneck bottleneck = topdown_bottleneck(&result);
	char heading[KIB] = "";

	if (!bottleneck.word)
		add(document, "Bottleneck", STYLE_FAINT, "Too few samples to tell. A longer window has more.");
	else
		add(document, "Bottleneck", style_of_bottleneck(&result), "%s: %s", topdown_word(&result).text,
		    bottleneck.category ? topdown_infos[bottleneck.category].meaning
		                        : "No one loss is clearly the largest.");
	if (bottleneck.category)
		add(document, "What usually helps", STYLE_PLAIN, "%s", topdown_infos[bottleneck.category].advice);
	vector_for_each(cores, &snapshot->topdown)
		text_append(heading, sizeof(heading), "%-*.12s", 13 + text_width(view->canvas->glyphs->plus_minus),
		            cores->core ? cores->core : "all cores");
	if (snapshot->topdown.count > 1 && topdown_is_known(&result))
		add(document, NULL, STYLE_FAINT, "%s", heading);
	for (enum topdown_category category = TOPDOWN_RETIRING; topdown_is_known(&result) && category <= TOPDOWN_SMT;
	     category++) {
		write_category(view, row, category, document);
		for (uint32_t part = 0; category != TOPDOWN_SMT && part < 2; part++)
			write_category(view, row, topdown_first_part(category) + part, document);
	}
	add(document, NULL, STYLE_PLAIN, "%s", "");
}

static void write_accesses(const struct row *row, struct document *document)
{
	if (!isnan(mem_branch_stats_latency(row->mem_branch)))
		add(document, "Latency", STYLE_PLAIN, "%.0f cycles, the mean of %" PRIu64,
		    mem_branch_stats_latency(row->mem_branch), row->mem_branch->timed);
	if (mem_branch_stats_with_level(row->mem_branch))
		add(document, "Found in", STYLE_PLAIN, "%s",
		    units_memory_levels(row->mem_branch, MEMORY_LEVEL_COUNT).text);
	if (!isnan(mem_branch_stats_mispredicted(row->mem_branch)))
		add(document, "Mispredicted", STYLE_PLAIN, "%" PRIu64 " of %" PRIu64, row->mem_branch->mispredicted,
		    row->mem_branch->mispredicted + row->mem_branch->predicted);
}

static void write_timing(const char *term, const struct timing *timing, struct document *document)
{
	const uint64_t *const figures = timing->figures;

	if (figures[TIMING_COUNT])
		add(document, term, STYLE_PLAIN, "%" PRIu64 " in %s: mean %s, p99 %s, max %s", figures[TIMING_COUNT],
		    units_duration((double)figures[TIMING_TOTAL]).text,
		    units_duration((double)figures[TIMING_MEAN]).text, units_duration((double)figures[TIMING_P99]).text,
		    units_duration((double)figures[TIMING_MAX]).text);
	for (size_t i = 0; i < timing->error_count; i++)
		add(document, timing->errors[i].name, STYLE_WARM, "%" PRIu64, timing->errors[i].count);
}

static void write_lifetime(const struct snapshot *snapshot, const struct row *row, struct document *document)
{
	const union label ppid = row->labels[FIELD_PPID], start = row->labels[FIELD_STARTED],
			  duration = row->labels[FIELD_DURATION];
	const bool has_start = label_is_known(FIELD_STARTED, start);

	if (label_is_known(FIELD_PPID, ppid))
		add(document, "Parent", STYLE_PLAIN, "%" PRId64, ppid.number);
	if (has_start)
		add(document, "Started", STYLE_PLAIN, "%s%s%s %s the run",
		    time_of_day(snapshot, start.number, TIME_FULL).text, snapshot_has_time_of_day(snapshot) ? ", " : "",
		    units_lifetime((uint64_t)llabs(start.number)).text, start.number < 0 ? "before" : "into");
	if (label_is_known(FIELD_DURATION, duration))
		add(document, "Lived", STYLE_PLAIN, "%s%s", units_lifetime((uint64_t)duration.number).text,
		    has_start && start.number + duration.number >= (int64_t)snapshot->to_ns
		            ? ", and ran on past the window"
		            : "");
}

static void write_details(const struct view *view, struct document *document)
{
	const struct snapshot *const snapshot = view->state->snapshot;
	const struct row *const row = selection_row(view->stack->selection);
	const uint32_t fields = keys_fields(snapshot->query.keys);

	if (!row) {
		add(document, NULL, STYLE_FAINT, "This row has no samples in the window any more.");
		return;
	}
	for (uint32_t field = FIELD_COUNT; field--;) {
		if (BIT(field) & FIELDS_OF_PROCESS ||
		    (fields & BIT(field) && !label_is_known(field, row->labels[field])))
			continue;
		if (fields & BIT(field) && field_is_number(field))
			add(document, field_infos[field].title, STYLE_STRONG, "%" PRId64, row->labels[field].number);
		else if (fields & BIT(field))
			add(document, field_infos[field].title, STYLE_STRONG, "%s", row->labels[field].text);
	}
	if (fields & FIELDS_OF_PROCESS)
		write_lifetime(snapshot, row, document);
	if (fields & BIT(FIELD_CMDLINE))
		add(document, "Command line", STYLE_PLAIN, "%s",
		    *row->labels[FIELD_CMDLINE].text ? row->labels[FIELD_CMDLINE].text : "unknown");
	for (const char *alias = row->aliases; alias; alias = strchr(alias, '\n') ? strchr(alias, '\n') + 1 : NULL)
		add(document, alias == row->aliases ? "Same code as" : "", STYLE_PLAIN, "%.*s",
		    (int)strcspn(alias, "\n"), alias);
	if (row->source)
		add(document, "Source", STYLE_PLAIN, "%s", row->source);
	if (row->path)
		add(document, "File", STYLE_PLAIN, "%s", row->path);
	if (!(fields & BIT(FIELD_TID)))
		add(document, "In thread", STYLE_PLAIN, "%d %s", row->thread.tid, row->thread.name);
	if (!(fields & BIT(FIELD_DSO)))
		add(document, "In DSO", STYLE_PLAIN, "%s", row->dso.name);
	add(document, "Share", STYLE_PLAIN, "%.2f%% %s %.2f", row->percent, view->canvas->glyphs->plus_minus,
	    row->error);
	if (row->deltas) {
		add(document, "Cost", STYLE_PLAIN, "%s%s",
		    units_cost_before_and_after(snapshot, &row->deltas[COST_DELTA]).text,
		    row->deltas[COST_DELTA].is_noise ? ", which may be noise" : "");
		add(document, "Baseline", STYLE_PLAIN, "%.2f%%, so %+.2f points%s", row->deltas[SHARE_DELTA].before,
		    row->deltas[SHARE_DELTA].change, row->deltas[SHARE_DELTA].is_noise ? ", which may be noise" : "");
	}
	if (snapshot_has_inclusive(snapshot))
		add(document, "Total", STYLE_PLAIN, "%.2f%% with all that it calls", row->inclusive);
	write_timing("Ended", &row->timing, document);
	write_timing("In the baseline", &row->timing_before, document);
	write_accesses(row, document);
	add(document, NULL, STYLE_PLAIN, "%s", "");
	if (snapshot_rows_have_topdown(snapshot))
		write_topdown(view, row, document);
	write_figures(view, row, document);
}

/* A call node has no page of details, so its full name is shown as a message. */
static bool can_open_details(struct view *from)
{
	const struct callee *const callee = view_selected(from).callee;
	struct selection *const selection = from->stack->selection;

	if (callee)
		state_set_message(from->state, "%.800s%s%s", callee->symbol, *callee->dso ? " in " : "", callee->dso);
	if (!selection_row(selection) || selection_fetch(selection, FETCH_DOMINANT))
		return false;
	selection_move(selection, 0);
	return true;
}

static void deinit_details(struct view *view)
{
	if (view->stack->selection->cursor.index == SIZE_MAX)
		selection_set(view->stack->selection, NULL);
}

/* The `variant` of a text page. */
struct page {
	const char *title;
	int32_t margin;
	void (*write)(const struct view *view, struct document *document);
};

struct page_view {
	struct view view;
	bool has_left_end; /* the user has scrolled up; until then the output page follows the end of its text */
};

static void draw_line(const struct view *view, struct pen *pen, size_t index, const void *data)
{
	const struct document *const document = data;
	const struct line *const line = &document->lines.items[index];
	const bool is_heading = line->term && !*line->text;
	struct pen margin = { &view->canvas->theme, pen->y, 1, is_heading ? screen_width() : document->margin - 1,
		              STYLE_PLAIN };

	pen_put(&margin, is_heading ? STYLE_STRONG : STYLE_ACCENT, line->term ? line->term : "");
	*pen = pen_at(pen->theme, pen->y); /* a page highlights no line */
	pen_fill(pen, document->margin);
	pen_put(pen, line->style, line->text);
}

static void draw(struct view *view)
{
	const struct page *const page = view->ops->variant;
	const struct canvas *const canvas = view->canvas;
	struct page_view *const self = (struct page_view *)view;
	struct document document = { .margin = MIN(page->margin, screen_width() / 2) };

	canvas_draw_title(canvas, page->title);
	page->write(view, &document);

	const size_t last_top = (size_t)minus_or_zero(document.lines.count, (uint64_t)canvas->body_height);
	view_set_position(view, 0,
	                  view->ops->shows_output && !self->has_left_end ? last_top : MIN(view->top, last_top));
	self->has_left_end = view->top != last_top;
	view_draw_lines(view, document.lines.count, draw_line, &document);
	vector_for_each(line, &document.lines) {
		free(line->term);
		free(line->text);
	}
	vector_deinit(&document.lines);
}

static void draw_hints(struct view *view)
{
	const struct hint hints[] = {
		{ "PgUp PgDn", "Scroll", ACTION_PAGE_DOWN, 2 },
		{ "Esc", "Back", ACTION_BACK, 1 },
		hint_pause(&view->state->query, view->state->config.is_of_file ? -1 : 4),
		{ "[]", "Rewind", ACTION_EARLIER, 6 },
	};

	canvas_draw_hints(view->canvas, hints, ARRAY_SIZE(hints));
}

static void move(struct view *view, int64_t lines)
{
	view_set_position(view, 0, (size_t)MAX((int64_t)view->top + lines, 0));
	((struct page_view *)view)->has_left_end = true;
}

#define PAGE_OPS(title, margin, write)                                                                                 \
	.size = sizeof(struct page_view), .variant = &(const struct page){ title, margin, write }, .draw = draw,       \
	.draw_hints = draw_hints, .move = move, .open = view_close, .back = view_close

const struct view_ops help_view = { PAGE_OPS("Help", 19, write_help), .hides_header = true };
const struct view_ops notices_view = { PAGE_OPS("Notices", 19, write_notices) };
const struct view_ops output_view = { PAGE_OPS("Output of the command", 1, write_output), .shows_output = true };
const struct view_ops details_view = { PAGE_OPS("Details", 26, write_details), .needs_dominant = true,
	                               .can_open = can_open_details, .deinit = deinit_details };
