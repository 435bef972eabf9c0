#include "src/profile/query_run.h"

#include <math.h>

#include "events/open/clock_periods.h"
#include "src/profile/annotate.h"
#include "src/profile/archive/save.h"
#include "src/profile/calls/neighbours.h"
#include "src/profile/calls/paths.h"
#include "src/profile/calls/tree.h"
#include "src/profile/keys/key_context.h"
#include "src/profile/rows/diff.h"
#include "src/profile/rows/metric_values.h"
#include "src/profile/rows/rows.h"
#include "src/profile/warnings/counter_checks.h"
#include "src/profile/warnings/data_loss.h"
#include "src/profile/warnings/idle_target.h"
#include "src/profile/warnings/incomplete_stacks.h"
#include "src/profile/warnings/incomplete_trace.h"
#include "src/profile/warnings/missing_symbols.h"
#include "src/profile/warnings/runtimes.h"

/* Returns what the event counts beyond the target, or NULL. A count-only event has no samples to filter by task. */
static const char *scope_of(const struct store *store, const struct event *event)
{
	if (event_is_uncore(event))
		return "whole machine";
	return event->counts_only && !event->follows_threads && store->config.counters.clocks_count_idle &&
	                       store->config.filter->kind != FILTER_NONE
	               ? "all tasks"
	               : NULL;
}

/*
 * Estimates the count that lost samples stand for. Their events are unknown, so each event takes the same fraction. In
 * the worst case they all belong to one row, which gives the bias.
 */
static void add_bias(const struct slice_stats *stats, struct event_summary *summary)
{
	const struct event_stats own = slice_stats_of(stats, summary->event.id);
	const double share = MIN(slice_stats_lost_share(stats), 0.99), total = (double)summary->total.count;

	if (event_is_exact(&summary->event))
		return;
	/* If there is an [unsampled] row, it includes the lost samples already. */
	summary->lost = own.unsampled ? 0 : total * share / (1 - share);
	summary->bias =
		(own.unsampled ? total * share : summary->lost) + (double)own.bias * reading_factor(&own.reading);
}

static void summarize_events(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const event_vector *const events = store->config.events;

	for (size_t index = 0; index < events->count; index++) {
		const struct event *const event = &events->items[index];
		const struct reading reading = slice_stats_of(&aggregate->stats, event->id).reading;
		const struct tally total = aggregate->event_sets.items->totals[index];
		const uint64_t open_ns = aggregate->open_ns[event->id],
			       length_ns = aggregate->event_sets.items->length_ns;
		struct event_summary summary = {
			.event = *event,
			.total = event->counts_only ? (struct tally){ 0 } : total,
			.counted = event->counts_only ? total.count : 0,
			.open_ns = open_ns,
			.coverage = reading_coverage(&reading) *
			            (open_ns < length_ns ? (double)open_ns / (double)length_ns : 1),
			.counter_coverage = reading_coverage(&reading),
			.is_multiplexed = reading.enabled_ns,
			.scope = scope_of(store, event),
		};

		add_bias(&aggregate->stats, &summary);
		vector_push(&snapshot->events, summary);
		if (snapshot->clock_index < 0 && event_is_clock(event))
			snapshot->clock_index = (int32_t)index;
	}
	snapshot->sort_index = aggregate->event_indexes[snapshot->query.sort_event];
}

static void add_calls(struct aggregate *aggregate, struct snapshot *snapshot)
{
	const struct query *const query = &snapshot->query;
	const bool needs_paths = query->calls.shape == CALLS_PATHS || query->calls.shape == CALLS_AROUND;
	const uint64_t shown = needs_paths ? paths_collect(aggregate, snapshot) : tree_build(aggregate, snapshot);

	snapshot->calls.whole = aggregate->zoom_weight.sum;
	if (!query_wants_rows(query))
		snapshot->shown_percent = percent_of(shown, aggregate->zoom_weight.sum);
	if (query->calls.shape == CALLS_AROUND)
		neighbours_find(&snapshot->calls, &query->calls);
}

