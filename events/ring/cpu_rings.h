/*
 * One ring for each CPU that is online or has been. A dummy event that belongs to no target owns it, so that it
 * outlives every counter that writes to it, and its CPU's time offline. One thread at a time uses this.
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
	size_t pages;       /* a power of two; halved until the kernel grants it */
	size_t wake_bytes;  /* a reader is woken when so much has come, or a quarter of its ring; for rings to come */
	size_t tried_pages; /* the most that cpu_rings_enlarge has asked for */
	VECTOR(struct cpu_ring *) rings; /* in the order in which they came */
};

void cpu_rings_deinit(struct cpu_rings *rings);

/* Gives a ring to each of these CPUs that has none. On failure it gives none. */
MUST_CHECK bool cpu_rings_extend(struct cpu_rings *rings, const id_vector *cpus, struct error *error);

/* Gives each of these CPUs a larger ring, as far as the kernel grants one. The old one stays, and runs dry. */
void cpu_rings_enlarge(struct cpu_rings *rings, const id_vector *cpus, size_t pages);

/* Its latest; NULL if it has none. */
struct cpu_ring *cpu_rings_find(const struct cpu_rings *rings, int32_t cpu);
