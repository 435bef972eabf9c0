/* The records of a recording that wait until all earlier ones have come. */
#pragma once

#include "events/deferred.h"
#include "events/harvest.h"
#include "src/base/map.h"

struct held_sample {
	struct histogram_key key;
	uint64_t time_ns, period;
};

struct backlog {
	struct harvest harvest;             /* has the changes, and the samples that cannot be counted together */
	VECTOR(struct held_sample) samples; /* the others */
	struct deferred deferred;           /* those that wait for their chains */
	/* Ripe ones, as struct histogram_entry. They go on being counted until a change or the end of their slice
	 * comes. */
	struct map counted;
	uint64_t counted_until_ns, counted_step_ns;
	size_t most_counted;
	struct span span; /* of all samples so far */
	uint64_t last_ns; /* of the last of them */
};

void backlog_init(struct backlog *backlog, size_t most_counted_bytes);
void backlog_deinit(struct backlog *backlog);

void backlog_add(struct backlog *backlog, const struct sample *sample, const struct source *source);

size_t backlog_bytes(const struct backlog *backlog);

/* A time up to which lie about half of its records. */
uint64_t backlog_middle_ns(const struct backlog *backlog);

/* Brings the harvest up to this time. Unless it `is_last`, samples that no change follows may come in a later one. */
void backlog_count(struct backlog *backlog, uint64_t until_ns, struct grid grid, bool is_last);
