#include "src/report/format/text.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/format/callers.h"
#include "src/report/layout/annotation_text.h"
#include "src/report/layout/columns.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/time_of_day.h"
#include "src/report/layout/topdown_text.h"

enum {
	CALLERS_X = 12
};

static void write_line(FILE *out, const char *heading, const char *text)
{
	AUTO_FREE char *escaped = text_escape(text, ESCAPE_UNPRINTABLE);

	fprintf(out, "# %-7s %s\n", heading, escaped);
}

static void write_event(FILE *out, const struct snapshot *snapshot, const struct event_summary *summary)
{
	const struct event *const event = &summary->event;
	char line[KIB] = "";

	text_append(line, sizeof(line), "%s, %s: ", event->name, units_sample_rate(event).text);
	if (event_is_syscalls(event))
		text_append(line, sizeof(line), "%" PRIu64 " calls, ", summary->total.count);
	else if (event->is_traced)
		text_append(line, sizeof(line), "%" PRIu64 " in all, ", summary->total.count);
	else if (!event->counts_only && !event->has_no_samples)
		text_append(line, sizeof(line), "%" PRIu64 " samples, ", summary->total.samples);
	text_append(line, sizeof(line), "%s", units_event_rate(summary, summary_count(summary)).text);
	if (summary->scope)
		text_append(line, sizeof(line), " (%s)", summary->scope);
	if (*event->filter)
		text_append(line, sizeof(line), ", where %s", event->filter);
	if (summary_is_partial(summary))
		text_append(line, sizeof(line), ", counted %.0f%% of the time", 100 * summary->coverage);
	if (snapshot->events.count > 1 && summary == &snapshot->events.items[snapshot->sort_index])
		text_append(line, sizeof(line), " (Share is of this)");
	write_line(out, "event:", line);
}

static void write_metric(FILE *out, const struct metric_summary *metric)
{
	char line[KIB] = "";

	text_append(line, sizeof(line), "%s", metric->name);
	if (metric->is_for_rows && strcasecmp(metric->title, metric->name) != 0)
		text_append(line, sizeof(line), " (%s)", metric->title);
	text_append(line, sizeof(line), " = %s: ", metric->formula);
	if (isnan(metric->whole.value))
		text_append(line, sizeof(line), "no value overall");
	else
		text_append(line, sizeof(line), "%s overall", units_estimate(metric, &metric->whole).text);
	write_line(out, "metric:", line);
}

static void write_topdown(FILE *out, const struct topdown_result *result)
{
	for (uint32_t level = 1; level <= result->snapshot->topdown_level; level++) {
		AUTO_FREE char *list = topdown_list(result, level);
		AUTO_FREE char *line = easprintf("%s%s%s%s", result->cores->core ? result->cores->core : "",
		                                 result->cores->core ? ": " : "", *list ? list : "too few samples",
		                                 *list && result->cores->is_counted ? " (counted)" : "");

		if (*list || level == 1)
			write_line(out, "topdown:", line);
	}
}

static void write_header(FILE *out, const struct snapshot *snapshot)
{
	const struct losses *const losses = &snapshot->losses;

	write_line(out, "target:", snapshot->target);
	if (snapshot->is_of_folder)
		fprintf(out, "# window: %s, %s\n", units_seconds(snapshot_seconds(snapshot)).text,
		        calendar_range(snapshot->began_ns + snapshot->from_ns, snapshot->began_ns + snapshot->to_ns)
		                .text);
	else if (snapshot_has_time(snapshot))
		fprintf(out, "# window: %s, from %s into the run\n", units_seconds(snapshot_seconds(snapshot)).text,
		        units_seconds(seconds_of(snapshot->from_ns)).text);
	if (snapshot_has_time_of_day(snapshot))
		write_line(out, "time:", time_of_day(snapshot, (int64_t)snapshot->from_ns, TIME_FULL).text);
	vector_for_each(summary, &snapshot->events)
		write_event(out, snapshot, summary);
	vector_for_each(metric, &snapshot->metrics)
		if (!metric->is_topdown)
			write_metric(out, metric);
	vector_for_each(cores, &snapshot->topdown)
		write_topdown(out, &(struct topdown_result){ snapshot, cores, NULL });
	fprintf(out, "# losses: lost %" PRIu64 ", dropped %" PRIu64 ", throttled %" PRIu64 "\n", losses->lost,
	        losses->dropped, losses->throttled);
	if (snapshot->file)
		write_line(out, "file:", snapshot->file);
	if (snapshot->baseline.is_compared) {
		AUTO_FREE char *baseline = describe_baseline(snapshot),
			       *line = easprintf("%s; ~ marks a change within sampling noise", baseline);

		AUTO_FREE char *cost = describe_total_cost(snapshot);

		write_line(out, "baseline:", line);
		write_line(out, "cost:", cost);
	}
	if (snapshot->has_stacks) {
		AUTO_FREE char *stacks = describe_stack_ends(snapshot);

		write_line(out, "stacks:", stacks);
	}
	if (*snapshot->query.filter)
		write_line(out, "filter:", snapshot->query.filter);
	if (snapshot->query.zoom.keys || snapshot->query.zoom.kernel_only)
		fprintf(out, "# zoom:   shares are of %.1f%% of the whole\n", snapshot->zoom_percent);
	vector_for_each(notice, &snapshot->notices)
		write_line(out, "notice:", notice->text);
}

