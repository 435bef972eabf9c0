/*
 * Maps a ring buffer for each CPU that is or has been online. Each ring is owned by a dummy event that is attached to
 * no target, so the ring outlives the counters that write to it and survives its CPU going offline. Only one thread at
 * a time may use this module.
 */
#pragma once

#include "events/probe/features.h"
#include "events/ring/id_table.h"
#include "events/ring/ring.h"

struct cpu_ring {
	int32_t cpu;
	int fd;
	void *mapping;
	size_t mapping_size;
	struct ring ring;
	struct id_table id_table;
};

struct cpu_rings {
	const struct features *features;
	/* The data pages of a ring, a power of two. The request is halved until the kernel grants it. */
	size_t pages;
	/* The wake-up watermark of new rings. It is capped at a quarter of the ring. */
	size_t wake_bytes;
	size_t tried_pages;              /* the largest size that has been requested */
	VECTOR(struct cpu_ring *) rings; /* in order of creation */
};

void cpu_rings_deinit(struct cpu_rings *rings);

/* Adds a ring for each of these CPUs that has none. On failure it adds no ring. */
MUST_CHECK bool cpu_rings_extend(struct cpu_rings *rings, const id_vector *cpus, struct error *error);

/* Adds a larger ring for each of these CPUs, as large as the kernel grants. The old rings stay and are still read. */
void cpu_rings_enlarge(struct cpu_rings *rings, const id_vector *cpus, size_t pages);

/* Returns the CPU's newest ring, or NULL if it has none. */
struct cpu_ring *cpu_rings_find(const struct cpu_rings *rings, int32_t cpu);
