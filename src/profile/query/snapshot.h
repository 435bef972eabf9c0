/*
 * A snapshot is the answer to a query: all that the screen or a report shows. It has no pointers into the profile and
 * does not change once it is complete, so it can be handed to another thread.
 */
#pragma once

#include <obstack.h>

#include "src/profile/archive/archive.h"
#include "src/profile/archive/history.h"
#include "src/profile/query/calls.h"
#include "src/profile/query/query.h"
#include "src/profile/store/mem_branch_stats.h"

/* The sum of some samples of one event. */
struct tally {
	uint64_t samples;
	uint64_t count; /* the sum of their periods, scaled for multiplexing */
	double squares; /* the sum of the squares of the periods, for the sampling error */
};

/* How the value of a metric compares with its thresholds. It decides the colour. */
enum verdict {
	VERDICT_FINE,
	VERDICT_POOR,
	VERDICT_BAD
};

/* The value of a metric. */
struct estimate {
	double value; /* NAN if too few samples support it */
	double error; /* half the width of the 95% confidence interval */
	enum verdict verdict;
};

/* The thread or DSO that has most of a row's samples. If none has more than half, it is any that has some. */
struct dominant {
	uint64_t id;
	const char *name;
	int32_t tid; /* NO_ID for a DSO */
};

/* What a task did in one part of the window. */
enum task_state {
	TASK_ABSENT,
	TASK_RUNS,
	TASK_IS_QUEUED,
	TASK_IS_BLOCKED,
	TASK_STATE_COUNT
};

enum {
	STATE_POINTS = 20
};

struct row {
	struct row_id id;
	union label labels[FIELD_COUNT];
	const struct tally *tallies;    /* one for each event */
	const struct estimate *metrics; /* one for each metric */
	double percent, error;
	const struct mem_branch_stats *mem_branch; /* the sort event's memory and branch statistics, or NULL */
	struct timing timing, timing_before;       /* if the snapshot has timing; the second is the baseline's */
	double inclusive;                          /* the percent including all callees */

	/*
	 * NULL without a baseline. Otherwise the deltas below FIRST_EVENT_DELTA, then one for each of the snapshot's
	 * events, then one for each of its metrics.
	 */
	const struct delta *deltas;
	float trend[TREND_POINTS];    /* the sort event's rate in the latest steps, oldest first */
	uint8_t states[STATE_POINTS]; /* enum task_state, over the window, if the snapshot has states */
	struct dominant thread, dso;
	struct function_id function; /* the dominant function */
	const char *path;            /* of the DSO's file, or NULL */
	const char *source;          /* the file of an interpreted function, where rows are not by line; or NULL */
	const char *aliases;         /* the function's other names, one on each line; or NULL */
	enum code_kind code_kind;
	bool unnamed;
	bool lacks_waker;  /* its waits are not ended by a function of the target */
	bool lacks_code;   /* the row is a function that cannot be annotated */
	bool is_idle;      /* the row has a reason, and its threads are not held up */
	bool has_dominant; /* if false, `thread`, `dso` and `function` come from an arbitrary sample */
};

/* The totals of one event over the window. */
struct event_summary {
	struct event event;
	struct tally total;
	uint64_t counted;        /* the reading of a count-only event, scaled for multiplexing */
	double lost;             /* the estimated count of the lost samples */
	double bias;             /* how far lost samples and unfinished periods may put a row's count off */
	uint64_t open_ns;        /* the time for which the event was open; rates are over this time */
	double coverage;         /* the fraction of the window in which the event was counting */
	double counter_coverage; /* the fraction of `open_ns` in which it had a hardware counter */
	bool is_multiplexed;     /* the event, or its group, needs a hardware counter */
	const char *scope;       /* what the event counts if that is more than the target, else NULL */
};

struct metric_summary {
	uint32_t id;
	const char *name, *title, *formula;
	const char *help; /* NULL for a user-defined metric */
	uint64_t events;
	bool is_asked;
	bool is_topdown;               /* it is in one of the snapshot's `topdown` */
	bool is_minor;                 /* of those, the slots, or a category of one type of core; it gets no column */
	bool is_category;              /* of top-down analysis, even if it is shown without the others */
	bool is_for_rows;              /* the metric has values for the rows of this query */
	bool is_for_code;              /* the metric is meaningful for a line or an instruction */
	struct estimate whole;         /* over all samples, regardless of the zoom and the filters */
	const char *unreliable_reason; /* why the metric is unreliable, or NULL */
};

/* The metrics of top-down analysis for all cores, or for one type of a hybrid CPU's. */
struct topdown_summary {
	const char *core;                    /* the name of that type, or NULL */
	int32_t metrics[TOPDOWN_CATEGORIES]; /* indexes of the snapshot's metrics; -1 for what is not measured */
	bool is_counted;                     /* the whole target's figures come from Intel's slots group */
};

/* The measurements of an annotated function, or of one of its lines or instructions. */
struct annotation_values {
	struct tally *tallies;          /* one for each event; NULL if there are no samples */
	const struct estimate *metrics; /* one for each metric */
	double percent;                 /* the share of the function, in the sort event */
	uint64_t inclusive;             /* the sort event's count including callees; 0 without stacks */
};

