/* Buffers a recording's records until all earlier records have been read, and then releases them as a sample batch. */
#pragma once

#include "events/perf_data/deferred_chains.h"
#include "events/reader/sample_batch.h"
#include "src/base/map.h"

struct buffered_sample {
	struct histogram_key key;
	uint64_t time_ns, period;
};

struct ordered_events {
	struct sample_batch batch;              /* the sideband records, and the samples that cannot be merged */
	VECTOR(struct buffered_sample) samples; /* the samples that can be merged by key */
	struct deferred_chains deferred;        /* the samples that wait for their user callchains */
	/*
	 * Flushed samples, merged into struct histogram_entry. They stay here to be merged further until a sideband
	 * record comes or their slice ends.
	 */
	struct map counted;
	uint64_t counted_until_ns, counted_step_ns;
	size_t max_counted;
	struct span span; /* the times of all samples so far */
	uint64_t last_ns; /* the time of the sample that was added last */
};

void ordered_events_init(struct ordered_events *ordered_events, size_t max_counted_bytes);
void ordered_events_deinit(struct ordered_events *ordered_events);

void ordered_events_add(struct ordered_events *ordered_events, const struct sample *sample,
                        const struct record_layout *layout);

/* Adds the branch records of a sample, which ordered_events_add does not. */
void ordered_events_add_branches(struct ordered_events *ordered_events, const struct sample *sample,
                                 const struct record_layout *layout);

/* Returns the memory that the buffered records take. */
size_t ordered_events_bytes(const struct ordered_events *ordered_events);

/* Returns an estimate of the median time of the buffered records. */
uint64_t ordered_events_middle_ns(const struct ordered_events *ordered_events);

/*
 * Makes the batch complete up to `until_ns`. Unless `is_last` is set, samples that no sideband record follows may be
 * held back for a later batch.
 */
void ordered_events_count(struct ordered_events *ordered_events, uint64_t until_ns, struct grid grid, bool is_last);
