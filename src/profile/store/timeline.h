/*
 * The profile over time: a row of slices, each holding the samples of its stretch as cells. Slices start on a grid,
 * can be cut short, and merge as they age. Times here count from the start of the run.
 */
#pragma once

#include "events/open/multiplex.h"
#include "events/reader/histogram.h"
#include "src/base/clock.h"
#include "src/profile/store/sample_attrs.h"
#include "src/profile/store/stacks.h"
#include "src/profile/store/wait_kinds.h"
#include "src/profile/tasks/cpu_load.h"
#include "src/profile/tasks/task_labels.h"

enum cell_role {
	CELL_WHOLE,
	/* A split cell is two, each with all its weight (src/profile/reclaim/split.h). */
	CELL_OF_CODE,
	CELL_OF_TASK,
	CELL_OF_CALLER /* it counts only towards the Total of its function (src/profile/reclaim/fold_stacks.h) */
};

/* No padding: it is hashed as bytes. */
struct cell_key {
	struct dso *dso;
	struct task_label *task;
	struct stack *stack; /* NULL if none was taken */
	uint64_t offset;
	uint32_t detail;
	uint16_t cpu;
	uint8_t event;
	uint8_t wait : 4;        /* enum wait_kind */
	uint8_t role : 2;        /* enum cell_role */
	bool counts_for_dso : 1; /* a caller's cell does so for its DSO too */
	bool is_coarse : 1;      /* the offset says which function, and no more */
};

/* Keeps its DSO, its task label and its stack from being swept. */
static inline void cell_key_mark(struct cell_key *key)
{
	key->dso = dso_canonical(key->dso);
	key->dso->in_use = key->task->in_use = true;
	if (key->stack)
		key->stack->in_use = true;
}

struct cell {
	struct cell_key key;
	struct weight weight; /* scaled for multiplexing once its slice is closed */
};

/* Whether an event's total has it, which every sample is in once. */
static inline bool cell_is_in_total(const struct cell *cell)
{
	return cell->key.role <= CELL_OF_CODE;
}

/* A wait is one sample however long it is, so it is worth as many as a clock would have taken. */
static inline uint64_t cell_samples(const struct cell *cell)
{
	return cell->key.wait ? cell->weight.sum / MILLISECOND + 1 : cell->weight.samples;
}

/* What is known of an event beside its cells. */
struct event_stats {
	struct reading reading;
	uint64_t samples, sampled; /* all its samples and their periods, unscaled, also those that are in no cell */
	uint64_t total;            /* of its cells, once the slice is closed */
	bool is_filtered;          /* its reading is of all tasks, and its samples are of the target */
	uint64_t unsampled,
		bias; /* of src/profile/resolve/unsampled.h, unscaled: its row, and how far any other may be off */
};

/* What is known of a stretch of time beside its cells. */
struct slice_stats {
	VECTOR(struct event_stats) events; /* by id, as far as any has something */
	struct losses losses;
	cpu_load_vector load;
	bool has_gap;  /* task or map records were lost */
	bool cpu_came; /* so they were, as a CPU came online */
	bool folded, was_split;
	bool lacks_callers; /* some functions have lost part of their Totals */
};

struct slice {
	uint64_t from_ns, to_ns;
	VECTOR(struct cell) cells; /* a key may occur more than once */
	size_t distinct;           /* how many cells there were when no key last did */
	uint64_t events;           /* that were open all through it, once it is closed; cells of others do not count */
	uint32_t folds;            /* how many levels of folding it has been through */
	struct slice_stats stats;
};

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

void slice_stats_add(struct slice_stats *sum, const struct slice_stats *more);
void slice_stats_deinit(struct slice_stats *stats);

/* The part of all samples that the kernel has lost or ptop has dropped, from 0 to 1. */
double slice_stats_lost_share(const struct slice_stats *stats);
/* What it has of an event: to add to, and to read. */
struct event_stats *slice_stats_at(struct slice_stats *stats, uint32_t event);
struct event_stats slice_stats_of(const struct slice_stats *stats, uint32_t event);

void timeline_init(struct timeline *timeline, uint64_t step_ns, uint64_t events);
void timeline_deinit(struct timeline *timeline);

/* These are the open events from now on. What an earlier event left under the id of a new one is forgotten. */
void timeline_set_events(struct timeline *timeline, uint64_t events);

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

/* A window has the slices that end within it. */
static inline bool slice_is_in(const struct slice *slice, struct span window)
{
	return slice->to_ns > window.from_ns && slice->to_ns <= window.to_ns;
}

/* Whether a keep other than history has any of it. */
bool slice_is_asked_for(const struct slice *slice, const struct retention *retentions, size_t count);

/* The end of the closed slice that this time lies within; the time itself if it lies within none. */
uint64_t timeline_round_up(const struct timeline *timeline, uint64_t time_ns);

/* Adds up the cells that have the same key. */
void slice_compact(struct slice *slice);

/* Keeps all that its cells refer to from being swept. */
void timeline_mark(struct timeline *timeline, const struct sample_attrs *details);

/* With the room that queries need for the cells of closed slices, which is about as much again. */
size_t timeline_bytes(const struct timeline *timeline);

/*
 * After ptop has been stopped for long, gives the time that it has missed slices as coarse as their age allows. Each
 * blocked thread would otherwise get a cell for every second of it.
 */
void timeline_catch_up(struct timeline *timeline, uint64_t now);
