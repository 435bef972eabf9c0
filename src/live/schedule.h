/*
 * The schedule of a live run decides when slices close, which window a query refers to, and which intervals must be
 * retained. It uses no thread or descriptor. All times are run times, which count from the start of the run.
 */
#pragma once

#include "src/profile/query/query.h"
#include "src/profile/store/timeline.h"

struct schedule {
	uint64_t step_ns, interval_ns;
	bool is_interactive;
	bool keeps_history; /* in batch mode, each snapshot keeps its slices, for an archive */
	uint64_t cut_ns;    /* a slice closes as soon as possible after this time, off the grid; NEVER for none */
	uint64_t floor_ns;  /* the latest window starts no earlier than this */
	uint64_t shown_ns;  /* the end of the latest window */
	bool restarting, stopping; /* the reason for `cut_ns`; neither for an early frame or an edit */
	bool stopped;              /* sampling has stopped, so `shown_ns` does not advance */
	uint64_t activity_ns;      /* when tasks or mappings last changed, or a worker last finished */
};

/* The interval is rounded to a whole number of slices. */
void schedule_init(struct schedule *schedule, uint64_t interval_ns, uint64_t window_ns, bool is_interactive,
                   bool keeps_history);

/* Call this when tasks or mappings have changed, or a worker has finished. Rounds are then frequent for a while. */
static inline void schedule_note_activity(struct schedule *schedule, uint64_t now)
{
	schedule->activity_ns = now;
}

/* Starts the latest window afresh from `now`, and undoes schedule_stop. */
void schedule_restart(struct schedule *schedule, uint64_t now);
void schedule_stop(struct schedule *schedule, uint64_t now);

/* Makes a slice close now, unless sampling has stopped. */
void schedule_cut(struct schedule *schedule, uint64_t now);

/* Returns the time of the next round, in which the readers are flushed. */
uint64_t schedule_next_round(const struct schedule *schedule, uint64_t now);

/* Returns the time up to which slices can close, if all records up to `complete_ns` have arrived. */
uint64_t schedule_closable(const struct schedule *schedule, uint64_t complete_ns);

/* Call this after slices have closed. Returns whether the latest window has moved. */
bool schedule_closed(struct schedule *schedule, uint64_t closed_ns);

/* Sets the window that the query refers to now. Returns false if some of its slices are still open. */
bool schedule_window(const struct schedule *schedule, const struct query *query, uint64_t closed_ns,
                     struct span *window);

/* Fills in the intervals whose slices must be kept, and returns their number. */
size_t schedule_retentions(const struct schedule *schedule, const struct query *query,
                           struct retention retentions[MAX_RETENTIONS]);