/* Returns snapshot.skid_percent, assuming a wake-up for each context switch. A negligible value becomes 0. */
static double skid_percent_of(const struct snapshot *snapshot)
{
	const double least_percent = 0.25;
	const struct event_summary *const sort_event = &snapshot->events.items[snapshot->sort_index];
	double percent = 0;

	vector_for_each(summary, &snapshot->events)
		if (event_is_clock(&sort_event->event) && event_counts_switches(&summary->event) &&
		    sort_event->total.count)
			percent = 100 * WAKEUP_SKID_NS * summary_rate(summary, summary->total.count) /
			          summary_rate(sort_event, sort_event->total.count);
	return percent >= least_percent ? percent : 0;
}

/* Aggregates the window, and makes a snapshot that still lacks the rows, the warnings and the annotation. */
static struct query_result summarize_window(struct profile *profile, const struct query *query, struct span window)
{
	const struct store *const store = &profile->store;
	struct snapshot *const snapshot = snapshot_create();

	if (window.from_ns < window.to_ns)
		window.to_ns = timeline_round_up(&store->timeline, window.to_ns);

	struct aggregate *const aggregate = aggregate_cache_get(profile->aggregates, query, window);
	snapshot->query = *query;
	snapshot->from_ns = aggregate->from_ns;
	snapshot->to_ns = aggregate->to_ns;
	aggregate->context.until_ns = aggregate->to_ns;
	snapshot->has_command_lines = store->task_labels.processes.has_texts;
	snapshot->has_lifetimes = store->task_labels.processes.has_starts;
	snapshot->losses = aggregate->stats.losses;
	snapshot->trace = aggregate->stats.trace;
	cpu_load_add(&snapshot->load, &aggregate->stats.load);
	summarize_events(store, aggregate, snapshot);

	const struct event_summary *const sort_event = &snapshot->events.items[snapshot->sort_index];
	snapshot->is_whole_run =
		store->whole_run_ns && !snapshot->from_ns && sort_event->open_ns >= store->whole_run_ns;
	snapshot->zoom_count = aggregate->zoom_weight.sum;
	snapshot->zoom_percent = percent_of(aggregate->zoom_weight.sum, sort_event->total.count);
	snapshot->effective_samples = event_is_exact(&sort_event->event) ? (double)INFINITY
	                              : aggregate->zoom_weight.squares > 0
	                                      ? (double)aggregate->zoom_weight.sum *
	                                                (double)aggregate->zoom_weight.sum /
	                                                aggregate->zoom_weight.squares
	                                      : 0;
	snapshot->bias_percent =
		aggregate->zoom_weight.sum ? 100 * sort_event->bias / (double)aggregate->zoom_weight.sum : 0;
	snapshot->skid_percent = skid_percent_of(snapshot);
	snapshot->has_stacks = aggregate->has_stacks;
	snapshot->has_timing = aggregate->timed_events;
	snapshot->mem_branch = aggregate->mem_branch;
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		snapshot->stack_percents[end] = percent_of(aggregate->stack_ends[end], aggregate->zoom_weight.sum);
	snapshot->java_stack_percent = percent_of(aggregate->java_stack_ends, aggregate->zoom_weight.sum);
	metric_values_summarize(store, aggregate, snapshot);

	if (query->calls.shape)
		add_calls(aggregate, snapshot);
	return (struct query_result){ aggregate, snapshot };
}

/*
 * Returns the snapshot's query for the baseline. Ids differ between builds, so the zoom and the focus of the call graph
 * are translated to ids by name.
 */
static struct query query_by_name(const struct store *store, const struct aggregate *aggregate,
                                  const struct snapshot *snapshot)
{
	struct query query = snapshot->query;
	struct key_context by_name = query_key_context(&query, store, true);

	query.is_by_name = true;
	if (aggregate->zoom_cell.dso)
		query.zoom.id = keys_row_id(&by_name, query.zoom.keys, &aggregate->zoom_cell);
	vector_for_each(node, &snapshot->calls.nodes)
		query.calls.focus = node->id == snapshot->query.calls.focus ? node->baseline_id : query.calls.focus;
	if (query.calls.shape == CALLS_AROUND && snapshot->calls.nodes.count > 1)
		query.calls.function = calls_callee(&snapshot->calls, &snapshot->calls.nodes.items[1])->baseline_id;
	key_context_deinit(&by_name);
	return query;
}

/*
 * Runs the query on the baseline, and compares the totals and the calls. The result is zeroed if the baseline lacks the
 * sort event.
 */
