/* Turns the samples of a metric's events into the operands of its formula, with their errors. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

enum {
	/* An event supports a metric if it has this many effective samples, which gives its count to within 36%. */
	MIN_EFFECTIVE_SAMPLES = 30,
	/* It also does if it has this many real samples, however uneven their periods. */
	ALWAYS_ENOUGH_SAMPLES = 200
};

/* What a metric is computed for. The snapshot must have its events. */
struct operand_source {
	const struct aggregate *aggregate;
	const struct snapshot *snapshot;
	const struct tally *tallies; /* one for each event */
};

/*
 * Returns false if an event has too few samples. In top-down analysis none has, as a category may well be empty. The
 * first MAX_OPERANDS deviations are those of sampling, and the others those of multiplexing.
 */
MUST_CHECK bool operands_measure(const struct operand_source *source, const struct metric *metric,
                                 struct measurement operands[MAX_OPERANDS]);

/*
 * For the totals of a category of top-down analysis: replaces sampled operands with what Intel's slots group has
 * counted. Returns whether there is such a group for the target.
 */
bool operands_use_slots_group(const struct operand_source *source, const struct metric *metric,
                              struct measurement operands[MAX_OPERANDS]);