/* An annotated function. If the listing has no instructions or no lines, the snapshot's notices say why. */
struct annotation {
	struct function_id id;
	const char *symbol, *dso;
	struct listing listing;
	struct annotation_values whole, *instruction_values, *line_values;
};

/* One time slice of the run, for the timeline on the screen. */
struct history_point {
	uint64_t from_ns, to_ns;
	uint64_t count;      /* the sort event's total, regardless of the zoom */
	bool is_measured;    /* the sort event was open, and sampling was on */
	bool has_losses;     /* so many samples were lost that the count is unreliable */
	struct span busiest; /* the slice itself; in a folder, the interval that the count's rate is of */
};

struct baseline_summary {
	bool is_compared;
	const char *name; /* of the baseline's file; NULL for a window of this run */
	uint64_t from_ns, to_ns;
	/*
	 * If true, as when both profiles are whole runs, a cost is a count of the sort event. Otherwise it is a count
	 * per second.
	 */
	bool compares_totals;
	struct delta cost; /* of the zoom */
};

enum run_state {
	RUN_SAMPLING,
	RUN_STOPPED,
	RUN_ENDED
};

struct snapshot {
	struct query query; /* as asked, but with the sort event and the order that were used */
	uint64_t from_ns, to_ns;
	const char *target;
	uint64_t began_ns;                    /* the start of the run in wall-clock time; 0 if unknown */
	bool began_is_guess;                  /* `began_ns` is only taken from the age of a file */
	uint64_t step_ns;                     /* the length of the shortest slices */
	VECTOR(struct history_point) history; /* for the screen; it ends where the live window ends */
	/* The history of a folder covers only some time around the window. These say what else there is. */
	bool is_of_folder, has_hosts;
	struct span recorded;
	mark_vector marks;
	enum run_state state;
	/* Workers are still reading lines or code that the query needs. Run the query again when they are idle. */
	bool is_partial;
	bool has_runtimes; /* new samples in an interpreter go to the functions that it runs */
	bool is_whole_run; /* the window covers a command from its start to its end */
	const char *file;  /* the file that the profile was read from; NULL for a live one */
	struct baseline_summary baseline;
	struct archive *archive; /* NULL unless the query wants an archive */
	uint64_t zoom_count;     /* the sort event's count in the zoom */
	/*
	 * The effective sample size of the zoom. It is below the number of samples if their periods are uneven, and
	 * infinite if the sort event is exact.
	 */
	double effective_samples;
	double bias_percent; /* how far missing samples may put a share off, in points */
	double skid_percent; /* the percent of clock samples that may have skidded in a wake-up */
	VECTOR(struct event_summary) events;
	VECTOR(struct metric_summary) metrics;
	VECTOR(struct topdown_summary) topdown; /* empty without the analysis; the first is for all cores */
	uint32_t topdown_level;
	size_t sort_index;   /* the index of the sort event in `events` */
	int32_t clock_index; /* the index of the event that gives CPU%, or -1 */
	id_vector cpus;      /* the CPUs that are sampled and online */
	struct losses losses;
	struct trace_stats trace;
	cpu_load_vector load;
	notice_vector notices;

	struct mem_branch_stats mem_branch; /* summed over all rows */

	bool has_command_lines, has_lifetimes; /* of any process of the profile */
	bool has_timing, has_states;
	bool has_stacks;                        /* the sort event is sampled with stacks */
	double stack_percents[STACK_END_COUNT]; /* the share of the zoom for each enum stack_end */
	double java_stack_percent;              /* the share that ends with STACK_NO_RULES in Java code */
	struct calls calls;

	struct annotation *annotation;     /* NULL unless it is requested and the function exists */
	VECTOR(struct row) rows;           /* only the rows of the viewport */
	size_t first_row;                  /* the index of the first of `rows` in the whole table */
	size_t listed_rows, matching_rows; /* the size of the whole table, after and before the row limit */
	double zoom_percent;               /* the zoom's share of all samples */
	double shown_percent;              /* the matching rows' share of the zoom */
	double top_percent;                /* the largest share of a matching row */
	bool filter_is_text;               /* the filter is not a valid regular expression */
	struct obstack storage;
};

struct snapshot *snapshot_create(void);
void snapshot_destroy(struct snapshot *snapshot);

/* These return memory, or a copy, that lives as long as the snapshot. */
void *snapshot_allocate(struct snapshot *snapshot, size_t size);
void *snapshot_copy(struct snapshot *snapshot, const void *bytes, size_t size);
const char *snapshot_copy_text(struct snapshot *snapshot, const char *text);

/* Copies the target, the CPUs and the notices about the run into the archive. Call once the snapshot has them. */
void snapshot_finish_archive(struct snapshot *snapshot, const char *host, uint64_t interval_ns);

/* Returns the row at this index of the whole table, or NULL if it is outside the viewport. */
static inline const struct row *snapshot_row(const struct snapshot *snapshot, size_t index)
{
	return index - snapshot->first_row < snapshot->rows.count ? &snapshot->rows.items[index - snapshot->first_row]
	                                                          : NULL;
}

