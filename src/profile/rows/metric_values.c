#include "src/profile/rows/metric_values.h"

#include <math.h>

#define Z_95 1.96

static const struct estimate blank = { NAN, NAN, VERDICT_FINE };

/* Whether every occurrence of the event is counted or sampled, so that its count has no sampling error. */
static bool is_exact(const struct event_summary *summary)
{
	return summary->event.counts_only ||
	       (summary->event.rate.period == 1 && event_is_software(&summary->event) && !summary->is_multiplexed);
}

static bool is_supported(const struct event_summary *summary, const struct tally *tally)
{
	if (is_exact(summary))
		return summary->coverage > 0;
	return tally->samples >= ALWAYS_ENOUGH_SAMPLES ||
	       (tally->count && (double)tally->count * (double)tally->count >= MIN_EFFECTIVE_SAMPLES * tally->squares);
}

/* A value is poor or bad only if it is past the threshold by more than its error. */
static enum verdict verdict_of(const struct builtin_metric *builtin, double value, double error)
{
	if (!builtin || builtin->poor == builtin->bad)
		return VERDICT_FINE;

	const double sign = builtin->bad > builtin->poor ? 1 : -1, at_best = sign * value - error;
	return at_best >= sign * builtin->bad    ? VERDICT_BAD
	       : at_best >= sign * builtin->poor ? VERDICT_POOR
	                                         : VERDICT_FINE;
}

/*
 * The variance of a sum of periods is the sum of their squares. Each event's variance is propagated through the formula
 * numerically, and the events are taken to be independent.
 */
static struct estimate estimate_of(const struct metric *metric, const struct aggregate *aggregate,
                                   const struct tally *tallies, const struct snapshot *snapshot)
{
	const struct expression *const expression = &metric->expression;
	const double seconds = seconds_of(aggregate_event_set(aggregate, metric)->length_ns);
	double operands[MAX_OPERANDS], deviations[MAX_OPERANDS], variance = 0;

	for (size_t i = 0; i < expression->operand_count; i++) {
		const size_t index = aggregate->event_indexes[metric->events[i]];
		const struct event_summary *const summary = &snapshot->events.items[index];

		if (!is_supported(summary, &tallies[index]) || seconds <= 0)
			return blank;
		operands[i] = event_amount(&summary->event, tallies[index].count);
		deviations[i] = is_exact(summary) ? 0 : event_amount(&summary->event, 1) * sqrt(tallies[index].squares);
	}

	const double value = expression_evaluate(expression, operands, seconds);
	for (size_t i = 0; i < expression->operand_count; i++) {
		const double operand = operands[i], epsilon = 1e-3;

		operands[i] += epsilon * deviations[i];
		variance += pow((expression_evaluate(expression, operands, seconds) - value) / epsilon, 2);
		operands[i] = operand;
	}
	if (!isfinite(variance) || isnan(value))
		return blank;

	const double error = Z_95 * sqrt(variance);
	return (struct estimate){ value, error, verdict_of(metric->builtin, value, error) };
}

static bool has_count_only(const struct metric *metric, const struct aggregate *aggregate,
                           const struct snapshot *snapshot)
{
	for (size_t i = 0; i < metric->expression.operand_count; i++)
		if (snapshot->events.items[aggregate->event_indexes[metric->events[i]]].event.counts_only)
			return true;
	return false;
}

static void summarize(const struct metric *metric, uint32_t id, const struct aggregate *aggregate,
                      struct snapshot *snapshot)
{
	const bool fits = metric_is_for_code(metric) || !(query_needed_keys(&snapshot->query) & KEYS_CODE);
	const struct metric_summary summary = {
		.id = id,
		.name = snapshot_copy_text(snapshot, metric->name),
		.title = snapshot_copy_text(snapshot, metric->title ? metric->title : metric->name),
		.formula = snapshot_copy_text(snapshot, metric->expression.text),
		.help = metric->builtin ? metric->builtin->help : NULL,
		.events = metric_events(metric),
		.is_asked = metric->state == METRIC_ASKED,
		.is_for_rows = fits && !(metric_events(metric) & ~aggregate->row_events) &&
		               !has_count_only(metric, aggregate, snapshot),
		.is_for_code = metric_is_for_code(metric) && !has_count_only(metric, aggregate, snapshot),
		.whole = estimate_of(metric, aggregate, aggregate_event_set(aggregate, metric)->totals, snapshot),
	};

	vector_push(&snapshot->metrics, summary);
	if (!fits && summary.is_asked)
		notices_add(&snapshot->notices, NOTICE_OTHER_VIEW,
		            "%s is shown for threads, processes, CPUs and cgroups (-s thread), not by code: the event "
		            "and the time that it takes fall in different functions.",
		            metric->name);
}

void metric_values_summarize(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	static const enum metric_state states[] = { METRIC_ASKED, METRIC_AUTOMATIC };
	const metric_vector *const metrics = store->config.metrics;

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		vector_for_each(metric, metrics)
			if (metric->is_bound && metric->state == states[i])
				summarize(metric, (uint32_t)(metric - metrics->items), aggregate, snapshot);
}

void metric_values_estimate(const struct aggregate *aggregate, const struct tally *tallies,
                            const struct snapshot *snapshot, struct estimate *estimates)
{
	for (size_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const summary = &snapshot->metrics.items[i];
		const struct metric *const metric = &aggregate->store->config.metrics->items[summary->id];
		const size_t event_set = (size_t)(aggregate_event_set(aggregate, metric) - aggregate->event_sets.items);

		estimates[i] =
			summary->is_for_rows || summary->is_for_code
				? estimate_of(metric, aggregate, tallies + event_set * snapshot->events.count, snapshot)
				: blank;
	}
}
