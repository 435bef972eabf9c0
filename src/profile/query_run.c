#include "src/profile/query_run.h"

#include <math.h>

#include "events/open/clock_periods.h"
#include "src/profile/annotate.h"
#include "src/profile/archive/save.h"
#include "src/profile/calls/paths.h"
#include "src/profile/calls/tree.h"
#include "src/profile/rows/diff.h"
#include "src/profile/rows/evaluate.h"
#include "src/profile/rows/rows.h"
#include "src/profile/warnings/audit.h"
#include "src/profile/warnings/completeness.h"
#include "src/profile/warnings/findings.h"

#define NOTICEABLE_LOSS 0.2

/* No samples tell whose the counts are of an event that only counts. */
static const char *scope_of(const struct store *store, const struct event *event)
{
	if (event_is_uncore(event))
		return "whole machine";
	return event->counts_only && store->config.counters.clocks_count_idle &&
	                       store->config.filter->kind != FILTER_NONE
	               ? "all tasks"
	               : NULL;
}

/* Which events the lost samples were of is not known, so each has its part. They may all have been of one row. */
static void add_bias(const struct slice_stats *stats, struct event_summary *summary)
{
	const struct event_stats own = slice_stats_of(stats, summary->event.id);
	const double share = MIN(slice_stats_lost_share(stats), 0.99), total = (double)summary->total.count;

	if (event_is_exact(&summary->event))
		return;
	/* The row of what is unsampled has them already. */
	summary->lost = own.unsampled ? 0 : total * share / (1 - share);
	summary->bias =
		(own.unsampled ? total * share : summary->lost) + (double)own.bias * reading_factor(&own.reading);
}

static void summarize_events(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const event_vector *const events = store->config.events;

	for (size_t place = 0; place < events->count; place++) {
		const struct event *const event = &events->items[place];
		const struct reading reading = slice_stats_of(&aggregate->stats, event->id).reading;
		const struct tally total = aggregate->layers.items->totals[place];
		const uint64_t open_ns = aggregate->open_ns[event->id], length_ns = aggregate->layers.items->length_ns;
		struct event_summary summary = {
			.event = *event,
			.total = event->counts_only ? (struct tally){ 0 } : total,
			.counted = event->counts_only ? total.count : 0,
			.open_ns = open_ns,
			.coverage = reading_coverage(&reading) *
			            (open_ns < length_ns ? (double)open_ns / (double)length_ns : 1),
			.is_multiplexed = reading.enabled_ns,
			.scope = scope_of(store, event),
		};

		add_bias(&aggregate->stats, &summary);
		vector_push(&snapshot->events, summary);
		if (snapshot->clock < 0 && event_is_clock(event))
			snapshot->clock = (int32_t)place;
	}
	snapshot->sorting = aggregate->places[snapshot->query.event];
}

static void add_calls(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const struct query *const query = &snapshot->query;
	uint64_t shown = 0;

	paths_collect(store, aggregate, snapshot);
	vector_for_each(path, &snapshot->calls.paths)
		shown += path->count;
	if (!query_wants_rows(query))
		snapshot->shown_percent = percent_of(shown, aggregate->zoomed.sum);
	if (query->calls.shape != CALLS_PATHS)
		tree_build(&snapshot->calls, &query->calls);
}

/* Any switch may have been followed by a wake-up. What is too little to show in an error is left out. */
static double skid_percent_of(const struct snapshot *snapshot)
{
	const double least_percent = 0.25;
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sorting];
	double percent = 0;

	vector_for_each(summary, &snapshot->events)
		if (event_is_clock(&sorting->event) && event_counts_switches(&summary->event) && sorting->total.count)
			percent = 100 * WAKEUP_SKID_NS * summary_rate(summary, summary->total.count) /
			          summary_rate(sorting, sorting->total.count);
	return percent >= least_percent ? percent : 0;
}

