#include "src/report/format/csv.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/profile/query/bottleneck.h"

/* One line of output. The same code writes the header and the rows, so that their columns agree. */
struct line {
	FILE *out;
	const struct snapshot *snapshot;
	const struct row *row; /* NULL for the header */
	bool has_field;
};

/* A spreadsheet would run a field that starts with =, +, - or @ as a formula. A leading apostrophe makes it text. */
static void put_text(struct line *line, const char *prefix, const char *raw)
{
	AUTO_FREE char *joined = easprintf("%s%s", prefix, raw), *text = text_escape(joined, ESCAPE_UNPRINTABLE);
	const char first = text[strspn(text, " ")];
	const bool is_formula = first && strchr("=+-@", first), is_quoted = is_formula || strpbrk(text, ",;\" ");

	fprintf(line->out, "%s%s%s", line->has_field ? "," : "", is_quoted ? "\"" : "", is_formula ? "'" : "");
	for (const char *next = text; *next; next++) {
		if (*next == '"')
			fputc('"', line->out);
		fputc(*next, line->out);
	}
	fputs(is_quoted ? "\"" : "", line->out);
	line->has_field = true;
}

/* put_figure and put_integer write the column's name in the header line, and its value in a row. NAN is left empty. */
static void put_figure(struct line *line, const char *prefix, const char *name, double value)
{
	if (!line->row) {
		put_text(line, prefix, name);
		return;
	}
	fputs(line->has_field ? "," : "", line->out);
	if (!isnan(value))
		fprintf(line->out, "%.9g", value);
	line->has_field = true;
}

static void put_integer(struct line *line, const char *prefix, const char *name, int64_t value)
{
	if (line->row)
		fprintf(line->out, "%s%" PRId64, line->has_field ? "," : "", value);
	else
		put_text(line, prefix, name);
	line->has_field = true;
}

static void put_deltas(struct line *line, const struct row *row)
{
	const struct snapshot *const snapshot = line->snapshot;

	put_figure(line, "", "baseline", row->deltas ? row->deltas[SHARE_DELTA].before : NAN);
	put_figure(line, "", "delta", row->deltas ? row->deltas[SHARE_DELTA].change : NAN);
	put_figure(line, "", "significant", row->deltas ? (double)!row->deltas[SHARE_DELTA].is_noise : NAN);
	for (size_t i = 0; i < snapshot->events.count; i++)
		put_figure(line, "delta:", snapshot->events.items[i].event.name,
		           row->deltas ? row->deltas[FIRST_EVENT_DELTA + i].change : NAN);
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_rows)
			put_figure(line, "delta:", snapshot->metrics.items[i].name,
			           row->deltas ? row->deltas[FIRST_EVENT_DELTA + snapshot->events.count + i].change
			                       : NAN);
}

static void put_cost(struct line *line, const char *prefix, const struct delta *cost)
{
	put_figure(line, prefix, "baseline", cost ? cost->before : NAN);
	put_figure(line, prefix, "delta", cost ? cost->change : NAN);
	put_figure(line, prefix, "significant", cost ? (double)!cost->is_noise : NAN);
}

/*
 * The memory and branch columns depend on the sort event and not on the samples, so that all snapshots match the
 * header.
 */
static void put_details(struct line *line, const struct row *row)
{
	const enum sample_attr_kind kind = line->snapshot->events.items[line->snapshot->sort_index].event.sample_attr;
	const uint64_t with_level = mem_branch_stats_with_level(row->mem_branch);

	if (kind == SAMPLE_ATTR_BRANCH)
		put_figure(line, "", "mispredicted", mem_branch_stats_mispredicted(row->mem_branch));
	if (kind != SAMPLE_ATTR_DATA ||
	    event_is_software(&line->snapshot->events.items[line->snapshot->sort_index].event))
		return;
	put_figure(line, "", "latency", mem_branch_stats_latency(row->mem_branch));
	for (enum memory_level level = MEMORY_L1; level < MEMORY_LEVEL_COUNT; level++)
		put_figure(line, "levels:", memory_level_name(level),
		           with_level ? percent_of(row->mem_branch->levels[level], with_level) : (double)NAN);
}

