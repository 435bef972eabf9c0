#include "src/profile/rows/metric_values.h"

#include <math.h>

#include "src/profile/rows/operands.h"

#define Z_95 1.96

/* Top-down analysis needs as many effective samples of the slots as give their number to within 28%. */
#define MIN_SLOTS_SAMPLES 50

static const struct estimate blank = { NAN, NAN, VERDICT_FINE };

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

/* Returns the metric of all slots, on the cores that a category of top-down analysis is for. */
static const struct metric *slots_of(const struct store *store, const struct metric *category)
{
	vector_for_each(metric, store->config.metrics)
		if (metric->kind == METRIC_TOPDOWN && metric->category == TOPDOWN_SLOTS &&
		    strcmp(metric_core(metric), metric_core(category)) == 0)
			return metric;
	return NULL;
}

/* The categories are blank or not together, by the samples of the slots. */
static bool has_enough_slots(const struct operand_source *source, const struct metric *category)
{
	const struct metric *const metric = slots_of(source->aggregate->store, category);
	struct measurement operands[MAX_OPERANDS];

	if (!metric || !metric->is_bound || !operands_measure(source, metric, operands))
		return false;

	/* Multiplexing moves the slots and the events of their group alike. */
	for (size_t i = 0; i < metric->expression.operand_count; i++)
		memset(operands[i].deviations + MAX_OPERANDS, 0, MAX_OPERANDS * sizeof(double));

	const struct measurement slots = expression_evaluate(&metric->expression, operands, 0);
	return slots.value > 0 && slots.value * slots.value >= MIN_SLOTS_SAMPLES * measurement_variance(&slots);
}

/* `is_counted` is NULL for a row. For the whole target, it is set if Intel's slots group gives the value. */
static struct estimate estimate_of(const struct metric *metric, const struct operand_source *source, bool *is_counted)
{
	const double seconds = seconds_of(aggregate_event_set(source->aggregate, metric)->length_ns);
	struct measurement operands[MAX_OPERANDS];

	if ((seconds <= 0 && metric->expression.operand_count) || !operands_measure(source, metric, operands))
		return blank;
	if (is_counted && metric->kind == METRIC_TOPDOWN)
		*is_counted = operands_use_slots_group(source, metric, operands);

	const struct measurement result = expression_evaluate(&metric->expression, operands, seconds);
	const double error = Z_95 * sqrt(measurement_variance(&result));
	return isfinite(error) && !isnan(result.value)
	               ? (struct estimate){ result.value, error, verdict_of(metric->builtin, result.value, error) }
	               : blank;
}

static bool has_count_only(const struct metric *metric, const struct aggregate *aggregate,
                           const struct snapshot *snapshot)
{
	for (size_t i = 0; i < metric->expression.operand_count; i++)
		if (snapshot->events.items[aggregate->event_indexes[metric->events[i]]].event.counts_only)
			return true;
	return false;
}

static void add_to_topdown(struct snapshot *snapshot, const struct metric *metric, bool is_counted)
{
	const char *const core = metric_core(metric);
	struct topdown_summary *found = NULL;

	vector_for_each(cores, &snapshot->topdown)
		found = strcmp(cores->core ? cores->core : "", core) == 0 ? cores : found;
	if (!found) {
		vector_push(&snapshot->topdown,
		            (struct topdown_summary){ .core = *core ? snapshot_copy_text(snapshot, core) : NULL });
		found = &snapshot->topdown.items[snapshot->topdown.count - 1];
		memset(found->metrics, -1, sizeof(found->metrics));
	}
	found->metrics[metric->category] = (int32_t)snapshot->metrics.count - 1;
	found->is_counted |= is_counted;
}

/* Some categories alone are metrics like any other. */
static void complete_topdown(struct snapshot *snapshot)
{
	bool is_complete = snapshot->topdown.count && !snapshot->topdown.items->core;

	vector_for_each(cores, &snapshot->topdown)
		for (enum topdown_category category = 0; category <= TOPDOWN_BACKEND; category++)
			is_complete &= cores->metrics[category] >= 0;
	snapshot->topdown.count = is_complete ? snapshot->topdown.count : 0;
	vector_for_each(cores, &snapshot->topdown) {
		for (enum topdown_category category = 0; category < TOPDOWN_CATEGORIES; category++) {
			if (cores->metrics[category] < 0)
				continue;
			snapshot->metrics.items[cores->metrics[category]].is_topdown = true;
			snapshot->metrics.items[cores->metrics[category]].is_minor =
				cores->core || category == TOPDOWN_SLOTS;
			snapshot->topdown_level = MAX(snapshot->topdown_level, topdown_level_of(category));
		}
	}
}

static void summarize(const struct metric *metric, uint32_t id, const struct aggregate *aggregate,
                      struct snapshot *snapshot)
{
	const bool fits = metric_is_for_code(metric) || !(query_needed_keys(&snapshot->query) & KEYS_CODE);
	const struct operand_source totals = { aggregate, snapshot, aggregate_event_set(aggregate, metric)->totals };
	const bool is_topdown = metric->kind == METRIC_TOPDOWN;
	bool is_counted = false;
	const struct metric_summary summary = {
		.id = id,
		.name = snapshot_copy_text(snapshot, metric->name),
		.title = snapshot_copy_text(snapshot, metric->title ? metric->title : metric->name),
		.formula = snapshot_copy_text(snapshot, metric->formula),
		.help = metric_help(metric),
		.events = metric_events(metric),
		.is_asked = metric->state == METRIC_ASKED,
		.is_category = is_topdown,
		.is_for_rows = fits && !(metric_events(metric) & ~aggregate->row_events) &&
		               !has_count_only(metric, aggregate, snapshot),
		.is_for_code = metric_is_for_code(metric) && !has_count_only(metric, aggregate, snapshot),
		.whole = !is_topdown || has_enough_slots(&totals, metric) ? estimate_of(metric, &totals, &is_counted)
		                                                          : blank,
	};

	vector_push(&snapshot->metrics, summary);
	if (is_topdown)
		add_to_topdown(snapshot, metric, is_counted);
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
	complete_topdown(snapshot);
}

void metric_values_estimate(const struct aggregate *aggregate, const struct tally *tallies,
                            const struct snapshot *snapshot, struct estimate *estimates)
{
	const char *checked_core = NULL;
	bool has_slots = false;

	for (size_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const summary = &snapshot->metrics.items[i];
		const struct metric *const metric = &aggregate->store->config.metrics->items[summary->id];
		const size_t event_set = (size_t)(aggregate_event_set(aggregate, metric) - aggregate->event_sets.items);
		const struct operand_source source = { aggregate, snapshot,
			                               tallies + event_set * snapshot->events.count };
		const bool is_topdown = metric->kind == METRIC_TOPDOWN;

		if (is_topdown && !(checked_core && strcmp(checked_core, metric_core(metric)) == 0)) {
			checked_core = metric_core(metric);
			has_slots = has_enough_slots(&source, metric);
		}
		estimates[i] = (summary->is_for_rows || summary->is_for_code) && (!is_topdown || has_slots)
		                       ? estimate_of(metric, &source, NULL)
		                       : blank;
	}
}
