#include "src/profile/warnings/counter_checks.h"

#include <math.h>

#include "src/base/text.h"
#include "src/profile/ingest/unsampled.h"

enum {
	MIN_PERIODS = 50, /* a smaller shortfall is normal, as each counter has an unfinished period */
	UNSAMPLED_PERCENT = 15,
	UNSAMPLED_ROW_PERCENT = 5,
	UNRELIABLE_PERCENT = 10,
	UNRELIABLE_LOSS_PERCENT = 2,
	UNRELIABLE_THROTTLE_PERCENT = 5,
	REASON_SIZE = 512
};

/* Multiplexing gives every event a counter in less than this time. */
#define MULTIPLEX_ROTATION_NS (100 * MILLISECOND)

/*
 * Returns by how many percent of the counter's reading the samples fall short of it, or a negative number if they
 * exceed it. Returns 0 if the two cannot be compared.
 */
static double shortfall_of(const struct store *store, const struct event *event, const struct event_stats *stats)
{
	const double missing = (double)stats->reading.count - (double)stats->sampled;
	const uint64_t typical_period = event->rate.period      ? event->rate.period
	                                : event_is_clock(event) ? SECOND / event->rate.frequency
	                                                        : stats->sampled / MAX(stats->samples, 1);

	/*
	 * Whatever is sampled, a clock counts idle time and all privilege levels, and a software event counts both
	 * guest and host.
	 */
	if (event->counts_only || event_computed(event) || stats->is_filtered || !stats->reading.count ||
	    (event_is_clock(event) && (store->config.counters.clocks_count_idle || event->modifiers.levels)) ||
	    (event_is_software(event) && event->modifiers.levels & (LEVEL_GUEST | LEVEL_HOST)) ||
	    fabs(missing) < MIN_PERIODS * (double)MAX(typical_period, 1))
		return 0;
	return 100 * missing / (double)stats->reading.count;
}

/* What goes before and after the notice's own sentence. Both are "" if the statistics establish no cause. */
struct shortfall_cause {
	const char *remedy, *reason;
};

static struct shortfall_cause explain_shortfall(const struct store *store, const struct event *event,
                                                const struct slice_stats *stats, double missing)
{
	const struct event_stats own = slice_stats_of(stats, event->id);
	const bool is_biased = (double)own.bias >= missing / 2;

	if (slice_stats_lost_share(stats) * (double)own.reading.count >= missing / 2)
		return (struct shortfall_cause){ "Lower the rate (-F): ", " Samples were lost." };
	if (stats->losses.throttles[event->id])
		return (struct shortfall_cause){ "Lower the rate (-F): ", " The kernel throttled it." };
	if (event_is_clock(event) && !store->config.sees_kernel)
		return (struct shortfall_cause){
			"Run ptop as root: ",
			is_biased ? " That is time in the kernel, or in threads that ran too briefly for a sample."
				  : " That is time in the kernel."
		};
	return (struct shortfall_cause){
		"", is_biased ? " Counters that follow threads miss those that run too briefly for a sample." : ""
	};
}

static bool has_counted_nothing(const struct event *event, const struct event_stats *stats)
{
	return stats->reading.running_ns >= MULTIPLEX_ROTATION_NS && !stats->reading.count && !event_is_software(event);
}

static void check_event(const struct store *store, const struct event *event, const struct slice_stats *stats,
                        notice_vector *notices)
{
	const struct event_stats own = slice_stats_of(stats, event->id);
	const double missing = own.unsampled ? (double)own.unsampled : (double)own.reading.count - (double)own.sampled;
	const double percent = own.unsampled ? percent_of(own.unsampled, own.unsampled + own.sampled)
	                                     : shortfall_of(store, event, &own);

	if (own.reading.enabled_ns >= MULTIPLEX_ROTATION_NS && !own.reading.running_ns)
		notices_add(notices, NOTICE_NOT_COUNTED,
		            "End other profilers: %s never got a hardware counter. Or make its group smaller, or free "
		            "the watchdog's: sudo sysctl kernel.nmi_watchdog=0",
		            event->name);
	if (has_counted_nothing(event, &own) && !(event->role == ROLE_AUXILIARY && event->counts_only))
		notices_add(notices, NOTICE_NOT_COUNTED,
		            "%s had a counter for %.1f s and counted nothing. Either that never happened, or this CPU "
		            "or its "
		            "hypervisor does not count it.",
		            event->name, seconds_of(own.reading.running_ns));
	if (percent < (own.unsampled ? UNSAMPLED_ROW_PERCENT : UNSAMPLED_PERCENT))
		return;

	const struct shortfall_cause cause = explain_shortfall(store, event, stats, missing);
	notices_add(notices, NOTICE_UNSAMPLED, "%s%.0f%% of %s was counted but is in no sample%s.%s", cause.remedy,
	            percent, event->name, own.unsampled ? ": the row " UNSAMPLED_NAME : "", cause.reason);
}

