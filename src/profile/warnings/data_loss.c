#include "src/profile/warnings/data_loss.h"

#include <inttypes.h>

static void warn_losses(const struct slice_stats *stats, bool copies_stacks, notice_vector *notices)
{
	const struct losses *const losses = &stats->losses;

	if (losses->lost)
		notices_add(
			notices, NOTICE_LOST,
			"Lower the rate (-F) or enlarge the rings (-m): counts are too low. The kernel lost %" PRIu64
			" samples.%s",
			losses->lost, copies_stacks ? " Copying less helps too (--call-graph dwarf,8K)." : "");
	if (losses->dropped)
		notices_add(notices, NOTICE_DROPPED,
		            "Lower the rate (-F): counts are too low, as ptop could not keep up and dropped %" PRIu64
		            " samples.",
		            losses->dropped);
	if (stats->has_gap)
		notices_add(notices, NOTICE_TASKS_LOST,
		            "Enlarge the rings (-m): records of tasks and mappings were lost. Code of that time is "
		            "[unknown], and short-lived children may be missing.");
	if (stats->has_hotplug_gap)
		notices_add(notices, NOTICE_CPUS_CHANGED,
		            "A CPU came online. Its first moments were not sampled, and user code of that time is "
		            "[unknown].");
	if (losses->throttled)
		notices_add(notices, NOTICE_THROTTLED,
		            "Lower the rate (-F) or lengthen the period (-c): counts are too low. The kernel throttled "
		            "sampling %" PRIu64 " times.",
		            losses->throttled);
	if (stats->folded)
		notices_add(notices, NOTICE_TRUNCATED,
		            "Raise --memory: to stay within it, rare samples lost frames or their line, or were merged "
		            "into [folded] rows. Each event's total is exact%s.",
		            stats->lacks_callers ? "; some functions' Totals may be too low" : "");
}

static void warn_split(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const uint32_t needed = query_needed_keys(&snapshot->query);

	if (aggregate->stats.was_split && needed & KEYS_TASK && needed & (KEYS_CODE | KEYS_SAMPLE_ATTR))
		notices_add(&snapshot->notices, NOTICE_TRUNCATED,
		            "Raise --memory: to stay within it, rare samples are kept by code and by task, but not by "
		            "both: here they are [folded].%s",
		            snapshot->query.is_interactive && snapshot->query.zoom.keys & KEYS_TASK &&
		                            snapshot->query.follows_latest
		                    ? " Those of this zoom are kept whole from now on."
		                    : "");
}

static void warn_summary(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const uint32_t keys = snapshot->query.keys | snapshot->query.zoom.keys;

	if (aggregate->stats.is_summary)
		notices_add(&snapshot->notices, NOTICE_SUMMARY,
		            "A shorter or newer stretch has more detail: here %s. Each event's total is exact%s.",
		            keys & KEYS_CPU && keys & ~(KEYS_CPU | BIT(KEY_HOST))
		                    ? "it is not kept what ran on which CPU"
		                    : "rare stacks, lines and functions are [folded], and tasks of one name are merged",
		            aggregate->stats.lacks_callers ? "; some functions' Totals may be too low" : "");
}

void warn_data_loss(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	bool copies_stacks = false;

	vector_for_each(event, store->config.events)
		copies_stacks |= event->stacks.mode == STACKS_COPIED;
	warn_losses(&aggregate->stats, copies_stacks, &snapshot->notices);
	warn_split(aggregate, snapshot);
	warn_summary(aggregate, snapshot);
}
