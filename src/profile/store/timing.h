/* Adds up how long waits or system calls took, and which errors they had. */
#pragma once

#include "events/bpf/causes.h"
#include "src/base/vector.h"

/* Its first two members stand where those of struct weight do. */
struct durations {
	uint64_t count, total_ns, longest_ns;
};

static inline void durations_add(struct durations *sum, const struct durations *more)
{
	sum->count += more->count;
	sum->total_ns += more->total_ns;
	sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
}

struct error_count {
	char name[24];
	uint64_t count;
};

/* A zeroed histogram is empty. */
struct timing_histogram {
	VECTOR(struct durations) buckets;  /* those that are not empty, shortest first */
	VECTOR(struct error_count) errors; /* the most frequent first */
};

enum timing_figure {
	TIMING_COUNT,
	TIMING_ERRORS,
	TIMING_TOTAL,
	TIMING_MEAN,
	TIMING_P99,
	TIMING_MAX,
	TIMING_FIGURES
};

/* Times are in nanoseconds, and 0 if the count is. All are exact but the 99th percentile, which is within its bucket.
 */
struct timing {
	uint64_t figures[TIMING_FIGURES];
	const struct error_count *errors;
	size_t error_count;
};

/* The durations must be of one bucket. `error` is "" for none. */
void timing_histogram_add(struct timing_histogram *histogram, const struct durations *durations, const char *error);
void timing_histogram_destroy(struct timing_histogram *histogram);

/* The result borrows the errors from the histogram, which may be NULL. */
struct timing timing_of(const struct timing_histogram *histogram);
