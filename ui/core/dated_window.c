#include "ui/core/dated_window.h"

#include "src/base/moment.h"
#include "src/base/text.h"
#include "src/report/layout/time_of_day.h"

static const uint64_t round_lengths_ns[] = { SECOND,   10 * SECOND, MINUTE,  5 * MINUTE, 15 * MINUTE, HOUR,
	                                     6 * HOUR, DAY,         3 * DAY, 7 * DAY,    28 * DAY };

static uint64_t length_of(struct span span)
{
	return span.to_ns - span.from_ns;
}

struct span dated_window_limits(const struct snapshot *snapshot)
{
	return snapshot->is_of_folder ? snapshot->recorded
	                              : (struct span){ snapshot->history.items->from_ns,
		                                       snapshot->history.items[snapshot->history.count - 1].to_ns };
}

struct span dated_window_get(const struct ui_state *state)
{
	const struct span limits = dated_window_limits(state->snapshot);
	const struct query *const query = &state->query;
	const uint64_t to_ns = query->follows_latest ? limits.to_ns : MIN(query->to_ns, limits.to_ns);
	const uint64_t from_ns = query->follows_latest ? minus_or_zero(to_ns, query->window_ns) : query->from_ns;

	return (struct span){ MIN(MAX(from_ns, limits.from_ns), to_ns), to_ns };
}

void dated_window_set(struct ui_state *state, struct span window)
{
	const struct span limits = dated_window_limits(state->snapshot);
	struct query *const query = state_requery(state);
	const uint64_t length_ns = MIN(MAX(length_of(window), 1), length_of(limits));

	query->follows_latest = false;
	query->window_ns = length_ns;
	query->from_ns = CLAMP(window.from_ns, limits.from_ns, limits.to_ns - length_ns);
	query->to_ns = query->from_ns + length_ns;
}

void dated_window_centre(struct ui_state *state, struct span around, uint64_t length_ns)
{
	const struct snapshot *const snapshot = state->snapshot;
	const uint64_t grid_ns = snapshot->is_of_folder ? snapshot->began_ns : 0, step_ns = snapshot->step_ns;
	const uint64_t from_ns = minus_or_zero(around.from_ns + length_of(around) / 2, length_ns / 2);
	const uint64_t rounded_ns = minus_or_zero((grid_ns + from_ns + step_ns / 2) / step_ns * step_ns, grid_ns);

	dated_window_set(state, (struct span){ rounded_ns, rounded_ns + length_ns });
}

/* Where old slices are longer than the window, it moves by a slice. */
void dated_window_move(struct ui_state *state, int32_t step)
{
	const struct span window = dated_window_get(state), limits = dated_window_limits(state->snapshot);
	const struct span shown =
		state_is_current(state) ? (struct span){ state->snapshot->from_ns, state->snapshot->to_ns } : window;
	const uint64_t length_ns = length_of(window);

	if (length_ns >= length_of(limits)) {
		state_set_message(state, "The window has all of it. - narrows it, T goes to a time, p to the peak.");
	} else if (step > 0 && MAX(window.to_ns, shown.to_ns) >= limits.to_ns) {
		state_requery(state)->follows_latest = true;
	} else if (step > 0) {
		const uint64_t from_ns = window.to_ns + length_ns <= shown.to_ns ? shown.to_ns : window.to_ns;

		dated_window_set(state, (struct span){ from_ns, from_ns + length_ns });
	} else {
		const uint64_t to_ns = shown.from_ns + length_ns <= window.from_ns ? shown.from_ns : window.from_ns;
		const uint64_t from_ns = minus_or_zero(to_ns, length_ns);

		dated_window_set(state, (struct span){ from_ns, from_ns + length_ns });
	}
}

/* Returns NEVER above the longest. A length that is nearly the present one is passed over. */
static uint64_t next_length(uint64_t length_ns, uint64_t least_ns, int32_t step)
{
	uint64_t chosen_ns = step < 0 ? least_ns : NEVER;

	for (size_t i = 0; i < ARRAY_SIZE(round_lengths_ns); i++) {
		const uint64_t round_ns = roundup(round_lengths_ns[i], least_ns);

		if (step < 0 && round_ns <= length_ns / 4 * 3)
			chosen_ns = round_ns;
		if (step > 0 && round_ns >= length_ns / 3 * 4)
			chosen_ns = MIN(chosen_ns, round_ns);
	}
	return chosen_ns;
}

