/*
 * A slice has the samples of one interval of time, as cells: sums by task, code, stack, event and CPU. Slices and
 * cells are plain records. The timeline owns them, and src/profile/reclaim/ rewrites them to save memory.
 */
#pragma once

#include "events/open/multiplex.h"
#include "events/reader/histogram.h"
#include "src/base/clock.h"
#include "src/profile/store/stacks.h"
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
	uint32_t attr; /* its number among the sample attributes */
	uint16_t cpu;
	uint8_t event;
	uint8_t role : 5; /* enum cell_role */
	bool is_wait : 1;
	bool counts_for_dso : 1; /* a caller's cell does so for its DSO too */
	bool is_coarse : 1;      /* the offset says which function, and no more */
};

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
	return cell->key.is_wait ? cell->weight.sum / MILLISECOND + 1 : cell->weight.samples;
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

void slice_stats_add(struct slice_stats *sum, const struct slice_stats *more);
void slice_stats_deinit(struct slice_stats *stats);

/* The part of all samples that the kernel has lost or ptop has dropped, from 0 to 1. */
double slice_stats_lost_share(const struct slice_stats *stats);
/* What it has of an event: to add to, and to read. */
struct event_stats *slice_stats_at(struct slice_stats *stats, uint32_t event);
struct event_stats slice_stats_of(const struct slice_stats *stats, uint32_t event);

/* A window has the slices that end within it. */
static inline bool slice_is_in(const struct slice *slice, struct span window)
{
	return slice->to_ns > window.from_ns && slice->to_ns <= window.to_ns;
}

/* Adds up the cells that have the same key. */
void slice_compact(struct slice *slice);

void slice_deinit(struct slice *slice);
