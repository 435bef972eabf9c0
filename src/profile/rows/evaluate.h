/* The metrics of a query: their values for a row and for the whole, and whether enough samples support them. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

enum {
	/* An event supports a ratio from this many effective samples on, which is to within 36% of its count... */
	MIN_EFFECTIVE_SAMPLES = 30,
	/* ...and with this many real ones, however uneven their periods. */
	ALWAYS_ENOUGH_SAMPLES = 200
};

/* Lists the metrics that are shown, those that were asked for first. The snapshot has its events. */
void metrics_summarize(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);

/* Fills in one for each of the snapshot's metrics. The tallies are laid out as a group's are. */
void metrics_estimate(const struct aggregate *aggregate, const struct tally *tallies, const struct snapshot *snapshot,
                      struct estimate *estimates);
