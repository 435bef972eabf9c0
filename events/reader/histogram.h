/*
 * The lock-free histogram. Each reader counts samples by raw key in a shard of its own, and hands it to the collector
 * a page at a time. A shard has two pages, so neither side ever waits for the other, and nothing is allocated.
 */
#pragma once

#include <stdatomic.h>

#include "events/event.h"
#include "events/record/data_src.h"

enum {
	HISTOGRAM_PAGE_ENTRIES = 2048
};

/* No padding: keys are hashed and compared as bytes. */
struct histogram_key {
	uint64_t ip, cgroup;
	int32_t pid, tid;
	uint32_t slice; /* on the grid of time slices */
	uint32_t epoch; /* changes when addresses or ids may have changed their meaning */
	uint32_t origin;
	uint16_t cpu;
	uint8_t event;
	uint8_t mode : 7;
	bool lost_stack : 1; /* there was no room for it */
};

/* What samples add up to. */
struct weight {
	uint64_t samples;
	uint64_t sum;   /* of their periods */
	double squares; /* of their periods, for the effective sample size */
};

static inline void weight_add(struct weight *weight, const struct weight *more)
{
	weight->samples += more->samples;
	weight->sum += more->sum;
	weight->squares += more->squares;
}

/* A reader counts only the first kind. The others are moments in the life of one thread. */
enum entry_kind {
	ENTRY_SAMPLES,
	ENTRY_LEAVES, /* its CPU, at this place; one of the next two comes just before or after */
	ENTRY_BLOCKS,
	ENTRY_IS_PREEMPTED,
	ENTRY_IS_WOKEN,
	ENTRY_RESUMES,
	/* These come from /proc, where nothing reports wake-ups. */
	ENTRY_IS_ASLEEP,
	ENTRY_IS_RUNNABLE,
	ENTRY_RUN_DELAY /* its weight's sum is all the time that it has waited for a CPU */
};

struct raw_stack;

struct histogram_entry {
	struct histogram_key key;
	uint64_t first_ns, last_ns;
	struct weight weight;
	enum entry_kind kind;
	struct mem_branch_info detail;
	uint64_t address;            /* of its data, or of its branch's target */
	struct raw_stack *raw_stack; /* of a single sample, or NULL; owned */
};

/* Adds a sample. A new entry is zero but for its key. */
static inline void entry_count(struct histogram_entry *entry, uint64_t time_ns, uint64_t period)
{
	entry->first_ns = entry->weight.samples ? MIN(entry->first_ns, time_ns) : time_ns;
	entry->last_ns = MAX(entry->last_ns, time_ns);
	weight_add(&entry->weight, &(struct weight){ 1, period, (double)period * (double)period });
}

/* A stretch of time; `to_ns` is 0 if there is none. */
struct span {
	uint64_t from_ns, to_ns;
};

static inline void span_include(struct span *span, struct span more)
{
	if (more.to_ns)
		*span = span->to_ns ? (struct span){ MIN(span->from_ns, more.from_ns), MAX(span->to_ns, more.to_ns) }
		                    : more;
}

/* One counter for each kind of loss. */
struct losses {
	uint64_t lost;                  /* samples that the kernel had no room for */
	uint64_t dropped;               /* samples that ptop had no room for */
	uint64_t throttled;             /* times that the kernel suspended an event for sampling too fast */
	uint32_t throttles[MAX_EVENTS]; /* those, by event */
};

static inline void losses_add(struct losses *losses, const struct losses *more)
{
	losses->lost += more->lost;
	losses->dropped += more->dropped;
	losses->throttled += more->throttled;
	for (size_t id = 0; more->throttled && id < MAX_EVENTS; id++)
		losses->throttles[id] += more->throttles[id];
}

/* What a reader saw beside samples. */
struct reader_report {
	uint64_t drained_ns; /* all earlier records are on this page or an earlier one, or in the queue */
	struct losses losses;
	struct span losses_span; /* within which those happened */
	uint64_t lost_records;   /* by LOST records, which do not say whether they were samples */
	struct span lost_span;   /* within which those were lost; it may have been an earlier report's overflow */
	struct span overflow;    /* the kernel may have had no room for records */
	struct span gap;         /* task or map records were dropped */
	struct span switch_gap;  /* switch records were dropped */
};

struct histogram_page {
	struct reader_report report;
	size_t count;
	struct histogram_entry entries[HISTOGRAM_PAGE_ENTRIES];
};

struct histogram_shard {
	/* The reader's. */
	struct histogram_page *active;
	uint16_t index[HISTOGRAM_PAGE_ENTRIES * 2]; /* positions in the active page, plus one */

	/* The page that is not active is in one of these, or with the collector. */
	_Atomic(struct histogram_page *) published, spare;
};

void histogram_init(struct histogram_shard *shard);
void histogram_deinit(struct histogram_shard *shard);

/* Reader. False, and nothing is counted, if the key is new and the page is full. */
MUST_CHECK bool histogram_add(struct histogram_shard *shard, const struct histogram_key *key, uint64_t time_ns,
                              uint64_t period);

/* Reader. Hands over the active page; false if the collector has not returned the last one. */
MUST_CHECK bool histogram_publish(struct histogram_shard *shard);

/* Collector. The published page or NULL. It must be returned before another can come. */
struct histogram_page *histogram_take(struct histogram_shard *shard);
void histogram_return(struct histogram_shard *shard, struct histogram_page *page);
