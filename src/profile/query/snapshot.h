/* The answer to a query. It refers to nothing in the profile and never changes, so any one thread may own it. */
#pragma once

#include <obstack.h>

#include "src/profile/archive/archive.h"
#include "src/profile/query/calls.h"
#include "src/profile/query/query.h"
#include "src/profile/store/mem_branch_stats.h"

struct tally {
	uint64_t samples;
	uint64_t count; /* the sum of their periods, scaled for multiplexing */
	double squares; /* of those */
};

enum verdict {
	VERDICT_FINE,
	VERDICT_POOR,
	VERDICT_BAD
};

/* The value of a metric. */
struct estimate {
	double value; /* NAN if too few samples support it */
	double error; /* half its 95% interval */
	enum verdict verdict;
};

/* The thread or DSO with most of a row's samples or, where none has half, one that has some. */
struct dominant {
	uint64_t id;
	const char *name;
	int32_t tid; /* of a thread */
};

struct row {
	struct row_id id;
	union label labels[FIELD_COUNT];
	const struct tally *tallies;    /* one for each event */
	const struct estimate *metrics; /* one for each metric */
	double percent, error;
	const struct mem_branch_stats *details; /* of the sort event; NULL if it has none */
	double inclusive;                       /* its percent with all that it calls */

	const struct delta
		*deltas;           /* with a baseline: of its two shares and costs, each event's rate and each metric */
	float trend[TREND_POINTS]; /* counts of the latest slices, oldest first */
	struct dominant thread, dso;
	struct function_id function; /* chosen as they are */
	const char *path;            /* of its file, or NULL */
	const char *aliases;         /* of its function, one on each line; or NULL */
	enum code_kind code;
	bool unnamed;
	bool has_dominant; /* if not, its thread, DSO and function are those of any of its samples */
};

struct event_summary {
	struct event event;
	struct tally total;
	uint64_t counted;    /* of an event that only counts: its reading, scaled for multiplexing */
	double lost;         /* what the samples that were lost stand for, if they were like the others */
	double bias;         /* how far a row's count may be off, because of those and of periods left unfinished */
	uint64_t open_ns;    /* how much of the window it was open for; its rates are over that time */
	double coverage;     /* the share of the window for which it was counted */
	bool is_multiplexed; /* it needs a hardware counter, or its group does */
	const char *scope;   /* what it counts if that is more than the target, or NULL */
};

struct metric_summary {
	uint32_t id;
	const char *name, *title, *formula;
	const char *help; /* NULL for the user's own */
	uint64_t events;
	bool is_asked;
	bool is_for_rows;      /* if not, it has a value for the whole alone */
	bool is_for_code;      /* it means something for a line or an instruction */
	struct estimate whole; /* whatever the zoom and the filters are */
	const char *doubt;     /* why it is unreliable, or NULL */
};

/* Of a function, or of one of its lines or instructions. */
struct figures {
	struct tally *tallies;          /* one for each event; NULL if it has no samples at all */
	const struct estimate *metrics; /* one for each metric */
	double percent;                 /* of the function, in the sort event */
	uint64_t inclusive;             /* the count of that event with what is called from there, if it has stacks */
};

/* Why it has no instructions or no lines is in the notices. */
struct annotation {
	struct function_id id;
	const char *symbol, *dso;
	struct listing listing;
	struct figures whole, *of_instructions, *of_lines;
};

/* One slice of the whole run. */
struct history_point {
	uint64_t from_ns, to_ns;
	uint64_t count;   /* of the sort event */
	bool is_measured; /* that event was open, and sampling was on */
	bool has_losses;  /* so many that the count says little */
};

struct baseline_summary {
	bool is_compared;
	const char *name; /* of its file; NULL for a window of this run */
	uint64_t from_ns, to_ns;
	/* A cost is the count of the sort event, if both sides are whole runs; else that count a second.
	 */
	bool is_of_runs;
	struct delta cost; /* of the zoom */
};

enum run_state {
	RUN_SAMPLING,
	RUN_STOPPED,
	RUN_ENDED
};

struct snapshot {
	struct query query; /* with the event and the order that it came to */
	uint64_t from_ns, to_ns;
	const char *target;
	uint64_t began_ns;                    /* the run, on the calendar's clock; 0 if that is not known */
	uint64_t step_ns;                     /* of the shortest slices */
	VECTOR(struct history_point) history; /* for the screen; up to where the live window ends */
	enum run_state state;
	bool is_partial; /* it lacks lines or code that workers have now been asked for, so ask again when they are idle
	                  */
	bool is_whole_run; /* the window has a command from its start to its end */
	const char *file;  /* that the profile is from; NULL if it is live */
	struct baseline_summary baseline;
	struct archive *archive;  /* if it was asked for */
	uint64_t zoom_count;      /* of the sort event */
	double effective_samples; /* in the zoom; fewer than there are if their periods are uneven, infinite if exact */
	double bias_percent;      /* of the zoom: how far a share may be off because of samples that are missing */
	double skid_percent;      /* of a clock's samples: how many may have moved because they fell in a wake-up */
	VECTOR(struct event_summary) events;
	VECTOR(struct metric_summary) metrics;
	size_t sorting; /* the place of the sort event */
	int32_t clock;  /* the place of the one that gives CPU%, or -1 */
	id_vector cpus; /* that are sampled and online */
	struct losses losses;
	cpu_load_vector load;
	notice_vector notices;