/* All but the notices, the rows and the annotation. */
static struct side answer(struct profile *profile, const struct query *query, struct span window)
{
	const struct store *const store = &profile->store;
	struct snapshot *const snapshot = snapshot_create();

	if (window.from_ns < window.to_ns)
		window.to_ns = timeline_round_up(&store->timeline, window.to_ns);

	struct aggregate *const aggregate = aggregate_cache_get(profile->aggregates, query, window);
	snapshot->query = *query;
	snapshot->from_ns = aggregate->from_ns;
	snapshot->to_ns = aggregate->to_ns;
	snapshot->losses = aggregate->stats.losses;
	cpu_load_add(&snapshot->load, &aggregate->stats.load);
	summarize_events(store, aggregate, snapshot);

	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sorting];
	snapshot->is_whole_run = store->whole_run_ns && !snapshot->from_ns && sorting->open_ns >= store->whole_run_ns;
	snapshot->zoom_count = aggregate->zoomed.sum;
	snapshot->zoom_percent = percent_of(aggregate->zoomed.sum, sorting->total.count);
	snapshot->effective_samples =
		event_is_exact(&sorting->event) ? (double)INFINITY
		: aggregate->zoomed.squares > 0
			? (double)aggregate->zoomed.sum * (double)aggregate->zoomed.sum / aggregate->zoomed.squares
			: 0;
	snapshot->bias_percent = aggregate->zoomed.sum ? 100 * sorting->bias / (double)aggregate->zoomed.sum : 0;
	snapshot->skid_percent = skid_percent_of(snapshot);
	snapshot->has_stacks = aggregate->has_stacks;
	snapshot->details = aggregate->details;
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		snapshot->stack_percents[end] = percent_of(aggregate->stack_ends[end], aggregate->zoomed.sum);
	snapshot->java_stack_percent = percent_of(aggregate->java_stack_ends, aggregate->zoomed.sum);
	metrics_summarize(store, aggregate, snapshot);

	if (query->calls.shape)
		add_calls(store, aggregate, snapshot);
	return (struct side){ aggregate, snapshot };
}

/* Another build has other ids, so in the baseline the zoom and the place among the calls go by name. */
static struct query query_by_name(const struct store *store, const struct aggregate *aggregate,
                                  const struct snapshot *snapshot)
{
	struct query query = snapshot->query;
	struct key_context by_name = query_key_context(&query, store, true);

	query.is_by_name = true;
	if (aggregate->in_zoom.dso)
		query.zoom.id = keys_row_id(&by_name, query.zoom.keys, &aggregate->in_zoom);
	vector_for_each(node, &snapshot->calls.nodes)
		query.calls.focus = node->id == snapshot->query.calls.focus ? node->match : query.calls.focus;
	if (query.calls.shape == CALLS_AROUND && snapshot->calls.nodes.count > 1)
		query.calls.function = calls_callee(&snapshot->calls, &snapshot->calls.nodes.items[1])->match;
	key_context_deinit(&by_name);
	return query;
}

/* Empty if it lacks the event. */
static struct side ask_baseline(struct profile *profile, struct loaded_profile *file, const struct aggregate *aggregate,
                                struct snapshot *snapshot)
{
	struct loaded_profile *const saved = snapshot->query.baseline.kind == BASELINE_FILE ? file : NULL;
	struct profile *const other = saved ? &saved->profile : profile;
	const struct event *const ours = &snapshot->events.items[snapshot->sorting].event;
	const struct event *const theirs = diff_find_event(other->store.config.events, ours);
	struct query query = query_by_name(&profile->store, aggregate, snapshot);

	if (saved)
		loaded_profile_adopt_metrics(saved, &profile->store.config);
	query.event = theirs ? theirs->id : events_first_sampled(other->store.config.events)->id;
	query.wants_trend = false;
	query.calls.shape = query_wants_rows(&query) ? CALLS_NONE : query.calls.shape;

