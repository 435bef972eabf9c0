/* The readers of all rings, as one source of harvests. The collector makes every call. */
#pragma once

#include "events/counters.h"
#include "events/harvest.h"

struct sampler;

/* `rings` must outlive it. */
struct sampler *sampler_create(const struct cpu_rings *rings, struct grid grid, struct error *error);
void sampler_destroy(struct sampler *sampler);

/* Starts a reader on each ring that has none. */
MUST_CHECK bool sampler_extend(struct sampler *sampler, struct error *error);

/* Polls readable when sampler_gather has something to take. */
int sampler_fd(const struct sampler *sampler);

/* Takes what readers have handed over unasked. Does not wait. */
void sampler_gather(struct sampler *sampler, struct counters *counters, struct harvest *harvest);

/*
 * Asks all readers for everything up to `until_ns` and waits briefly. If one is starved, harvest->complete_ns stays
 * behind; after a time-out it moves on regardless, and a gap says that changes may be missing.
 */
void sampler_flush(struct sampler *sampler, struct counters *counters, uint64_t until_ns, struct harvest *harvest);
