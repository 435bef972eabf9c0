/*
 * A slice holds the samples of one time interval as cells, which are sums by task, code, stack, event and CPU. Slices
 * and cells are plain records. The timeline owns them, src/profile/ingest/ adds to their statistics, and
 * src/profile/reclaim/ rewrites them to save memory.
 */
#pragma once

#include "events/open/multiplex.h"
#include "events/reader/histogram.h"
#include "events/trace/trace.h"
#include "src/base/clock.h"
#include "src/profile/store/stacks.h"
#include "src/profile/store/timing.h"
#include "src/profile/tasks/cpu_load.h"
#include "src/profile/tasks/task_labels.h"

enum cell_role {
	CELL_WHOLE,
	/* Splitting makes two cells of one, each with the full weight (src/profile/reclaim/split.h). */
	CELL_OF_CODE,
	CELL_OF_TASK,
	CELL_OF_CALLER, /* counts only towards its function's Total (src/profile/reclaim/fold_stacks.h) */
	/* The waits or system calls that ended in the slice, and whose durations are of one duration_bucket. */
	CELL_OF_TIMING,
	CELL_OF_WAKER, /* the time of waits again, with the code and the stack of the thread that ended them */
	CELL_OF_CPU,   /* the samples of cells with `is_cpu_apart` again, with their CPU and no task or code */
	CELL_ROLE_COUNT
};

/* Keys are hashed and compared as bytes, so this struct must have no padding. */
struct cell_key {
	struct dso *dso;
	struct task_label *task;
	struct stack *stack; /* NULL if the samples have no stack */
	uint64_t offset;
	uint32_t attr; /* a number from sample_attrs_intern */
	uint16_t cpu;
	uint8_t event;
	uint8_t role : 4;      /* enum cell_role */
	bool is_cpu_apart : 1; /* a CELL_OF_CPU says where the samples were taken (src/profile/reclaim/summarize.h) */
	bool is_wait : 1;
	bool counts_for_dso : 1; /* a CELL_OF_CALLER also counts towards its DSO's Total */
	bool is_coarse : 1;      /* `offset` identifies only the function, not the instruction */
};

struct cell {
	struct cell_key key;
	union {
		struct weight weight;       /* scaled for multiplexing once the slice is closed */
		struct durations durations; /* in a CELL_OF_TIMING */
	};
};

/* Returns 0 for a cell of another role. Cells are added up only if their keys and these are the same. */
static inline uint32_t cell_bucket(const struct cell *cell)
{
	return cell->key.role == CELL_OF_TIMING ? duration_bucket(cell->durations.longest_ns) : 0;
}

/* Returns whether the cell counts towards its event's total. Each sample is in exactly one such cell. */
static inline bool cell_is_in_total(const struct cell *cell)
{
	return cell->key.role <= CELL_OF_CODE;
}

/* Returns how many samples the cell is worth. A wait counts as one sample for each millisecond, as a clock would. */
static inline uint64_t cell_samples(const struct cell *cell)
{
	return cell->key.is_wait ? cell->weight.sum / MILLISECOND + 1 : cell->weight.samples;
}

/* The statistics of one event in a slice, apart from its cells. */
struct event_stats {
	struct reading reading;
	uint64_t samples, sampled; /* the number of samples and their unscaled periods, including filtered ones */
	uint64_t total;            /* the sum of the event's cells, once the slice is closed */
	bool is_filtered;          /* `reading` covers all tasks, but BPF let through only the target's samples */
	uint64_t unsampled;        /* the unscaled count of the row [unsampled] (src/profile/ingest/unsampled.h) */
	uint64_t bias;             /* how far the count of any other row may be off, unscaled */
	/*
	 * For how long the event was open, in a slice that was merged from several files. 0 stands for the whole slice.
	 * It is less if the files had gaps, and more if the clock was set back.
	 */
	uint64_t open_ns;
	/* A hash of those of the merged slices that had the event. It is 0 if they all had the same events. */
	uint32_t sources;
};

/* The statistics of a slice, or of several slices added up, apart from the cells. */
struct slice_stats {
	VECTOR(struct event_stats) events; /* indexed by event id; ids past the end have no data */
	struct losses losses;
	struct trace_stats trace;
	cpu_load_vector load;
	bool has_gap;         /* task or map records were lost */
	bool has_hotplug_gap; /* such records are missing because a CPU came online */
	bool folded, was_split;
	bool is_summary;    /* it has lost detail to make a file small */
	bool lacks_callers; /* some functions have lost part of their Totals */
};

struct slice {
	uint64_t from_ns, to_ns;
	VECTOR(struct cell) cells; /* a key may occur more than once, until slice_compact */
	size_t distinct;           /* the number of cells after the last slice_compact */
	/*
	 * Once the slice is closed, a mask of the events that were open throughout. Cells of other events are ignored.
	 */
	uint64_t events;
	uint32_t folds; /* how many levels of folding have been applied */
	struct slice_stats stats;
};

void slice_stats_add(struct slice_stats *sum, const struct slice_stats *more);
void slice_stats_deinit(struct slice_stats *stats);

/* From this share on, a timeline shows that samples were lost, in place of a rate. */
#define NOTICEABLE_LOSS 0.2

/* Returns the fraction of all samples that the kernel lost or ptop dropped, from 0 to 1. */
double slice_stats_lost_share(const struct slice_stats *stats);

/* slice_stats_at returns an event's statistics for writing, and adds them if need be. slice_stats_of only reads. */
struct event_stats *slice_stats_at(struct slice_stats *stats, uint32_t event);
struct event_stats slice_stats_of(const struct slice_stats *stats, uint32_t event);

/* Returns for how long an event was open in a slice of this length, which has this mask of events. */
static inline uint64_t slice_stats_open_ns(const struct slice_stats *stats, uint64_t events, uint32_t event,
                                           uint64_t length_ns)
{
	if (!(events & EVENT_BIT(event)))
		return 0;
	return event < stats->events.count && stats->events.items[event].open_ns ? stats->events.items[event].open_ns
	                                                                         : length_ns;
}

static inline uint64_t slice_open_ns(const struct slice *slice, uint32_t event)
{
	return slice_stats_open_ns(&slice->stats, slice->events, event, slice->to_ns - slice->from_ns);
}

/* Returns whether these events have all measured the same in the slice, so that their counts can be compared. */
bool slice_compares(const struct slice *slice, uint64_t events);

/* A slice belongs to a window if it ends within the window. */
static inline bool slice_is_in(const struct slice *slice, struct span window)
{
	return slice->to_ns > window.from_ns && slice->to_ns <= window.to_ns;
}

/* Adds up the cells that have the same key. */
void slice_compact(struct slice *slice);

void slice_deinit(struct slice *slice);