/* Writes the column titles if `row` is NULL. */
static void write_row(FILE *out, const struct layout *layout, const struct row *row)
{
	int32_t x = 0;

	vector_for_each(column, &layout->columns) {
		AUTO_FREE char *text = row ? layout_cell(layout, column, row) : estrdup(column->title);
		const int32_t width = text_width(text);
		const int32_t start = MAX(column->flush_left ? column->x : column->x + column->width - width, x + 1);

		for (; x < start; x++)
			putc_unlocked(' ', out);
		fputs_unlocked(text, out);
		x = start + width;
	}
	fputc('\n', out);
}

static void write_annotation_table(FILE *out, const struct snapshot *snapshot, enum annotation_mode mode)
{
	struct annotation_text text;

	annotation_text_init(&text, snapshot, mode, UNLIMITED_WIDTH);
	vector_for_each(column, &text.columns)
		fprintf(out, " %*s%s", column->width - text_width(column->title), "", column->title);
	fputs(mode == ANNOTATION_SOURCE ? "   Line  Source\n" : "   Addr  Code\n", out);
	vector_for_each(row, &text.rows) {
		AUTO_FREE char *margin = annotation_text_margin(&text, row), *body = annotation_text_body(&text, row);

		vector_for_each(column, &text.columns) {
			AUTO_FREE char *cell = annotation_text_cell(&text, column, annotation_text_figures(&text, row));

			fprintf(out, " %*s", column->width, cell);
		}
		fprintf(out, " %s%s%s\n", margin,
		        !*body || !*margin                    ? ""
		        : row->kind == ANNOTATION_INSTRUCTION ? ":   "
		                                              : "  ",
		        body);
	}
	fputc('\n', out);
	annotation_text_deinit(&text);
}

static void write_annotation(FILE *out, const struct snapshot *snapshot)
{
	const struct annotation *const annotation = snapshot->annotation;
	AUTO_FREE char *title = easprintf("%s in %s, %" PRIu64 " %s; shares are of the function", annotation->symbol,
	                                  annotation->dso, annotation->whole.tallies[snapshot->sort_index].samples,
	                                  units_of_samples(snapshot_sort_event(snapshot)));

	write_line(out, "annotation:", title);
	if (annotation->listing.lines.count)
		write_annotation_table(out, snapshot, ANNOTATION_SOURCE);
	if (annotation->listing.instructions.count)
		write_annotation_table(out, snapshot, ANNOTATION_MIXED);
}

static void write_rows(FILE *out, const struct snapshot *snapshot)
{
	struct layout layout;

	layout_init(&layout, snapshot, &glyphs_ascii, UNLIMITED_WIDTH);
	write_row(out, &layout, NULL);
	vector_for_each(row, &snapshot->rows) {
		write_row(out, &layout, row);
		if (snapshot->query.calls.shape == CALLS_WITH_ROWS)
			callers_write(out, snapshot, row, CALLERS_X);
	}
	if (snapshot->matching_rows > snapshot->rows.count)
		fprintf(out, "# %zu more rows are not shown; -E 0 shows all\n",
		        snapshot->matching_rows - snapshot->rows.count);
	if (!snapshot->rows.count) {
		AUTO_FREE char *why = describe_no_rows(snapshot);

		write_line(out, "no rows:", why);
	}
	fputc('\n', out);
	layout_deinit(&layout);
}

void report_write_text(FILE *out, const struct snapshot *snapshot)
{
	write_header(out, snapshot);
	if (query_wants_rows(&snapshot->query))
		write_rows(out, snapshot);
	else
		callers_write_tree(out, snapshot);
	if (snapshot->annotation)
		write_annotation(out, snapshot);
}
