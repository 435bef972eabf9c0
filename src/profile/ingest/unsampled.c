#include "src/profile/ingest/unsampled.h"

#include "events/open/clock_periods.h"
#include "src/base/cpus.h"

/* A remainder below this fraction of the count is carried over until it has grown. */
#define LEAST_SHARE 0.01

/*
 * Returns whether an event's samples should add up to its reading. A software event counts both guest and host,
 * whichever of them it samples.
 */
static bool is_comparable(const struct event *event)
{
	return !event->counts_only && !event_computed(event) && !event_is_decoded(event) &&
	       !(event_is_software(event) && event->modifiers.levels & (LEVEL_GUEST | LEVEL_HOST));
}

static uint64_t usual_period(const struct unsampled *unsampled, const struct event *event)
{
	const uint64_t samples = unsampled->samples[event->id];

	if (event->rate.period || event_is_clock(event))
		return event->rate.period ? event->rate.period : SECOND / event->rate.frequency;
	return MAX(samples ? unsampled->sampled[event->id] / samples : unsampled->counted[event->id], 1);
}

/*
 * Returns the most by which a row's count may be off. Every counter that has run may hold up to one period, including
 * inherited counters, which cannot be read separately. Each wake-up may move a little kernel time into user code. Any
 * larger difference is time in the kernel, and not bias.
 */
static uint64_t bias_of(const struct unsampled *unsampled, const struct event *event, const struct readings *readings)
{
	const uint64_t counted = unsampled->counted[event->id], sampled = unsampled->sampled[event->id];
	const double period = event->rate.period == 1 ? 0 : (double)usual_period(unsampled, event);
	const double inherited = (double)(tasks_count_forked(&unsampled->resolver->tasks) + unsampled->forks) *
	                         (double)MAX(unsampled->resolver->store->config.counters.cpu_count, 1);
	const double held = (double)readings->partial_periods[event->id] + inherited * period +
	                    (event_is_clock(event) ? (double)unsampled->switches * WAKEUP_SKID_NS : 0);
	const double difference = (double)(MAX(counted, sampled) - MIN(counted, sampled));

	return period > 0 ? (uint64_t)MIN(MIN(difference, held) + (double)unsampled->forks * period,
	                                  (double)MAX(counted, sampled))
	                  : 0;
}

/* The cell is weighted as the missing samples would have been, so that the errors of other rows stay the same. */
static struct cell cell_of(struct unsampled *unsampled, const struct event *event, uint64_t amount)
{
	struct store *const store = unsampled->resolver->store;
	const struct task_names labels = { .pid = NO_ID,
		                           .tid = NO_ID,
		                           .comm = UNSAMPLED_NAME,
		                           .process_comm = UNSAMPLED_NAME,
		                           .process = UINT64_MAX,
		                           .thread = UINT64_MAX };

	if (!unsampled->task)
		unsampled->task = task_labels_add(&store->task_labels, &labels);
	return (struct cell){
		.key = { .dso = dso_cache_pseudo(store->dsos, PSEUDO_UNSAMPLED),
		         .task = unsampled->task,
		         .attr = sample_attrs_intern(&store->attrs,
		                                     (struct sample_attr){ .hardware.kind = (uint8_t)event->sample_attr,
		                                                           .texts[TEXT_NAME] = UNSAMPLED_NAME }),
		         .cpu = NO_CPU,
		         .event = (uint8_t)event->id },
		.weight = { 0, amount, (double)amount * (double)usual_period(unsampled, event) },
	};
}

/*
 * Returns the slice's weight in dividing up what is missing. Several slices close at once only after a stall, and most
 * of what is missing then is their lost samples.
 */
static double weight_of(const struct slice *slice, struct span span, bool has_losses)
{
	if (slice->from_ns < span.from_ns || slice->from_ns >= span.to_ns)
		return 0;
	return (double)(has_losses ? slice->stats.losses.lost + slice->stats.losses.dropped
	                           : MIN(slice->to_ns, span.to_ns) - slice->from_ns);
}

static void spread(struct unsampled *unsampled, struct span span, const struct event *event, uint64_t missing,
                   uint64_t bias)
{
	struct store *const store = unsampled->resolver->store;
	double losses = 0;

	timeline_slice(&store->timeline, span.to_ns - 1);
	vector_for_each(slice, &store->timeline.slices)
		losses += weight_of(slice, span, true);
	vector_for_each(slice, &store->timeline.slices) {
		const double share = weight_of(slice, span, losses > 0) /
		                     (losses > 0 ? losses : (double)(span.to_ns - span.from_ns));
		const uint64_t amount = (uint64_t)((double)missing * share + 0.5);

		if (share <= 0)
			continue;
		slice_stats_at(&slice->stats, event->id)->unsampled += amount;
		slice_stats_at(&slice->stats, event->id)->bias += (uint64_t)((double)bias * share);
		if (amount)
			resolver_add_cell(unsampled->resolver, slice, cell_of(unsampled, event, amount));
	}
}

/* A clock counts at every privilege level, so its reading is no use if it samples only some levels. */
static uint64_t take_missing(struct unsampled *unsampled, const struct event *event)
{
	int64_t *const balance = &unsampled->balance[event->id];
	const uint64_t counted = unsampled->counted[event->id];

	*balance += (int64_t)(counted - unsampled->sampled[event->id]);

	const uint64_t missing = (uint64_t)MAX(*balance, 0);
	if ((event_is_clock(event) && event->modifiers.levels) || (double)missing < LEAST_SHARE * (double)counted)
		return 0;
	*balance -= (int64_t)missing;
	return missing;
}

void unsampled_add(struct unsampled *unsampled, uint64_t until_ns, const struct readings *readings, bool is_in_step)
{
	struct store *const store = unsampled->resolver->store;
	const struct span span = { store->timeline.closed_ns, until_ns };

	for (size_t id = 0; id < MAX_EVENTS; id++)
		unsampled->counted[id] += readings->events[id].count;
	if (store->config.counters.follows_tasks && (!is_in_step || span.to_ns <= span.from_ns))
		return;
	vector_for_each(event, store->config.events) {
		if (!store->config.counters.follows_tasks || !is_comparable(event))
			continue;

		const uint64_t bias = bias_of(unsampled, event, readings);
		spread(unsampled, span, event, take_missing(unsampled, event), bias);
	}
	for (size_t id = 0; id < MAX_EVENTS; id++) {
		unsampled->counted[id] = unsampled->sampled[id] = unsampled->samples[id] = 0;
		unsampled->balance[id] = store->timeline.open_events & EVENT_BIT(id) ? unsampled->balance[id] : 0;
	}
	unsampled->forks = unsampled->switches = 0;
}