static void put_timing(struct line *line, const struct row *row)
{
	static const char *const names[TIMING_FIGURES] = {
		"count", "errors", "total_ns", "mean_ns", "p99_ns", "max_ns"
	};

	for (enum timing_figure figure = 0; figure < TIMING_FIGURES; figure++) {
		if (figure == TIMING_ERRORS && !event_is_syscalls(snapshot_sort_event(line->snapshot)))
			continue;
		if (figure < TIMING_TOTAL || row->timing.figures[TIMING_COUNT])
			put_integer(line, "timing:", names[figure], (int64_t)row->timing.figures[figure]);
		else
			put_figure(line, "timing:", names[figure], NAN);
	}
}

static void put_bottleneck(struct line *line, const struct row *row)
{
	const struct topdown_result result = topdown_of(line->snapshot, row->metrics);
	const char *const word = line->row ? topdown_bottleneck(&result).word : "bottleneck";

	put_text(line, "", word ? word : "");
}

/* The command line comes last, as it is long. */
static void put_optional_fields(struct line *line, const struct row *row)
{
	for (uint32_t fields = keys_fields(line->snapshot->query.keys) & FIELDS_OPTIONAL; fields;
	     fields &= fields - 1) {
		const uint32_t field = (uint32_t)__builtin_ctz(fields);
		const union label label = row->labels[field];

		if (!line->row || !field_is_number(field))
			put_text(line, "", line->row ? label.text : field_infos[field].name);
		else if (!label_is_known(field, label))
			put_figure(line, "", field_infos[field].name, NAN);
		else
			put_figure(line, "", field_infos[field].name,
			           (double)label.number / (BIT(field) & FIELDS_OF_TIME ? (double)SECOND : 1));
	}
}

/* Writes the header line if `data_row` is NULL. */
static void put_row(FILE *out, const struct snapshot *snapshot, const struct row *data_row)
{
	static const struct row blank;
	const struct row *const row = data_row ? data_row : &blank;
	const uint32_t fields = keys_fields(snapshot->query.keys) & ~FIELDS_OPTIONAL;
	struct line line = { out, snapshot, data_row, false };

	for (uint32_t field = FIELD_COUNT; field--;) {
		if (fields & BIT(field) && field_is_number(field))
			put_integer(&line, "", field_infos[field].name, row->labels[field].number);
		else if (fields & BIT(field))
			put_text(&line, "", data_row ? row->labels[field].text : field_infos[field].name);
	}
	put_figure(&line, "", "percent", row->percent);
	put_figure(&line, "", "error", row->error);
	if (snapshot_knows_inclusive(snapshot))
		put_figure(&line, "", "inclusive", row->inclusive);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		put_integer(&line, "samples:", snapshot->events.items[i].event.name,
		            data_row ? (int64_t)row->tallies[i].samples : 0);
		put_integer(&line, "counts:", snapshot->events.items[i].event.name,
		            data_row ? (int64_t)row->tallies[i].count : 0);
	}
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_rows)
			put_figure(&line, "metrics:", snapshot->metrics.items[i].name,
			           data_row ? row->metrics[i].value : 0);
	put_details(&line, row);
	if (snapshot->query.baseline.kind)
		put_deltas(&line, row);
	put_figure(&line, "", "start", seconds_of(snapshot->from_ns));
	put_figure(&line, "", "seconds", snapshot_seconds(snapshot));
	if (snapshot->query.baseline.kind) {
		put_cost(&line, "cost:", row->deltas ? &row->deltas[COST_DELTA] : NULL);
		put_cost(&line, "total_cost:", snapshot->baseline.is_compared ? &snapshot->baseline.cost : NULL);
	}
	if (snapshot_has_computed(snapshot, COMPUTED_WALL))
		put_figure(&line, "", "wall", data_row ? row_wall_percent(snapshot, row) : 0);
	if (snapshot->has_timing)
		put_timing(&line, row);
	if (snapshot_rows_have_topdown(snapshot))
		put_bottleneck(&line, row);
	put_optional_fields(&line, row);
	fputc('\n', out);
}

void report_write_csv(FILE *out, const struct snapshot *snapshot)
{
	if (!snapshot->query.serial)
		put_row(out, snapshot, NULL);
	vector_for_each(row, &snapshot->rows)
		put_row(out, snapshot, row);
}
