/* Numbers as short text with their units, the same on the screen and in the output formats. */
#pragma once

#include "src/profile/query/snapshot.h"

/* It is returned by value, so that several can be arguments of one printf. */
struct short_text {
	char text[64];
};

/* Formats an amount with up to three digits and an SI prefix: "950", "12.3k", "1.20G". */
struct short_text units_amount(double amount);

/* Formats a duration: "5 s", "0.4 s". */
struct short_text units_seconds(double seconds);

/* Formats a short time with three digits: "950ns", "20.1ms". */
struct short_text units_duration(double ns);

/* Formats a time since the start of the run: "0:17", "1:02:03". */
struct short_text units_elapsed(uint64_t ns);

/* Says how often an event is sampled: "997 Hz", "period 101", "only counts". */
struct short_text units_sample_rate(const struct event *event);

/* Formats a count of an event as a rate over the window: "9.80G/s", "12.5 W", or "1.50 CPUs" for a clock. */
struct short_text units_event_rate(const struct event_summary *summary, uint64_t count);

/* Formats a value of any size and sign with two or three digits: "0.41", "38.2", "1.20k", "2.5e-4". */
struct short_text units_ratio(double value);

/* Formats a metric's value as units_ratio does, with "?" after an unreliable one. Gives "-" if there is no value. */
struct short_text units_estimate(const struct metric_summary *metric, const struct estimate *estimate);

/* Formats a cost, which is a count of the sort event (see struct baseline_summary), without "/s": "310ms", "12.3k". */
struct short_text units_cost(const struct snapshot *snapshot, double cost);

/* Formats a change in cost: "+310ms". A "~" in front marks a change that may be sampling noise. */
struct short_text units_cost_delta(const struct snapshot *snapshot, const struct delta *delta);

/* Formats a change relative to the baseline: "+98%", "x12" or "new". A "~" in front marks possible noise. */
struct short_text units_relative_delta(const struct delta *delta);

/* Formats both costs and the relative change: "1.20s to 2.38s, +98%". */
struct short_text units_cost_before_and_after(const struct snapshot *snapshot, const struct delta *delta);

/* Lists the memory levels that served the most accesses, in descending order: "L3:62%,RAM:30%". */
struct short_text units_memory_levels(const struct mem_branch_stats *sums, size_t max_levels);

/* Returns the word that follows a number of the event's samples. */
static inline const char *units_of_samples(const struct event *event)
{
	return event->is_traced ? "traced" : "samples";
}