	struct mem_branch_stats details; /* of all rows */

	bool has_stacks;                        /* the sort event is sampled with them */
	double stack_percents[STACK_END_COUNT]; /* of the zoom, by how they end */
	double java_stack_percent;              /* of those without rules, the ones that end in Java's code */
	struct calls calls;

	struct annotation *annotation;     /* NULL unless it was asked for and there is such a function */
	VECTOR(struct row) rows;           /* those of the viewport */
	size_t first_row;                  /* the place of the first of them */
	size_t listed_rows, matching_rows; /* in all: after the row limit, and before it */
	double zoom_percent;               /* the zoom's share of the whole */
	double shown_percent;              /* the matching rows' share of the zoom */
	double top_percent;                /* the largest of their shares */
	bool filter_is_text;               /* it was no valid regular expression */
	struct obstack storage;
};

struct snapshot *snapshot_create(void);
void snapshot_destroy(struct snapshot *snapshot);

/* Room, and copies, that live as long as the snapshot. */
void *snapshot_allocate(struct snapshot *snapshot, size_t size);
void *snapshot_keep(struct snapshot *snapshot, const void *bytes, size_t size);
const char *snapshot_keep_text(struct snapshot *snapshot, const char *text);

/* Copies into its archive what it says of the run, once that is all in it. */
void snapshot_finish_archive(struct snapshot *snapshot, const char *host, uint64_t interval_ns);

/* NULL unless the viewport has the row of this place. */
static inline const struct row *snapshot_row(const struct snapshot *snapshot, size_t index)
{
	return index - snapshot->first_row < snapshot->rows.count ? &snapshot->rows.items[index - snapshot->first_row]
	                                                          : NULL;
}

/* Of a row that has any. */
static inline size_t snapshot_delta_count(const struct snapshot *snapshot)
{
	return FIRST_EVENT_DELTA + snapshot->events.count + snapshot->metrics.count;
}

static inline double snapshot_seconds(const struct snapshot *snapshot)
{
	return seconds_of(snapshot->to_ns - snapshot->from_ns);
}

static inline bool snapshot_has_wait(const struct snapshot *snapshot, enum wait_event wait)
{
	vector_for_each(summary, &snapshot->events)
		if (summary->event.generic && summary->event.generic->wait == wait)
			return true;
	return false;
}

static inline bool snapshot_has_sample_attr(const struct snapshot *snapshot, enum sample_attr_kind kind)
{
	vector_for_each(summary, &snapshot->events)
		if (summary->event.sample_attr == kind)
			return true;
	return false;
}

/* Half the width of a share's 95% interval, in points. */
double share_error(const struct snapshot *snapshot, double percent);

/* What an annotation's shares of an event are of. Beside a Total that has the function's calls, so that the two
 * compare. */
static inline uint64_t annotation_whole(const struct snapshot *snapshot, size_t event)
{
	const struct figures *const whole = &snapshot->annotation->whole;

	return MAX(whole->tallies[event].count, event == snapshot->sorting ? whole->inclusive : 0);
}

/* Whether its window has a length. That of a file with nothing but amounts is made up. */
static inline bool snapshot_has_time(const struct snapshot *snapshot)
{
	vector_for_each(summary, &snapshot->events)
		if (!summary->event.is_amount)
			return true;
	return !snapshot->events.count;
}

/* Whether its rows are of code that may call other code. */
static inline bool snapshot_has_inclusive(const struct snapshot *snapshot)
{
	return snapshot->has_stacks && snapshot->query.keys & KEYS_CODE;
}

/* So many of an event in the window, as an amount a second; or as it is, if it is of no time. */
static inline double summary_rate(const struct event_summary *summary, uint64_t count)
{
	if (summary->event.is_amount)
		return event_amount(&summary->event, count);
	return summary->open_ns ? event_amount(&summary->event, count) / seconds_of(summary->open_ns) : 0;
}

/* How much of it there was: by its samples or, if it only counts, by its counter. */
static inline uint64_t summary_count(const struct event_summary *summary)
{
	return summary->event.counts_only ? summary->counted : summary->total.count;
}

/* Whether its coverage is worth a word. */
static inline bool summary_is_partial(const struct event_summary *summary)
{
	return summary->coverage < 0.995;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}
