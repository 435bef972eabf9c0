/*
 * The lock-free histogram of samples. Each reader counts samples by unresolved key in its own shard, and hands the
 * counts to the collector a page at a time. A shard has two pages, so neither side waits for the other and nothing is
 * allocated.
 */
#pragma once

#include <stdatomic.h>

#include "events/bpf/causes.h"
#include "events/event.h"
#include "events/record/data_src.h"

enum {
	HISTOGRAM_PAGE_ENTRIES = 2048
};

/* Keys are hashed and compared as bytes, so this struct must have no padding. */
struct histogram_key {
	uint64_t ip, cgroup;
	int32_t pid, tid;
	uint32_t slice; /* the index of the time slice on the grid */
	uint32_t epoch; /* changes when a sideband record may have changed what addresses or ids mean */
	uint32_t origin;
	uint16_t cpu;
	uint8_t event;
	uint8_t mode : 7;
	bool lost_stack : 1; /* the sample's stack was dropped for lack of room */
};

/* The totals of a set of samples. */
struct weight {
	uint64_t samples;
	uint64_t sum;   /* the sum of the periods */
	double squares; /* the sum of the squared periods, for the effective sample size */
};

static inline void weight_add(struct weight *weight, const struct weight *more)
{
	weight->samples += more->samples;
	weight->sum += more->sum;
	weight->squares += more->squares;
}

/* A reader counts only ENTRY_SAMPLES. The next kinds are single scheduling events of one thread. */
enum entry_kind {
	ENTRY_SAMPLES,
	/* Where a thread left its CPU. ENTRY_BLOCKS or ENTRY_IS_PREEMPTED comes just before or after. */
	ENTRY_SWITCH_SAMPLE,
	ENTRY_BLOCKS,
	ENTRY_IS_PREEMPTED,
	ENTRY_IS_WAKING, /* the raw stack, if any, is the waker's */
	ENTRY_IS_WOKEN,
	ENTRY_RESUMES,
	/* These three kinds are polled from /proc when no event reports wake-ups. */
	ENTRY_IS_ASLEEP,
	ENTRY_IS_RUNNABLE,
	ENTRY_RUN_DELAY, /* weight.sum is the total time that the thread has waited for a CPU */

	ENTRY_SYSCALL_SAMPLE, /* the stack of one call */
	ENTRY_SYSCALLS,       /* the sum of some calls; key.ip is their site */
	/* The two tracepoints that stand in for BPF. The second has the call's stack. */
	ENTRY_SYSCALL_ENTERS,
	ENTRY_SYSCALL_EXITS
};

/* What a struct syscall_count has beside its task, its CPU, its site and its time. */
struct syscall_sums {
	uint64_t resource, count, total_ns, longest_ns;
	uint16_t syscall, error;
	uint8_t resource_kind;
};

struct traced_syscall {
	int64_t number;
	int64_t value; /* the first argument, or the result */
};

struct raw_stack;

struct histogram_entry {
	struct histogram_key key;
	uint64_t first_ns, last_ns;
	enum entry_kind kind;
	uint32_t running_threads; /* for the event wall: the target's threads that ran at that moment; else 0 */
	union {
		struct {
			struct weight weight;
			struct mem_branch_info hardware;
			uint64_t address; /* the data address, or the branch target */
		};
		struct wait_cause cause;              /* ENTRY_BLOCKS */
		struct waker waker;                   /* ENTRY_IS_WAKING and ENTRY_RESUMES */
		struct syscall_sample syscall_sample; /* ENTRY_SYSCALL_SAMPLE */
		struct syscall_sums syscalls;         /* ENTRY_SYSCALLS */
		struct traced_syscall traced;         /* ENTRY_SYSCALL_ENTERS and ENTRY_SYSCALL_EXITS */
	};
	struct raw_stack *raw_stack; /* owned; NULL unless the entry is a single sample with a stack */
};

/* Returns the entry with only its task, its time and its stack, as which any kind can be resolved. */
static inline struct histogram_entry histogram_entry_bare(const struct histogram_entry *entry)
{
	return (struct histogram_entry){ entry->key, entry->first_ns, entry->last_ns, entry->kind,
		                         .raw_stack = entry->raw_stack };
}

/* Adds a sample to the entry. A new entry must be zero except for its key. */
static inline void histogram_entry_add_sample(struct histogram_entry *entry, uint64_t time_ns, uint64_t period)
{
	entry->first_ns = entry->weight.samples ? MIN(entry->first_ns, time_ns) : time_ns;
	entry->last_ns = MAX(entry->last_ns, time_ns);
	weight_add(&entry->weight, &(struct weight){ 1, period, (double)period * (double)period });
}

/* A time interval. `to_ns` is 0 if the span is empty. */
struct span {
	uint64_t from_ns, to_ns;
};

/* Extends `span` to cover `more`. */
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
	uint64_t throttled;             /* how often the kernel suspended an event for sampling too fast */
	uint32_t throttles[MAX_EVENTS]; /* `throttled` by event id */
};

static inline void losses_add(struct losses *losses, const struct losses *more)
{
	losses->lost += more->lost;
	losses->dropped += more->dropped;
	losses->throttled += more->throttled;
	for (size_t id = 0; more->throttled && id < MAX_EVENTS; id++)
		losses->throttles[id] += more->throttles[id];
}

/* What a reader reports to the collector besides samples. */
struct reader_report {
	/* All records before this time are on this page, on an earlier page, or in a queue. */
	uint64_t drained_ns;
	struct losses losses;
	struct span losses_span; /* when `losses` happened */
	uint64_t lost_records;   /* the sum of LOST records, which do not say whether samples were lost */
	struct span lost_span;   /* when `lost_records` were lost; may be an earlier report's overflow */
	struct span overflow;    /* when the kernel's ring may have been full */
	struct span gap;         /* when sideband records were dropped */
	struct span switch_gap;  /* when switch records were dropped */
};

struct histogram_page {
	struct reader_report report;
	size_t count;
	struct histogram_entry entries[HISTOGRAM_PAGE_ENTRIES];
};

struct histogram_shard {
	/* Only the reader uses these two members. */
	struct histogram_page *active;
	/* A hash table of entry indexes in the active page, plus one. 0 marks a free slot. */
	uint16_t index[HISTOGRAM_PAGE_ENTRIES * 2];

	/* The page that is not active is in one of these two members, or the collector holds it. */
	_Atomic(struct histogram_page *) published, spare;
};

void histogram_init(struct histogram_shard *shard);
void histogram_deinit(struct histogram_shard *shard);

/* The reader counts a sample. Returns false, counting nothing, if the key is new and the page is full. */
MUST_CHECK bool histogram_add(struct histogram_shard *shard, const struct histogram_key *key, uint64_t time_ns,
                              uint64_t period);

/* The reader hands over the active page. Returns false if the collector has not returned the previous page. */
MUST_CHECK bool histogram_publish(struct histogram_shard *shard);

/* The collector takes the published page, or gets NULL. It must return the page before another can be published. */
struct histogram_page *histogram_take(struct histogram_shard *shard);
void histogram_return(struct histogram_shard *shard, struct histogram_page *page);
