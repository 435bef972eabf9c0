/* The records of a recording that wait until all earlier ones have come. */
#pragma once

#include "events/perf_data/deferred_chains.h"
#include "events/reader/sample_batch.h"
#include "src/base/map.h"

struct held_sample {
	struct histogram_key key;
	uint64_t time_ns, period;
};

struct ordered_events {
	struct sample_batch batch;          /* has the changes, and the samples that cannot be counted together */
	VECTOR(struct held_sample) samples; /* the others */
	struct deferred_chains deferred;    /* those that wait for their chains */
	/* Ripe ones, as struct histogram_entry. They go on being counted until a change or the end of their slice
	 * comes. */
	struct map counted;
	uint64_t counted_until_ns, counted_step_ns;
	size_t most_counted;
	struct span span; /* of all samples so far */
	uint64_t last_ns; /* of the last of them */
};

void ordered_events_init(struct ordered_events *ordered_events, size_t most_counted_bytes);
void ordered_events_deinit(struct ordered_events *ordered_events);

void ordered_events_add(struct ordered_events *ordered_events, const struct sample *sample,
                        const struct record_layout *layout);

size_t ordered_events_bytes(const struct ordered_events *ordered_events);

/* A time up to which lie about half of its records. */
uint64_t ordered_events_middle_ns(const struct ordered_events *ordered_events);

/* Brings the batch up to this time. Unless it `is_last`, samples that no change follows may come in a later one. */
void ordered_events_count(struct ordered_events *ordered_events, uint64_t until_ns, struct grid grid, bool is_last);