static struct query_result query_baseline(struct profile *profile, struct loaded_profile *loaded,
                                          const struct aggregate *aggregate, struct snapshot *snapshot)
{
	struct profile *const other = loaded ? &loaded->profile : profile;
	const struct event *const ours = &snapshot->events.items[snapshot->sort_index].event;
	const struct event *const theirs = diff_find_event(other->store.config.events, ours);
	struct query query = query_by_name(&profile->store, aggregate, snapshot);

	if (loaded)
		loaded_profile_adopt_metrics(loaded, &profile->store.config);
	query.sort_event = theirs ? theirs->id : events_first_sampled(other->store.config.events)->id;
	query.is_interactive = false;
	query.calls.shape = query_wants_rows(&query) ? CALLS_NONE : query.calls.shape;

	const struct query_result baseline =
		summarize_window(other, &query,
	                         loaded ? (struct span){ 0, other->store.timeline.closed_ns }
	                                : (struct span){ query.baseline.from_ns, query.baseline.to_ns });
	if (!theirs || !baseline.snapshot->events.items[baseline.snapshot->sort_index].open_ns) {
		notices_add(&snapshot->notices, NOTICE_BASELINE, "Nothing is compared: the baseline has no %s.",
		            ours->name);
		snapshot_destroy(baseline.snapshot);
		return (struct query_result){ 0 };
	}
	snapshot->baseline = (struct baseline_summary){
		.is_compared = true,
		.name = loaded && query.baseline.kind == BASELINE_FILE ? snapshot_copy_text(snapshot, loaded->name)
		                                                       : NULL,
		.from_ns = baseline.snapshot->from_ns,
		.to_ns = baseline.snapshot->to_ns,
		.compares_totals = (snapshot->is_whole_run && baseline.snapshot->is_whole_run) ||
		                   snapshot->events.items[snapshot->sort_index].event.is_amount,
	};
	diff_totals(snapshot, baseline.snapshot);
	diff_calls(snapshot, baseline.snapshot);
	return baseline;
}

struct snapshot *query_run(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                           struct span window)
{
	const struct store *const store = &profile->store;
	struct query resolved = *query;

	resolved.sort_event = query_sort_event(query, store->config.events)->id;

	const struct query_result now = summarize_window(profile, &resolved, window);
	struct snapshot *const snapshot = now.snapshot;
	const struct query_result before = query->baseline.kind
	                                           ? query_baseline(profile, baseline, now.aggregate, snapshot)
	                                           : (struct query_result){ 0 };

	if (query_wants_rows(query))
		rows_add(now, before);
	snapshot_destroy(before.snapshot);
	warn_incomplete_stacks(snapshot, store->config.sees_kernel, query->is_of_wakers);
	warn_data_loss(store, now.aggregate, snapshot);
	warn_incomplete_trace(now.aggregate, snapshot);
	warn_missing_symbols(store, now.aggregate, snapshot);
	warn_runtimes(store, now.aggregate, snapshot);
	warn_idle_target(store, now.aggregate, snapshot);
	warn_counter_checks(store, now.aggregate, snapshot);
	if (query->annotate.is_wanted)
		annotate_function(store, profile->aggregates, snapshot);
	if (!query->is_interactive)
		aggregate_cache_clear(profile->aggregates);
	if (query->wants_archive)
		snapshot->archive = archive_create(store, (struct span){ snapshot->from_ns, snapshot->to_ns },
		                                   (uint32_t)snapshot->sort_index, snapshot->is_whole_run);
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
	const uint32_t event = snapshot->query.sort_event;

	snapshot->step_ns = store->timeline.step_ns;
	vector_for_each(slice, &store->timeline.slices) {
		const bool is_measured = slice->events & EVENT_BIT(event);

		if (slice->to_ns <= until_ns)
			vector_push(&snapshot->history,
			            (struct history_point){
					    slice->from_ns,
					    slice->to_ns,
					    is_measured
						    ? (uint64_t)((double)slice_stats_of(&slice->stats, event).total *
			                                         ((double)(slice->to_ns - slice->from_ns) /
			                                          (double)slice_open_ns(slice, event)))
						    : 0,
					    is_measured,
					    is_measured && slice_stats_lost_share(&slice->stats) >= NOTICEABLE_LOSS,
					    { slice->from_ns, slice->to_ns } });
	}
}
