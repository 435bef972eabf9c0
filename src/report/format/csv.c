/* Snapshots as comma-separated values, under one header row. */
#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/report.h"

struct table {
	FILE *out;
	const struct snapshot *snapshot;
	const struct row *row; /* NULL for the header */
	bool has_field;
};

/* A spreadsheet takes a field that starts with an apostrophe as text, and would run these as formulas. */
static void put_text(struct table *table, const char *prefix, const char *raw)
{
	AUTO_FREE char *joined = easprintf("%s%s", prefix, raw), *text = text_escape(joined, ESCAPE_UNPRINTABLE);
	const char first = text[strspn(text, " ")];
	const bool is_formula = first && strchr("=+-@", first), is_quoted = is_formula || strpbrk(text, ",;\" ");

	fprintf(table->out, "%s%s%s", table->has_field ? "," : "", is_quoted ? "\"" : "", is_formula ? "'" : "");
	for (const char *next = text; *next; next++) {
		if (*next == '"')
			fputc('"', table->out);
		fputc(*next, table->out);
	}
	fputs(is_quoted ? "\"" : "", table->out);
	table->has_field = true;
}

/* These write the column's name in the header. A figure that is not known is an empty field. */
static void put_figure(struct table *table, const char *prefix, const char *name, double value)
{
	if (!table->row) {
		put_text(table, prefix, name);
		return;
	}
	fputs(table->has_field ? "," : "", table->out);
	if (!isnan(value))
		fprintf(table->out, "%.9g", value);
	table->has_field = true;
}

static void put_integer(struct table *table, const char *prefix, const char *name, int64_t value)
{
	if (table->row)
		fprintf(table->out, "%s%" PRId64, table->has_field ? "," : "", value);
	else
		put_text(table, prefix, name);
	table->has_field = true;
}

static void put_deltas(struct table *table, const struct row *row)
{
	const struct snapshot *const snapshot = table->snapshot;

	put_figure(table, "", "baseline", row->deltas ? row->deltas[SHARE_DELTA].before : NAN);
	put_figure(table, "", "delta", row->deltas ? row->deltas[SHARE_DELTA].change : NAN);
	put_figure(table, "", "significant", row->deltas ? (double)!row->deltas[SHARE_DELTA].is_noise : NAN);
	for (size_t i = 0; i < snapshot->events.count; i++)
		put_figure(table, "delta:", snapshot->events.items[i].event.name,
		           row->deltas ? row->deltas[FIRST_EVENT_DELTA + i].change : NAN);
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_rows)
			put_figure(table, "delta:", snapshot->metrics.items[i].name,
			           row->deltas ? row->deltas[FIRST_EVENT_DELTA + snapshot->events.count + i].change
			                       : NAN);
}

static void put_cost(struct table *table, const char *prefix, const struct delta *cost)
{
	put_figure(table, prefix, "baseline", cost ? cost->before : NAN);
	put_figure(table, prefix, "delta", cost ? cost->change : NAN);
	put_figure(table, prefix, "significant", cost ? (double)!cost->is_noise : NAN);
}

/* By the event, so that every snapshot has the columns of the header. */
static void put_details(struct table *table, const struct row *row)
{
	const enum sample_attr_kind kind = table->snapshot->events.items[table->snapshot->sorting].event.sample_attr;
	const uint64_t placed = mem_branch_stats_with_level(row->details);

	if (kind == SAMPLE_ATTR_BRANCH)
		put_figure(table, "", "mispredicted", mem_branch_stats_mispredicted(row->details));
	if (kind != SAMPLE_ATTR_DATA ||
	    event_is_software(&table->snapshot->events.items[table->snapshot->sorting].event))
		return;
	put_figure(table, "", "latency", mem_branch_stats_latency(row->details));
	for (enum memory_level level = MEMORY_L1; level < MEMORY_LEVEL_COUNT; level++)
		put_figure(table, "levels:", memory_level_name(level),
		           placed ? percent_of(row->details->levels[level], placed) : (double)NAN);
}

static void put_row(FILE *out, const struct snapshot *snapshot, const struct row *of)
{
	static const struct row blank;
	const struct row *const row = of ? of : &blank;
	const uint32_t fields = keys_fields(snapshot->query.keys);
	struct table table = { out, snapshot, of, false };

	for (uint32_t field = FIELD_COUNT; field--;) {
		if (fields & BIT(field) && field_infos[field].is_number)
			put_integer(&table, "", field_infos[field].name, row->labels[field].number);
		else if (fields & BIT(field))
			put_text(&table, "", of ? row->labels[field].text : field_infos[field].name);
	}
	put_figure(&table, "", "percent", row->percent);
	put_figure(&table, "", "error", row->error);
	if (snapshot->has_stacks)
		put_figure(&table, "", "inclusive", row->inclusive);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		put_integer(&table, "samples:", snapshot->events.items[i].event.name,
		            of ? (int64_t)row->tallies[i].samples : 0);
		put_integer(&table, "counts:", snapshot->events.items[i].event.name,
		            of ? (int64_t)row->tallies[i].count : 0);
	}
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_rows)
			put_figure(&table, "metrics:", snapshot->metrics.items[i].name, of ? row->metrics[i].value : 0);
	put_details(&table, row);
	if (snapshot->query.baseline.kind)
		put_deltas(&table, row);
	put_figure(&table, "", "start", seconds_of(snapshot->from_ns));
	put_figure(&table, "", "seconds", snapshot_seconds(snapshot));
	if (snapshot->query.baseline.kind) {
		put_cost(&table, "cost:", row->deltas ? &row->deltas[COST_DELTA] : NULL);
		put_cost(&table, "total_cost:", snapshot->baseline.is_compared ? &snapshot->baseline.cost : NULL);
	}
	fputc('\n', out);
}

void report_csv(FILE *out, const struct snapshot *snapshot)
{
	if (!snapshot->query.serial)
		put_row(out, snapshot, NULL);
	vector_for_each(row, &snapshot->rows)
		put_row(out, snapshot, row);
}
