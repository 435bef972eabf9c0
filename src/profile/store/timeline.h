/*
 * The timeline is the profile over time: a sequence of slices (slice.h). Slices start on a grid, can be cut short, and
 * merge as they age. All times in this module are run times, which count from the start of the run.
 */
#pragma once

#include "src/profile/store/slice.h"

struct timeline {
	uint64_t step_ns;
	uint64_t resolution; /* history keeps this many slices of each length, and twice as many of the shortest */
	uint64_t open_events, steady_events; /* event masks: open now, and open ever since the last slice closed */
	VECTOR(struct slice) slices;
	size_t last_found;  /* the index that timeline_slice gave last, where its next search starts if it can */
	size_t usual_cells; /* the cell count of the last closed slice; the next is compacted at twice that */
	uint64_t closed_ns; /* slices up to this time are complete, except for late samples */
};

/* A time interval whose slices must be kept, because queries may still ask for it. */
struct retention {
	uint64_t from_ns, to_ns;
	uint64_t max_slice_ns; /* slices within the interval may merge up to this length */
};

/* The `max_slice_ns` of history that no query has asked for. A slice that is twice as old may be twice as long. */
#define GRAIN_BY_AGE (UINT64_MAX - 1)

enum {
	MAX_RETENTIONS = 8,
	MAX_RESOLUTION = 64,
	MIN_RESOLUTION = 16
};

void timeline_init(struct timeline *timeline, uint64_t step_ns, uint64_t events);
void timeline_deinit(struct timeline *timeline);

/* Makes the first slice start at this time. */
static inline void timeline_begin_at(struct timeline *timeline, uint64_t time_ns)
{
	timeline->closed_ns = time_ns;
}

/* Sets the mask of open events. If a new event reuses an id, the data of the id's earlier event is dropped. */
void timeline_set_events(struct timeline *timeline, uint64_t events);

/* Makes timeline_tidy keep half as many slices of history. Returns false if the resolution is at its minimum. */
bool timeline_halve_resolution(struct timeline *timeline);

/* Appends an empty, closed slice. This is for restoring a saved profile. */
struct slice *timeline_restore_slice(struct timeline *timeline, struct span span, uint64_t events);

/* Makes the slices that close next count as unmeasured, as if no event had been open. */
void timeline_skip(struct timeline *timeline);

/*
 * Returns the slice that covers `time_ns`, or the next one if that slice has been discarded. The pointer is valid until
 * the timeline next changes.
 */
struct slice *timeline_slice(struct timeline *timeline, uint64_t time_ns);

/* Divides the losses among the slices of `span` by their length. A discarded slice's share goes to the next slice. */
void timeline_add_losses(struct timeline *timeline, struct span span, struct losses losses);

/* Adds a cell to a slice. If the slice is already closed, scales `cell` for multiplexing and returns true. */
bool timeline_add(struct timeline *timeline, struct slice *slice, struct cell *cell);

/*
 * Closes all slices up to `until_ns`, and cuts a slice there if need be. `readings` and `load` cover the time since the
 * last call.
 */
void timeline_close(struct timeline *timeline, uint64_t until_ns, const struct readings *readings,
                    const cpu_load_vector *load);

/* Discards the closed slices that no retention covers, and merges slices as far as the retentions allow. */
void timeline_tidy(struct timeline *timeline, const struct retention *retentions, size_t count);

/* Changes to a step that is a multiple of the current one, and merges the slices within each new step. */
void timeline_coarsen(struct timeline *timeline, uint64_t step_ns);

/* Returns whether a retention other than GRAIN_BY_AGE history overlaps the slice. */
bool slice_is_asked_for(const struct slice *slice, const struct retention *retentions, size_t count);

/* Returns the end of the closed slice that covers `time_ns`, or `time_ns` itself if there is no such slice. */
uint64_t timeline_round_up(const struct timeline *timeline, uint64_t time_ns);

/* Counts the cells of closed slices twice, because queries need about as much memory again to aggregate them. */
size_t timeline_bytes(const struct timeline *timeline);

/*
 * After ptop has been suspended for long, fills the missed time with slices that are as coarse as their age allows.
 * Otherwise each blocked thread would get a cell for every second of that time.
 */
void timeline_catch_up(struct timeline *timeline, uint64_t now);