/* Returns the number of deltas in a row that has a baseline. */
static inline size_t snapshot_delta_count(const struct snapshot *snapshot)
{
	return FIRST_EVENT_DELTA + snapshot->events.count + snapshot->metrics.count;
}

static inline double snapshot_seconds(const struct snapshot *snapshot)
{
	return seconds_of(snapshot->to_ns - snapshot->from_ns);
}

/* An auxiliary event has no column and no total of its own, unless the rows are sorted by it. */
static inline bool snapshot_shows_event(const struct snapshot *snapshot, size_t index)
{
	return snapshot->events.items[index].event.role != ROLE_AUXILIARY || index == snapshot->sort_index;
}

static inline bool snapshot_rows_have_topdown(const struct snapshot *snapshot)
{
	return snapshot->topdown.count &&
	       snapshot->metrics.items[snapshot->topdown.items->metrics[TOPDOWN_SLOTS]].is_for_rows;
}

/* Returns the index of a computed event, or -1. */
static inline int32_t snapshot_find_computed(const struct snapshot *snapshot, enum computed_event computed)
{
	vector_for_each(summary, &snapshot->events)
		if (event_computed(&summary->event) == computed)
			return (int32_t)(summary - snapshot->events.items);
	return -1;
}

static inline bool snapshot_has_computed(const struct snapshot *snapshot, enum computed_event computed)
{
	return snapshot_find_computed(snapshot, computed) >= 0;
}

/* Returns the time that these tallies, one for each event, have spent blocked or waiting for a CPU. */
static inline uint64_t snapshot_waited_ns(const struct snapshot *snapshot, const struct tally *tallies)
{
	uint64_t waited_ns = 0;

	for (size_t i = 0; i < snapshot->events.count; i++)
		waited_ns += event_is_wait(&snapshot->events.items[i].event) ? tallies[i].count : 0;
	return waited_ns;
}

static inline const struct event *snapshot_sort_event(const struct snapshot *snapshot)
{
	return &snapshot->events.items[snapshot->sort_index].event;
}

static inline bool snapshot_has_sample_attr(const struct snapshot *snapshot, enum sample_attr_kind kind)
{
	vector_for_each(summary, &snapshot->events)
		if (summary->event.sample_attr == kind)
			return true;
	return false;
}

/* Returns half the width of a share's 95% confidence interval, in percentage points. */
double share_error(const struct snapshot *snapshot, double percent);

/*
 * Returns the count that is 100% for an event in the annotation. For the sort event it includes the function's callees,
 * so that Self and Total are on one scale.
 */
static inline uint64_t annotation_whole(const struct snapshot *snapshot, size_t event)
{
	const struct annotation_values *const whole = &snapshot->annotation->whole;

	return MAX(whole->tallies[event].count, event == snapshot->sort_index ? whole->inclusive : 0);
}

/* Whether the window has a real duration. A file that has only amounts, such as bytes, gets a made-up one. */
static inline bool snapshot_has_time(const struct snapshot *snapshot)
{
	vector_for_each(summary, &snapshot->events)
		if (!summary->event.is_amount)
			return true;
	return !snapshot->events.count;
}

static inline bool snapshot_has_time_of_day(const struct snapshot *snapshot)
{
	return snapshot->began_ns && !snapshot->began_is_guess;
}

/* Whether the rows have inclusive shares, which takes stacks and rows of code. */
static inline bool snapshot_has_inclusive(const struct snapshot *snapshot)
{
	return snapshot->has_stacks && query_wants_inclusive(&snapshot->query);
}

/* The inclusive share of a row that is not of code is its own. */
static inline bool snapshot_knows_inclusive(const struct snapshot *snapshot)
{
	return snapshot_has_inclusive(snapshot) || (snapshot->has_stacks && !(snapshot->query.keys & KEYS_CODE));
}

/* Converts a count to an amount per second. If the event has no time base (is_amount), returns the amount itself. */
static inline double summary_rate(const struct event_summary *summary, uint64_t count)
{
	if (summary->event.is_amount)
		return event_amount(&summary->event, count);
	return summary->open_ns ? event_amount(&summary->event, count) / seconds_of(summary->open_ns) : 0;
}

/* Returns the event's total, from its samples or, for a count-only event, from its counter. */
static inline uint64_t summary_count(const struct event_summary *summary)
{
	return summary->event.counts_only ? summary->counted : summary->total.count;
}

/* Returns the row's percent of the elapsed time. The snapshot must have the event wall. */
static inline double row_wall_percent(const struct snapshot *snapshot, const struct row *row)
{
	const int32_t index = snapshot_find_computed(snapshot, COMPUTED_WALL);

	return 100 * summary_rate(&snapshot->events.items[index], row->tallies[index].count) / (double)SECOND;
}

/* Whether the event's coverage is low enough to be shown. */
static inline bool summary_is_partial(const struct event_summary *summary)
{
	return summary->coverage < 0.995;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}