void dated_window_resize(struct ui_state *state, int32_t step)
{
	const struct span window = dated_window_get(state);
	const uint64_t shown_ns =
		step > 0 && state_is_current(state) ? state->snapshot->to_ns - state->snapshot->from_ns : 0;
	const uint64_t length_ns = next_length(MAX(length_of(window), shown_ns), state->snapshot->step_ns, step);
	const bool is_all = length_ns >= length_of(dated_window_limits(state->snapshot));

	if (!is_all && !state->query.follows_latest) {
		dated_window_centre(state, window, length_ns);
		return;
	}
	state_requery(state)->follows_latest = true;
	state->query.window_ns = is_all ? NEVER : length_ns;
}

static const struct history_point *find_peak(const struct snapshot *snapshot, struct span window)
{
	const struct history_point *peak = NULL;
	double highest = 0;

	vector_for_each(point, &snapshot->history) {
		const uint64_t length_ns = point->to_ns - point->from_ns;
		const uint64_t middle_ns = point->busiest.from_ns + length_of(point->busiest) / 2;
		const double rate = (double)point->count / (double)length_ns;

		/* A slice that was cut short has too few samples for a rate. */
		if (rate > highest && length_of(point->busiest) >= snapshot->step_ns / 2 &&
		    middle_ns >= window.from_ns && middle_ns < window.to_ns) {
			peak = point;
			highest = rate;
		}
	}
	return peak;
}

void dated_window_show_peak(struct ui_state *state)
{
	const struct span window = dated_window_get(state);
	const struct history_point *const peak = find_peak(
		state->snapshot, length_of(window) > state->snapshot->step_ns ? window : (struct span){ 0, NEVER });

	if (peak)
		dated_window_set(state, peak->busiest);
	else
		state_set_message(state, "This window has no peak. + widens it.");
}

static uint64_t length_after_time(const struct ui_state *state)
{
	const uint64_t length_ns = length_of(dated_window_get(state)), step_ns = state->snapshot->step_ns;
	const uint64_t all_ns = length_of(dated_window_limits(state->snapshot));

	return length_ns < all_ns ? length_ns : next_length(MIN(all_ns / 8, 10 * MINUTE), step_ns, -1);
}

/* Times of day and ages count back from the end of what is recorded, so that they serve in an old profile too. */
bool dated_window_parse(const struct ui_state *state, const char *text, struct span *window, struct error *error)
{
	const uint64_t began_ns = state->snapshot->began_ns;
	const struct span in_run = dated_window_limits(state->snapshot);
	const struct span limits = { began_ns + in_run.from_ns, began_ns + in_run.to_ns };
	const char *const separator = strcasestr(text, " to ");
	AUTO_FREE char *first = estrndup(text, separator ? (size_t)(separator - text) : strlen(text));
	const bool is_age = *text_trim(first) == '-';
	struct span asked;

	if (!moment_parse(first, limits.to_ns, 0, &asked.from_ns, error))
		return false;
	asked.to_ns = asked.from_ns + length_after_time(state);
	if (separator &&
	    !moment_parse(separator + strlen(" to "), limits.to_ns, is_age ? 0 : asked.from_ns, &asked.to_ns, error))
		return false;
	if (asked.to_ns <= asked.from_ns)
		return FAIL(error, ERROR_USAGE, "The second time must be later than the first");
	if (asked.to_ns <= limits.from_ns || asked.from_ns > limits.to_ns)
		return FAIL(error, ERROR_USAGE, "Nothing is recorded from %s",
		            calendar_range(asked.from_ns, asked.to_ns).text);
	if (!separator && asked.to_ns > limits.to_ns && asked.from_ns + state->snapshot->step_ns > limits.to_ns)
		asked.from_ns = minus_or_zero(limits.to_ns, length_of(asked));
	*window = (struct span){ MAX(asked.from_ns, limits.from_ns) - began_ns,
		                 MIN(asked.to_ns, limits.to_ns) - began_ns };
	return window->from_ns < window->to_ns || FAIL(error, ERROR_USAGE, "That is where the recording ends");
}
