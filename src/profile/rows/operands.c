#include "src/profile/rows/operands.h"

#include <math.h>

/* How long a group keeps its counters when they are multiplexed: one tick of a kernel with HZ=250. */
#define TURN_NS (4.0 * MILLISECOND)

/* The CPU gives each fraction of the slots in steps of 1/255. */
#define SLOTS_GROUP_DEVIATION (0.5 / 255)

static const struct event_summary *summary_of(const struct operand_source *source, const struct metric *metric,
                                              size_t operand)
{
	return &source->snapshot->events.items[source->aggregate->event_indexes[metric->events[operand]]];
}

static const struct tally *tally_of(const struct operand_source *source, const struct event_summary *summary)
{
	return &source->tallies[summary - source->snapshot->events.items];
}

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

/*
 * Returns the relative deviation that multiplexing adds to a count. At worst the code runs for one turn at a time, and
 * the event sees each of those whole or not at all.
 */
static double multiplexing_deviation(const struct operand_source *source, const struct event_summary *summary)
{
	const int32_t clock = source->snapshot->clock_index;
	const double coverage = summary->counter_coverage;

	if (clock < 0 || coverage <= 0)
		return 0;
	return sqrt((1 - coverage) / coverage * TURN_NS / MAX((double)source->tallies[clock].count, TURN_NS));
}

/* Returns the first operand that is in one group with this one, and so has its counter at the same times. */
static size_t first_of_group(const struct operand_source *source, const struct metric *metric, size_t operand)
{
	const uint32_t group = summary_of(source, metric, operand)->event.group;
	size_t first = group ? 0 : operand;

	while (summary_of(source, metric, first)->event.group != group)
		first++;
	return first;
}

/* The variance of a sum of periods is the sum of their squares. A row without samples may still have had one period. */
bool operands_measure(const struct operand_source *source, const struct metric *metric,
                      struct measurement operands[MAX_OPERANDS])
{
	const bool may_be_rare = metric->kind == METRIC_TOPDOWN;

	for (size_t i = 0; i < metric->expression.operand_count; i++) {
		const struct event_summary *const summary = summary_of(source, metric, i);
		const struct tally *const tally = tally_of(source, summary);
		const double period =
			may_be_rare ? (double)summary->total.count / (double)MAX(summary->total.samples, 1) : 0;

		if (may_be_rare ? summary->coverage <= 0 : !is_supported(summary, tally))
			return false;
		operands[i] = (struct measurement){ .value = event_amount(&summary->event, tally->count) };
		operands[i].deviations[i] =
			is_exact(summary) ? 0
					  : event_amount(&summary->event, 1) * sqrt(tally->squares + period * period);
		operands[i].deviations[MAX_OPERANDS + first_of_group(source, metric, i)] =
			operands[i].value * multiplexing_deviation(source, summary);
	}
	return true;
}

/* Returns NULL unless the event has counted the target alone, for as long as `sampled` was open. */
static const struct event_summary *find_exact(const struct operand_source *source, const struct event_summary *sampled)
{
	const struct slots_event *const exact = slots_event_for(sampled->event.name);

	vector_for_each(summary, &source->snapshot->events)
		if (exact && summary->event.counts_only && event_is_on_core(&summary->event) && !summary->scope &&
		    !summary->event.modifiers.levels && summary->event.encodings->config[0] == exact->code &&
		    summary->open_ns >= sampled->open_ns)
			return summary;
	return NULL;
}

/* Only the group's fractions are used, so its counts need not be scaled as the samples are. */
bool operands_use_slots_group(const struct operand_source *source, const struct metric *metric,
                              struct measurement operands[MAX_OPERANDS])
{
	const struct event_summary *leader = NULL;
	struct measurement slots = { 0 };

	for (size_t i = 0; !leader && i < metric->expression.operand_count; i++) {
		const struct event_summary *const exact = find_exact(source, summary_of(source, metric, i));

		leader = exact && exact->event.encodings->config[0] == SLOTS_CODE && tally_of(source, exact)->count
		                 ? exact
		                 : NULL;
		slots = operands[i];
	}
	for (size_t i = 0; leader && i < metric->expression.operand_count; i++) {
		const struct event_summary *const sampled = summary_of(source, metric, i), *const exact = find_exact(
												   source, sampled);

		if (!exact || exact == leader)
			continue;

		const double fraction = (double)tally_of(source, exact)->count /
		                        (double)tally_of(source, leader)->count /
		                        slots_event_for(sampled->event.name)->slots_per_count;
		operands[i].value = fraction * slots.value;
		for (size_t j = 0; j < MAX_ERROR_SOURCES; j++)
			operands[i].deviations[j] = fraction * slots.deviations[j];
		operands[i].deviations[i] = hypot(operands[i].value * multiplexing_deviation(source, exact),
		                                  slots.value * SLOTS_GROUP_DEVIATION /
		                                          slots_event_for(sampled->event.name)->slots_per_count);
	}
	return leader;
}
