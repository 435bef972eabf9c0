/* Figures as short text, the same on the screen and in text snapshots. */
#pragma once

#include "src/profile/query/snapshot.h"

/* Returned by value, so that several can go into one printf. */
struct short_text {
	char text[64];
};

/* Three digits and a prefix: 950, 12.3k, 1.20G. */
struct short_text format_amount(double amount);

/* "5 s", "0.4 s". */
struct short_text format_seconds(double seconds);

/* Time into the run: "0:17", "1:02:03". */
struct short_text format_elapsed(uint64_t ns);

/* "997 Hz", "period 101", "only counts". */
struct short_text format_rate(const struct event *event);

/* So much of an event, as a rate: "9.80G/s", "12.5 W", or "1.50 CPUs" for a clock. */
struct short_text format_flow(const struct event_summary *summary, uint64_t count);

/* Two or three digits, of any size and sign: 0.41, 38.2, 1.20k, 2.5e-4. */
struct short_text format_ratio(double value);

/* That with a question mark if the metric is unreliable, or "-" if there is no value. */
struct short_text format_estimate(const struct metric_summary *metric, const struct estimate *estimate);

/* "98.5% complete, 1.5% too deep", to free. */
char *format_stacks(const struct snapshot *snapshot);

/* "old.pb.gz (5 s)", or "0:10 to 0:15" for a window of this run. To free. */
/* A cost of the snapshot's comparison, without its "a second". */
struct short_text format_cost(const struct snapshot *snapshot, double cost);
/* These have a ~ in front if the change may be noise: "+310ms", and "+98%" or "new". */
struct short_text format_cost_change(const struct snapshot *snapshot, const struct delta *delta);
struct short_text format_relative_change(const struct delta *delta);
/* "1.20s to 2.38s, +98%". */
struct short_text format_cost_before_and_after(const struct snapshot *snapshot, const struct delta *delta);
/* The same of the whole, with the event and what it is for, to free. */
char *format_total_cost(const struct snapshot *snapshot);
/* Why there are no rows or stacks, as far as the snapshot shows that: a sentence to free. */
char *format_emptiness(const struct snapshot *snapshot);
char *format_baseline(const struct snapshot *snapshot);

/* "L3:62%,RAM:30%": where most of the data was found, the most first. */
struct short_text format_levels(const struct mem_branch_stats *sums, size_t most);