/*
 * Whether throttling makes the event unreliable. A throttled counter stops until the next tick, so its reading cannot
 * show the loss. In frequency mode a few ticks among many samples do no harm; with a fixed period, one may have hidden
 * a whole burst. Newer kernels stop a whole group, and report only its leader.
 */
static bool was_throttled(const struct event *event, uint64_t samples, const struct snapshot *snapshot)
{
	struct timespec tick = { 0 };
	uint64_t throttles = 0;

	vector_for_each(other, &snapshot->events)
		if (other->event.id == event->id || (event->group && other->event.group == event->group))
			throttles += snapshot->losses.throttles[other->event.id];
	if (!throttles || event->rate.period)
		return throttles;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (double)throttles * seconds_of(timespec_ns(tick)) * (double)event->rate.frequency >=
	       (double)samples * UNRELIABLE_THROTTLE_PERCENT / 100;
}

/* Writes why a metric is unreliable, or "" if it is reliable. */
static void explain_unreliable(const struct store *store, const struct aggregate *aggregate,
                               const struct snapshot *snapshot, const struct metric_summary *metric,
                               char reason[REASON_SIZE])
{
	const struct event *first = NULL;

	reason[0] = '\0';
	vector_for_each(summary, &snapshot->events) {
		const struct event *const event = &summary->event;

		if (*reason || !(metric->events & EVENT_BIT(event->id)) || event->counts_only)
			continue;

		const struct event_stats stats = slice_stats_of(&aggregate->stats, event->id);
		const double shortfall = shortfall_of(store, event, &stats);

		first = first ? first : event;
		if (was_throttled(event, stats.samples, snapshot))
			text_append(reason, REASON_SIZE, "the kernel throttled %s. Lower its rate", event->name);
		else if (100 * slice_stats_lost_share(&aggregate->stats) >= UNRELIABLE_LOSS_PERCENT)
			text_append(reason, REASON_SIZE, "%.0f%% of the samples were lost. Lower the rate (-F)",
			            100 * slice_stats_lost_share(&aggregate->stats));
		else if (fabs(shortfall) >= UNRELIABLE_PERCENT)
			text_append(reason, REASON_SIZE, "the samples of %s stand for %.0f%% of what its counter saw",
			            event->name, 100 - shortfall);
		else if (metric->is_category && has_counted_nothing(event, &stats))
			text_append(reason, REASON_SIZE, "%s has counted nothing. A hypervisor may filter it",
			            event->name);
		else if (!metric->is_category && event_partial_cores(event) != event_partial_cores(first))
			text_append(reason, REASON_SIZE, "%s and %s are not counted on the same cores", first->name,
			            event->name);
	}
}

/* Metrics with the same reason share a notice. */
static void check_metrics(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	char reason[REASON_SIZE];

	vector_for_each(metric, &snapshot->metrics) {
		explain_unreliable(store, aggregate, snapshot, metric, reason);
		metric->unreliable_reason = *reason ? snapshot_copy_text(snapshot, reason) : NULL;
	}
	vector_for_each(metric, &snapshot->metrics) {
		const struct metric_summary *first = NULL;
		char names[REASON_SIZE] = "";
		size_t count = 0;
		bool has_topdown = false;

		vector_for_each(other, &snapshot->metrics) {
			if (!metric->unreliable_reason || !other->unreliable_reason ||
			    strcmp(other->unreliable_reason, metric->unreliable_reason) != 0 ||
			    !(other->is_for_rows || other->is_asked) || (other->is_topdown && has_topdown))
				continue;
			first = first ? first : other;
			has_topdown |= other->is_topdown;
			text_append(names, sizeof(names), "%s%s", count++ ? ", " : "",
			            other->is_topdown ? "top-down analysis" : other->name);
		}
		if (first == metric)
			notices_add_remedy_first(&snapshot->notices, NOTICE_UNRELIABLE, "%s %s unreliable: %s.", names,
			                         count > 1 ? "are" : "is", metric->unreliable_reason);
	}
}

void warn_counter_checks(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	vector_for_each(summary, &snapshot->events)
		check_event(store, &summary->event, &aggregate->stats, &snapshot->notices);
	check_metrics(store, aggregate, snapshot);
}
