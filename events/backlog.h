/* The records of a recording that wait until all earlier ones have come. */
#pragma once

#include "events/harvest.h"

struct held_sample {
	struct histogram_key key;
	uint64_t time_ns, period;
};

struct backlog {
	struct harvest harvest;             /* has the changes, and the samples that cannot be counted together */
	VECTOR(struct held_sample) samples; /* the others */
	struct histogram_shard shard;
	struct span span; /* of all samples so far */
	uint64_t last_ns; /* of the last of them */
};

void backlog_init(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);

void backlog_add(struct backlog *backlog, const struct sample *sample, const struct source *source);

size_t backlog_bytes(const struct backlog *backlog);

/* A time up to which lie about half of its records. */
uint64_t backlog_middle_ns(const struct backlog *backlog);

/* Makes the harvest complete up to this time. */
void backlog_count(struct backlog *backlog, uint64_t until_ns, struct grid grid);
