/* The answer to a query. It refers to nothing in the profile and never changes, so any one thread may own it. */
#pragma once

#include <obstack.h>

#include "events/event.h"
#include "events/histogram.h"
#include "src/base/notice.h"
#include "src/profile/load.h"
#include "src/profile/query.h"

/* Text is as the target gave it: whoever shows it escapes it. */
union label {
	const char *text;
	int64_t number;
};

struct tally {
	uint64_t samples;
	uint64_t count; /* the sum of their periods, scaled for multiplexing */
};

enum code_kind {
	CODE_MIXED,
	CODE_USER,
	CODE_KERNEL,
	CODE_GENERATED,
	CODE_OTHER
};

/* The thread or DSO with most of a row's samples or, where none has half, one that has some. */
struct lead {
	uint64_t id;
	const char *name;
	int32_t tid; /* of a thread */
};

struct row {
	struct row_id id;
	union label labels[FIELD_COUNT];
	const struct tally *tallies; /* one for each event */
	double percent, error;
	float trend[TREND_POINTS]; /* counts of the latest slices, oldest first */
	struct lead thread, dso;
	const char *path; /* of its file, or NULL */
	enum code_kind code;
	bool unnamed;
};

struct event_summary {
	struct event event;
	struct tally total;
	double coverage;
};

enum run_state {
	RUN_LIVE,
	RUN_STOPPED,
	RUN_ENDED
};

struct snapshot {
	struct query query;
	uint64_t from_ns, to_ns;
	const char *target;
	enum run_state state;
	VECTOR(struct event_summary) events;
	int32_t clock; /* the event that gives CPU%, or -1 */
	struct losses losses;
	load_vector load;
	notice_vector notices;

	VECTOR(struct row) rows;
	size_t matching_rows; /* before the row limit */
	double zoom_percent;  /* the zoom's share of the whole */
	double shown_percent; /* the matching rows' share of the zoom */
	double top_percent;   /* the largest of their shares */
	bool filter_is_text;  /* it was no valid regular expression */
	struct obstack storage;
};

struct snapshot *snapshot_create(void);
void snapshot_destroy(struct snapshot *snapshot);

/* A copy that lives as long as the snapshot. */
void *snapshot_keep(struct snapshot *snapshot, const void *bytes, size_t size);
const char *snapshot_keep_text(struct snapshot *snapshot, const char *text);

static inline double snapshot_seconds(const struct snapshot *snapshot)
{
	return seconds_of(snapshot->to_ns - snapshot->from_ns);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}
