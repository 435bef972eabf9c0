#include "src/app/fail_if.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/units.h"
#include "src/report/message.h"

enum {
	MAX_NAMED_ROWS = 5
};

/* In rising order of what decides a run of several snapshots. */
enum outcome {
	NOT_COMPARED,
	WITHIN_LIMIT,
	WITHIN_NOISE, /* above the limit, but not significantly changed */
	RISEN
};

static double rise_percent(const struct snapshot *snapshot)
{
	const struct delta *const cost = &snapshot->baseline.cost;

	return cost->before > 0 ? 100 * cost->change / cost->before : cost->change > 0 ? (double)INFINITY : 0;
}

/* Returns why the snapshot says nothing about a rise, or NULL. */
static const char *find_obstacle(const struct snapshot *snapshot, const struct options *options)
{
	const struct event_summary *const summary = &snapshot->events.items[snapshot->sort_index];
	const struct delta *const cost = &snapshot->baseline.cost;

	if (summary->event.counts_only)
		return "it can only be counted. Choose an event that is sampled with --order";
	if (!snapshot->baseline.is_compared)
		return "the baseline lacks it. Measure the same events on both sides, or choose one with --order";
	if (!summary->open_ns)
		return "it was not measured in this run";

	/* A job that keeps a CPU busy has the same cost per second however long it takes, so it would always pass. */
	if (snapshot->is_whole_run && !snapshot->baseline.compares_totals && !options->has_count)
		return "this is a whole run of a command, and the baseline is not known to be one. Save the baseline "
		       "with "
		       "-o old.pb.gz -- COMMAND, or compare the costs per second with -n";

	/* No page faults can be a result, but a program that took no CPU time has not run. */
	if (!event_is_clock(&summary->event) && !event_is_on_core(&summary->event))
		return NULL;
	if (!summary->total.count)
		return "this run has no samples of it. Run for longer, or raise -F";
	return cost->before > 0 || !cost->is_noise ? NULL
	                                           : "the baseline has no samples of it. Run for longer, or raise -F";
}

static enum outcome judge(const struct snapshot *snapshot, const struct options *options)
{
	if (find_obstacle(snapshot, options))
		return NOT_COMPARED;
	if (rise_percent(snapshot) <= options->fail_if_percent)
		return WITHIN_LIMIT;
	return snapshot->baseline.cost.is_noise ? WITHIN_NOISE : RISEN;
}

void fail_if_add(struct fail_if *check, const struct options *options, struct snapshot *changes)
{
	const enum outcome outcome = judge(changes, options);
	const int order = check->worst ? COMPARE(outcome, judge(check->worst, options)) : 1;
	const bool is_worse = order ? order > 0 : rise_percent(changes) > rise_percent(check->worst);

	check->snapshots++;
	check->failures += outcome == RISEN;
	snapshot_destroy(is_worse ? check->worst : changes);
	if (is_worse)
		check->worst = changes;
}

static void append_row(struct error *verdict, const struct snapshot *snapshot, const struct row *row)
{
	const struct delta *const cost = &row->deltas[COST_DELTA];

	error_append(verdict, "\n  %s ", units_cost_before_and_after(snapshot, cost).text);
	for (uint32_t fields = keys_fields(snapshot->query.keys); fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);

		if (field_is_number(field)) {
			if (row->labels[field].number >= 0)
				error_append(verdict, " %s %" PRId64, field_infos[field].name,
				             row->labels[field].number);
		} else if (row->labels[field].text) {
			AUTO_FREE char *label = text_escape(row->labels[field].text, ESCAPE_UNPRINTABLE);

			error_append(verdict, " %.*s", (int)text_fit(label, 100), label);
		}
	}
}

/* The rows are sorted by the size of their change, with the significant ones first. */
static void append_rows(struct error *verdict, const struct snapshot *snapshot)
{
	bool has_significant = false;
	size_t named = 0;

	vector_for_each(row, &snapshot->rows) {
		const struct delta *const cost = &row->deltas[COST_DELTA];

		if (!(cost->change > 0) || named == MAX_NAMED_ROWS || (cost->is_noise && has_significant))
			continue;
		has_significant |= !cost->is_noise;
		if (!named++)
			error_append(verdict, has_significant
			                              ? "\nThese rose most:"
			                              : "\nNo row rose significantly by itself. These rose most:");
		append_row(verdict, snapshot, row);
	}
}

/* Adds what a reader might otherwise assume wrongly about the comparison. */
static void append_caveats(struct error *verdict, const struct snapshot *snapshot, const struct options *options,
                           enum outcome outcome)
{
	if (!snapshot->baseline.compares_totals)
		error_append(verdict,
		             "\nThe costs are per second, as the two sides are not both whole runs of a command. "
		             "Taking longer at the same rate is no rise.");
	if (outcome == RISEN && event_is_exact(snapshot_sort_event(snapshot)))
		error_append(verdict,
		             "\nThis event has no sampling error, so only the limit allows for noise between runs.");
	if (*options->query.filter || query_has_sample_filter(&options->query))
		error_append(verdict, "\nThis is the cost of the whole target, which filters do not change.");
}

int fail_if_report(const struct fail_if *check, const struct options *options)
{
	const struct snapshot *const snapshot = check->worst;
	const enum outcome outcome = judge(snapshot, options);
	struct error verdict;

	if (outcome == NOT_COMPARED) {
		error_set(&verdict, ERROR_SYSTEM, "--fail-if cannot compare %s: %s",
		          snapshot_sort_event(snapshot)->name, find_obstacle(snapshot, options));
		report_message(verdict.message);
		return ERROR_SYSTEM;
	}

	AUTO_FREE char *cost = describe_total_cost(snapshot);
	error_set(&verdict, ERROR_REGRESSION, "--fail-if +%g%% %s", options->fail_if_percent,
	          outcome == RISEN ? "failed" : "passed");
	if (check->snapshots > 1)
		error_append(&verdict, " in %" PRIu64 " of %" PRIu64 " snapshots, at worst",
		             outcome == RISEN ? check->failures : check->snapshots, check->snapshots);
	error_append(&verdict, ": %s.", cost);
	if (outcome == WITHIN_NOISE)
		error_append(&verdict,
		             "\nThe rise of %.3g%% is within the sampling error. Run for longer, or raise -F.",
		             rise_percent(snapshot));
	if (outcome == RISEN)
		append_rows(&verdict, snapshot);
	append_caveats(&verdict, snapshot, options, outcome);
	report_message(verdict.message);
	return outcome == RISEN ? ERROR_REGRESSION : 0;
}

void fail_if_deinit(struct fail_if *check)
{
	snapshot_destroy(check->worst);
}