	const struct side baseline = answer(other, &query,
	                                    saved ? (struct span){ 0, other->store.timeline.closed_ns }
	                                          : (struct span){ query.baseline.from_ns, query.baseline.to_ns });
	if (!theirs || !baseline.snapshot->events.items[baseline.snapshot->sorting].open_ns) {
		notices_add(&snapshot->notices, NOTICE_BASELINE, "Nothing is compared: the baseline has no %s.",
		            ours->name);
		snapshot_destroy(baseline.snapshot);
		return (struct side){ 0 };
	}
	snapshot->baseline = (struct baseline_summary){
		.is_compared = true,
		.name = saved ? snapshot_keep_text(snapshot, saved->name) : NULL,
		.from_ns = baseline.snapshot->from_ns,
		.to_ns = baseline.snapshot->to_ns,
		.is_of_runs = (snapshot->is_whole_run && baseline.snapshot->is_whole_run) ||
		              snapshot->events.items[snapshot->sorting].event.is_amount,
	};
	diff_totals(snapshot, baseline.snapshot);
	diff_calls(snapshot, baseline.snapshot);
	return baseline;
}

struct snapshot *query_run(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                           struct span window)
{
	const struct store *const store = &profile->store;
	const struct event *const off_cpu =
		query->prefers_off_cpu ? events_find_wait(store->config.events, WAIT_EVENT_BLOCKED) : NULL;
	const struct event *const chosen = off_cpu ? off_cpu : events_find_id(store->config.events, query->event);
	const struct event *const fitting =
		query_sample_attr(query) ? events_find_sample_attr(store->config.events, query_sample_attr(query))
					 : NULL;
	const struct event *const event =
		fitting && (!chosen || chosen->sample_attr != fitting->sample_attr) ? fitting : chosen;
	struct query settled = *query;

	settled.event = (event && !event->counts_only ? event : events_first_sampled(store->config.events))->id;

	const struct side now = answer(profile, &settled, window);
	struct snapshot *const snapshot = now.snapshot;
	const struct side before =
		query->baseline.kind ? ask_baseline(profile, baseline, now.aggregate, snapshot) : (struct side){ 0 };

	if (query_wants_rows(query))
		rows_add(now, before);
	snapshot_destroy(before.snapshot);
	completeness_add_notices(snapshot, store->config.sees_kernel);
	findings_add(store, now.aggregate, snapshot);
	audit_snapshot(store, now.aggregate, snapshot);
	if (query->annotate.is_wanted)
		annotate(store, profile->aggregates, snapshot);
	if (!query->wants_trend)
		aggregate_cache_clear(profile->aggregates);
	if (query->wants_archive)
		snapshot->archive = archive_create(store, (struct span){ snapshot->from_ns, snapshot->to_ns },
		                                   (uint32_t)snapshot->sorting, snapshot->is_whole_run);
	snapshot->is_partial = annotation_cache_submit(dso_cache_annotations(store->dsos));
	return snapshot;
}

struct snapshot *query_run_and_wait(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                                    struct span window, struct workers *workers)
{
	struct snapshot *const snapshot = query_run(profile, baseline, query, window);

	if (!snapshot->is_partial)
		return snapshot;
	snapshot_destroy(snapshot);
	while (workers_wait(workers))
		continue;
	return query_run(profile, baseline, query, window);
}

void query_add_history(const struct store *store, struct snapshot *snapshot, uint64_t until_ns)
{
	const uint32_t event = snapshot->query.event;

	snapshot->step_ns = store->timeline.step_ns;
	vector_for_each(slice, &store->timeline.slices) {
		const bool is_measured = slice->events & EVENT_BIT(event);

		if (slice->to_ns <= until_ns)
			vector_push(&snapshot->history,
			            (struct history_point){
					    slice->from_ns, slice->to_ns,
					    is_measured ? slice_stats_of(&slice->stats, event).total : 0, is_measured,
					    slice_stats_lost_share(&slice->stats) >= NOTICEABLE_LOSS });
	}
}
