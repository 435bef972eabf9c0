#include "src/profile/warnings/idle_target.h"

/* Whether nothing was lost or missed, so that a low sample count proves that the target ran little. */
static bool has_seen_all(const struct store *store, const struct slice_stats *stats)
{
	return !stats->losses.lost && !stats->losses.dropped && !stats->losses.throttled && !stats->has_gap &&
	       !stats->has_hotplug_gap && !store->config.counters.misses_tasks;
}

void warn_idle_target(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const double idle_percent = 20, least_seconds = 0.5;
	const struct event_summary *const clock =
		snapshot->clock_index < 0 ? NULL : &snapshot->events.items[snapshot->clock_index];

	if (!clock || store->config.sockets || clock->event.modifiers.levels || store->config.cpus ||
	    seconds_of(clock->open_ns) < least_seconds || events_have_wait(store->config.events) ||
	    !has_seen_all(store, &aggregate->stats))
		return;

	const double percent = percent_of(clock->total.count, clock->open_ns);
	if (percent < idle_percent)
		notices_add(&snapshot->notices, NOTICE_IDLE, "%s: the target is mostly idle or waiting (%.0f%% CPU).",
		            snapshot->query.is_interactive ? "Press 9 to see its waits"
		                                           : "Add --off-cpu to see its waits",
		            percent);
}
