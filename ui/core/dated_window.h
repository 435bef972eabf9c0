/* Chooses the time window by the calendar: in a folder, and wherever the user names a time. Spans are in run time. */
#pragma once

#include "ui/core/state.h"

/* All of these need a snapshot with a history. */

/* Returns the time that a window can be in. */
struct span dated_window_limits(const struct snapshot *snapshot);

/* Returns the window that was asked for. That of the snapshot may be wider, or not have come yet. */
struct span dated_window_get(const struct ui_state *state);

/* Moves the window into the limits if need be. */
void dated_window_set(struct ui_state *state, struct span window);

/* Centres a window of this length on a span, with its edges on those of the intervals. */
void dated_window_centre(struct ui_state *state, struct span around, uint64_t length_ns);

/* Moves the window back (-1) or forward (1) by its length. Past the end it follows the recorder. */
void dated_window_move(struct ui_state *state, int32_t step);

/* Narrows (-1) or widens (1) the window to the next round length. */
void dated_window_resize(struct ui_state *state, int32_t step);

/* Shows the busiest interval of the window or, if the window is one interval, of the timeline. */
void dated_window_show_peak(struct ui_state *state);

/* Parses "TIME" or "TIME to TIME". A window from one time on is as long as the present one, unless that is all. */
MUST_CHECK bool dated_window_parse(const struct ui_state *state, const char *text, struct span *window,
                                   struct error *error);
