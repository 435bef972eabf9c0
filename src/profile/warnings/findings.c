#include "src/profile/warnings/findings.h"

#include <inttypes.h>

static void add_losses(const struct slice_stats *stats, bool copies_stacks, notice_vector *notices)
{
	const struct losses *const losses = &stats->losses;

	if (losses->lost)
		notices_add(notices, NOTICE_LOST,
		            "The kernel lost %" PRIu64
		            " samples, so counts are too low. Lower the rate (-F)%s or enlarge the rings (-m).",
		            losses->lost, copies_stacks ? ", copy less (--call-graph dwarf,8K)" : "");
	if (losses->dropped)
		notices_add(notices, NOTICE_DROPPED,
		            "ptop could not keep up and dropped %" PRIu64
		            " samples, so counts are too low. Lower the rate (-F).",
		            losses->dropped);
	if (stats->has_gap)
		notices_add(notices, NOTICE_TASKS_LOST,
		            "Records of tasks and mappings were lost: code of that time is [unknown], and short-lived "
		            "children may be missing. Enlarge the rings (-m).");
	if (stats->cpu_came)
		notices_add(notices, NOTICE_CPUS_CHANGED,
		            "A CPU came online. Its first moments were not sampled, and user code of that time is "
		            "[unknown].");
	if (losses->throttled)
		notices_add(notices, NOTICE_THROTTLED,
		            "The kernel throttled sampling %" PRIu64
		            " times, so counts are too low. Lower the rate (-F) or "
		            "lengthen the period (-c).",
		            losses->throttled);
	if (stats->folded)
		notices_add(notices, NOTICE_TRUNCATED,
		            "To stay within --memory, rare samples lost frames or their line, or were merged into "
		            "[folded] rows. Each event's total is exact%s.",
		            stats->lacks_callers ? "; some functions' Totals may be too low" : "");
}

static void add_split(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const uint32_t needed = query_needed_keys(&snapshot->query);

	if (aggregate->stats.was_split && needed & KEYS_TASK && needed & (KEYS_CODE | KEYS_SAMPLE_ATTR))
		notices_add(&snapshot->notices, NOTICE_TRUNCATED,
		            "To stay within --memory, rare samples are kept by code and by task, but not by both: here "
		            "they are [folded].%s",
		            snapshot->query.wants_trend && snapshot->query.zoom.keys & KEYS_TASK &&
		                            snapshot->query.follows_latest
		                    ? " Those of this zoom are kept whole from now on."
		                    : "");
}

static int compare_unnamed(const void *a, const void *b)
{
	return COMPARE(((const struct unnamed_code *)b)->tally.count, ((const struct unnamed_code *)a)->tally.count);
}

typedef VECTOR(struct unnamed_code) code_vector;

static void find_hot(const struct map *codes, const struct aggregate *aggregate, code_vector *hot)
{
	enum {
		MAX_NOTICES = 5,
		MIN_SAMPLES = 3
	};

	map_for_each(const struct unnamed_code, code, codes) {
		if (code->tally.samples >= MIN_SAMPLES && percent_of(code->tally.count, aggregate->zoomed.sum) >= 1)
			vector_push(hot, *code);
	}
	vector_sort(hot, compare_unnamed);
	hot->count = MIN(hot->count, (size_t)MAX_NOTICES);
}

/* Only what is hot is worth a download. */
static void add_unnamed(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	code_vector hot = { 0 };

	find_hot(&aggregate->unnamed, aggregate, &hot);
	vector_for_each(code, &hot) {
		struct annotation_cache *const annotations = dso_cache_annotations(store->dsos);

		if (dso_error(code->dso) == DSO_ERROR_STRIPPED)
			annotation_cache_download(annotations, code->dso);

		AUTO_FREE char *reason = dso_explain(code->dso),
			       *news = annotation_cache_describe_download(annotations, code->dso);
		if (reason)
			notices_add(&snapshot->notices, NOTICE_NO_SYMBOLS, "%.0f%% has no name: %s%s%s",
			            percent_of(code->tally.count, aggregate->zoomed.sum), reason, news ? " " : "",
			            news ? news : "");
	}
	vector_deinit(&hot);
}

static void add_lineless(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	code_vector hot = { 0 };

	find_hot(&aggregate->lineless, aggregate, &hot);
	vector_for_each(code, &hot) {
		const struct sym_location sym = dso_resolve(code->dso, code->offset);
		struct label_buffer buffer;
		const char *const dso_name = dso_label(code->dso, &sym, &buffer);
		const enum dso_error error =
			annotation_cache_lines_error(dso_cache_annotations(aggregate->store->dsos), code->dso);
		AUTO_FREE char *remedy =
			error ? easprintf("Its file %s", dso_error_explain(error)) : dso_lines_remedy(code->dso, &sym);

		notices_add(&snapshot->notices, NOTICE_NO_LINES, "%.0f%% in %s has no lines. %s",
		            percent_of(code->tally.count, aggregate->zoomed.sum), dso_name, remedy);
	}
	vector_deinit(&hot);
}

/* Whether few samples prove that little ran. */
static bool has_seen_all(const struct store *store, const struct slice_stats *stats)
{
	return !stats->losses.lost && !stats->losses.dropped && !stats->losses.throttled && !stats->has_gap &&
	       !stats->cpu_came && !store->config.counters.misses_tasks;
}

/* A profile of time on the CPU says little of a program that is slow because it waits, be that for a CPU. */
static void add_idleness(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const double idle_percent = 20, least_seconds = 0.5;
	const struct event_summary *const clock = snapshot->clock < 0 ? NULL : &snapshot->events.items[snapshot->clock];

	if (!clock || store->config.sockets || clock->event.modifiers.levels || store->config.cpus ||
	    seconds_of(clock->open_ns) < least_seconds || events_have_wait(store->config.events) ||
	    !has_seen_all(store, &aggregate->stats))
		return;

	const double percent = percent_of(clock->total.count, clock->open_ns);
	if (percent < idle_percent)
		notices_add(&snapshot->notices, NOTICE_IDLE, "The target is mostly idle or waiting (%.0f%% CPU). %s",
		            percent,
		            snapshot->query.wants_trend ? "Press 9 to see its waits (off-CPU)."
		                                        : "--off-cpu shows where it waits.");
}

void findings_add(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	bool copies_stacks = false;

	vector_for_each(event, store->config.events)
		copies_stacks |= event->stacks.mode == STACKS_COPIED;
	add_losses(&aggregate->stats, copies_stacks, &snapshot->notices);
	add_split(aggregate, snapshot);
	if (snapshot->query.keys & KEYS_SYMBOL)
		add_unnamed(store, aggregate, snapshot);
	add_lineless(aggregate, snapshot);
	add_idleness(store, aggregate, snapshot);
}
