#include "src/live/schedule.h"

#include "src/profile/store/timeline.h"

#define LONGEST_STEP_NS SECOND
#define SHORTEST_COMMON_STEP_NS (100 * MILLISECOND)

/* The first frame does not wait for the interval. Up to two more early frames follow, each four times as late. */
#define FIRST_FRAME_NS (100 * MILLISECOND)
#define LAST_EARLY_FRAME_NS (2 * SECOND)

/*
 * Rounds are more frequent than slices, so that the files of a short-lived process are opened while it runs. After
 * QUIET_NS without activity, there is a round only for each slice, or each second.
 */
#define FIRST_ROUND_NS (20 * MILLISECOND)
#define LONGEST_ROUND_NS (250 * MILLISECOND)
#define QUIET_NS (2 * SECOND)

/* A long window is kept in about this many slices, and so slides in steps of that fraction of its length. */
enum {
	WINDOW_GRAINS = 32
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		const uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

void schedule_init(struct schedule *schedule, uint64_t interval_ns, uint64_t window_ns, bool is_interactive,
                   bool keeps_history)
{
	uint64_t unit_ns = interval_ns;

	if (is_interactive && window_ns != NEVER) {
		const uint64_t common_ns = common_divisor(interval_ns, window_ns);

		unit_ns = common_ns >= SHORTEST_COMMON_STEP_NS ? common_ns : MIN(interval_ns, window_ns);
	}

	const uint64_t step_ns = MAX(unit_ns / (minus_or_zero(unit_ns, 1) / LONGEST_STEP_NS + 1), 1);
	*schedule = (struct schedule){
		.step_ns = step_ns,
		.interval_ns = (interval_ns + step_ns / 2) / step_ns * step_ns,
		.is_interactive = is_interactive,
		.keeps_history = keeps_history,
		.cut_ns = is_interactive ? FIRST_FRAME_NS : NEVER,
	};
}

void schedule_restart(struct schedule *schedule, uint64_t now)
{
	schedule->cut_ns = now;
	schedule->restarting = true;
	schedule->stopping = false;
}

void schedule_stop(struct schedule *schedule, uint64_t now)
{
	if (schedule->stopped && !schedule->restarting)
		return;
	schedule->cut_ns = now;
	schedule->stopping = true;
	schedule->restarting = false;
}

void schedule_cut(struct schedule *schedule, uint64_t now)
{
	if (!schedule->stopped)
		schedule->cut_ns = MIN(schedule->cut_ns, now);
}

uint64_t schedule_next_round(const struct schedule *schedule, uint64_t now)
{
	const uint64_t boundary_ns = (now / schedule->step_ns + 1) * schedule->step_ns;
	const uint64_t pause_ns = schedule->stopped || now >= schedule->activity_ns + QUIET_NS
	                                  ? SECOND
	                                  : CLAMP(now, FIRST_ROUND_NS, LONGEST_ROUND_NS);

	return MIN(MIN(now + pause_ns, boundary_ns), schedule->cut_ns);
}

uint64_t schedule_closable(const struct schedule *schedule, uint64_t complete_ns)
{
	return complete_ns >= schedule->cut_ns ? complete_ns : complete_ns / schedule->step_ns * schedule->step_ns;
}

static bool finish_cut(struct schedule *schedule, uint64_t closed_ns)
{
	const uint64_t next_early_ns = 4 * (closed_ns - schedule->floor_ns);

	schedule->cut_ns = NEVER;
	if (schedule->restarting) {
		schedule->restarting = schedule->stopped = false;
		schedule->floor_ns = schedule->shown_ns = closed_ns;
		schedule->cut_ns = closed_ns + FIRST_FRAME_NS;
		return false;
	}
	if (!schedule->stopped)
		schedule->shown_ns = closed_ns;
	if (!schedule->stopping && next_early_ns < MIN(schedule->interval_ns, LAST_EARLY_FRAME_NS))
		schedule->cut_ns = schedule->floor_ns + next_early_ns;
	schedule->stopped = schedule->stopping;
	schedule->stopping = false;
	return true;
}

bool schedule_closed(struct schedule *schedule, uint64_t closed_ns)
{
	const uint64_t refresh_ns = closed_ns / schedule->interval_ns * schedule->interval_ns;

	if (closed_ns >= schedule->cut_ns)
		return finish_cut(schedule, closed_ns);
	if (schedule->stopped || refresh_ns <= schedule->shown_ns)
		return false;
	schedule->shown_ns = refresh_ns;
	return true;
}

static struct span latest_window(const struct schedule *schedule, uint64_t window_ns)
{
	return (struct span){ MAX(schedule->floor_ns, minus_or_zero(schedule->shown_ns, window_ns)),
		              schedule->shown_ns };
}

static struct span fixed_window(const struct schedule *schedule, const struct query *query)
{
	return (struct span){ query->from_ns,
		              schedule->stopped ? MIN(query->to_ns, schedule->shown_ns) : query->to_ns };
}

bool schedule_window(const struct schedule *schedule, const struct query *query, uint64_t closed_ns,
                     struct span *window)
{
	if (query->follows_latest) {
		*window = latest_window(schedule, query->window_ns);
		return schedule->shown_ns;
	}
	*window = fixed_window(schedule, query);
	return window->to_ns <= closed_ns;
}

static struct retention trend_retention(const struct schedule *schedule, uint64_t to_ns)
{
	return (struct retention){ minus_or_zero(to_ns, TREND_POINTS * schedule->step_ns), to_ns, 0 };
}

size_t schedule_retentions(const struct schedule *schedule, const struct query *query,
                           struct retention retentions[MAX_RETENTIONS])
{
	const struct span latest = latest_window(schedule, query->window_ns), fixed = fixed_window(schedule, query);
	size_t count = 0;

	if (!query->follows_latest)
		retentions[count++] = (struct retention){ fixed.from_ns, fixed.to_ns,
			                                  schedule->keeps_history ? GRAIN_BY_AGE : NEVER };
	if (!schedule->is_interactive) {
		retentions[count++] = (struct retention){ fixed.to_ns, NEVER, 0 };
		return count;
	}
	if (!query->follows_latest)
		retentions[count++] = trend_retention(schedule, fixed.to_ns);
	if (query->baseline.kind == BASELINE_WINDOW)
		retentions[count++] = (struct retention){ query->baseline.from_ns, query->baseline.to_ns, NEVER };
	retentions[count++] = (struct retention){ 0, latest.to_ns, GRAIN_BY_AGE };
	retentions[count++] = (struct retention){ latest.from_ns, latest.to_ns, query->window_ns / WINDOW_GRAINS };
	retentions[count++] = trend_retention(schedule, latest.to_ns);
	if (!schedule->stopped)
		retentions[count++] = (struct retention){ latest.to_ns, NEVER, 0 };
	return count;
}
