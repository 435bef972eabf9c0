/*
 * The collector's sense of time, apart from any thread or descriptor: when slices close, which stretch a query means,
 * and which stretches must be kept. Times count from the start of the run.
 */
#pragma once

#include "src/profile/query/query.h"

struct schedule {
	uint64_t step_ns, interval_ns;
	bool is_interactive;
	bool keeps_history;        /* in batch mode: within each snapshot */
	uint64_t cut_ns;           /* a slice is to close as soon after this as it can, off the grid; NEVER for none */
	uint64_t floor_ns;         /* the live window starts no earlier */
	uint64_t shown_ns;         /* and ends here */
	bool restarting, stopping; /* what the cut is for, if not for an early frame */
	bool stopped;              /* `shown_ns` stays */
	uint64_t activity_ns;      /* when tasks or mappings last changed, or a worker last finished */
};

/* The interval is rounded to a whole number of slices. */
void schedule_init(struct schedule *schedule, uint64_t interval_ns, uint64_t window_ns, bool is_interactive,
                   bool keeps_history);

/* Call when tasks or mappings have changed, or a worker has finished. Rounds then come often for a while. */
static inline void schedule_note_activity(struct schedule *schedule, uint64_t now)
{
	schedule->activity_ns = now;
}

/* Starts the live window anew, also after a stop. */
void schedule_restart(struct schedule *schedule, uint64_t now);
void schedule_stop(struct schedule *schedule, uint64_t now);

/* Has a slice close now, unless sampling has stopped. */
void schedule_cut(struct schedule *schedule, uint64_t now);

/* When the readers are next to be flushed. */
uint64_t schedule_next_round(const struct schedule *schedule, uint64_t now);

/* How far slices can close, given that all is known up to `complete_ns`. */
uint64_t schedule_closable(const struct schedule *schedule, uint64_t complete_ns);

/* Call once they have. Returns whether the live window has moved. */
bool schedule_closed(struct schedule *schedule, uint64_t closed_ns);

/* The stretch that a query means now. False if not all of it has closed yet. */
bool schedule_window(const struct schedule *schedule, const struct query *query, uint64_t closed_ns,
                     struct span *window);

/* Returns how many it filled in. */
size_t schedule_retentions(const struct schedule *schedule, const struct query *query,
                           struct retention retentions[MAX_RETENTIONS]);
