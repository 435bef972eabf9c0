/*
 * The profile over time: a row of slices, each holding the samples of its stretch as cells. Slices start on a grid,
 * can be cut short, and merge as they age. Times here count from the start of the run.
 */
#pragma once

#include "src/profile/store/slice.h"

struct timeline {
	uint64_t step_ns;
	uint64_t fineness; /* history has so many slices of each length, and twice as many of the shortest */
	uint64_t open_events, steady_events; /* now, and ever since the last slice closed */
	VECTOR(struct slice) slices;
	size_t usual_cells; /* of the last that closed; the next is not added up before it has twice as many */
	uint64_t closed_ns; /* the slices up to here are complete, but for late samples */
};

/* A stretch that queries may still ask for. */
struct retention {
	uint64_t from_ns, to_ns;
	uint64_t grain_ns; /* slices within it may merge up to this length */
};

/* The grain of history, which nothing has asked for yet: a slice may be twice as long when it is twice as old. */
#define GRAIN_BY_AGE (UINT64_MAX - 1)

enum {
	MAX_RETENTIONS = 8,
	MOST_FINENESS = 64,
	LEAST_FINENESS = 16
};

void timeline_init(struct timeline *timeline, uint64_t step_ns, uint64_t events);
void timeline_deinit(struct timeline *timeline);

/* These are the open events from now on. What an earlier event left under the id of a new one is forgotten. */
void timeline_set_events(struct timeline *timeline, uint64_t events);

/* Has history keep half as many slices from the next timeline_tidy on. False if it has the fewest already. */
bool timeline_halve_fineness(struct timeline *timeline);

/* Appends an empty slice that is closed, for a profile that is being read from a file. */
struct slice *timeline_restore_slice(struct timeline *timeline, struct span span, uint64_t events);

/* Has the slices that close next count as not measured, with no event open. */
void timeline_skip(struct timeline *timeline);
/* The slice of that time, or the next one if that has been discarded. Valid until the timeline next changes. */
struct slice *timeline_slice(struct timeline *timeline, uint64_t time_ns);

/* Spreads them over the slices of the span by their length. The part of a discarded slice goes to the next. */
void timeline_add_losses(struct timeline *timeline, struct span span, struct losses losses);
/* Returns whether the slice is closed; the cell has then been scaled. */
bool timeline_add(struct timeline *timeline, struct slice *slice, struct cell *cell);

/*
 * Closes all up to `until_ns`, cutting a slice there if need be. The readings and the load cover the time since the
 * last call.
 */
void timeline_close(struct timeline *timeline, uint64_t until_ns, const struct readings *readings,
                    const cpu_load_vector *load);

/* Discards the closed slices that nothing keeps, and merges those that may be. */
void timeline_tidy(struct timeline *timeline, const struct retention *retentions, size_t count);

/* Changes to a step that is a multiple of the last, and merges the slices that it makes one. */
void timeline_coarsen(struct timeline *timeline, uint64_t step_ns);

/* Whether a keep other than history has any of it. */
bool slice_is_asked_for(const struct slice *slice, const struct retention *retentions, size_t count);

/* The end of the closed slice that this time lies within; the time itself if it lies within none. */
uint64_t timeline_round_up(const struct timeline *timeline, uint64_t time_ns);

/* With the room that queries need for the cells of closed slices, which is about as much again. */
size_t timeline_bytes(const struct timeline *timeline);

/*
 * After ptop has been stopped for long, gives the time that it has missed slices as coarse as their age allows. Each
 * blocked thread would otherwise get a cell for every second of it.
 */
void timeline_catch_up(struct timeline *timeline, uint64_t now);
