#include "src/report/layout/describe.h"

#include "src/base/text.h"
#include "src/profile/warnings/incomplete_stacks.h"
#include "src/report/layout/time_of_day.h"
#include "src/report/layout/units.h"

char *describe_stack_ends(const struct snapshot *snapshot)
{
	const double *const percents = snapshot->stack_percents;
	char text[256] = "";
	double all = 0;

	for (size_t end = 0; end < STACK_END_COUNT; end++) {
		all += percents[end];
		if (end == STACK_COMPLETE || percents[end] >= 0.05)
			text_append(text, sizeof(text), "%s%.1f%% %s", end ? ", " : "", percents[end],
			            stack_end_infos[end].text);
	}
	return estrdup(all > 0 ? text : "none in this window");
}

char *describe_total_cost(const struct snapshot *snapshot)
{
	return easprintf("%s of %s%s", units_cost_before_and_after(snapshot, &snapshot->baseline.cost).text,
	                 snapshot->events.items[snapshot->sort_index].event.name,
	                 snapshot->baseline.compares_totals && snapshot_has_time(snapshot) ? " for the whole run" : "");
}

char *describe_no_rows(const struct snapshot *snapshot)
{
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sort_index];
	const enum sample_attr_kind detail = query_sample_attr(&snapshot->query);

	if (sorting->event.counts_only)
		return estrdup("No event is sampled, so there are no rows.");
	if (detail && sorting->event.sample_attr != detail)
		return easprintf("No event has %s.", detail == SAMPLE_ATTR_DATA ? "data addresses" : "branches");
	if (snapshot->query.keys & KEYS_CAUSE && !event_is_timed(&sorting->event))
		return easprintf("The event %s was not measured.",
		                 keys_event(snapshot->query.keys) == COMPUTED_SYSCALLS ? "syscalls" : "off-cpu");
	if (sorting->total.count && (*snapshot->query.filter || query_has_sample_filter(&snapshot->query)))
		return estrdup("Nothing passes the filters.");
	if (sorting->total.count)
		return estrdup("No samples here in this window.");
	if (snapshot->losses.lost || snapshot->losses.dropped)
		return easprintf("No samples of %s in this window, in which samples were lost.", sorting->event.name);
	return easprintf(sorting->open_ns || snapshot->from_ns == snapshot->to_ns
	                         ? "No samples of %s in this window."
	                         : "%s was not measured in this window.",
	                 sorting->event.name);
}

char *describe_baseline(const struct snapshot *snapshot)
{
	const struct baseline_summary *const baseline = &snapshot->baseline;

	if (baseline->name && !snapshot_has_time(snapshot))
		return estrdup(baseline->name);
	if (baseline->name)
		return easprintf("%s (%s)", baseline->name,
		                 units_seconds(seconds_of(baseline->to_ns - baseline->from_ns)).text);
	if (snapshot->is_of_folder)
		return estrdup(calendar_short_range(snapshot->began_ns + baseline->from_ns,
		                                    snapshot->began_ns + baseline->to_ns)
		                       .text);
	return easprintf("%s to %s", units_elapsed(baseline->from_ns).text, units_elapsed(baseline->to_ns).text);
}
