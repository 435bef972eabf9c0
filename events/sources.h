/*
 * The counters that write to one ring, by id. One thread adds while the ring's reader looks up, with no lock: the
 * table only grows, and the arrays that it outgrows are kept until the end (together they are smaller than the last).
 */
#pragma once

#include <stdatomic.h>

#include "events/record.h"

struct source_array;

/* A zeroed one is empty. */
struct sources {
	_Atomic(struct source_array *) array;
	_Atomic uint32_t most_stack_bytes; /* of any of them */
};

void sources_deinit(struct sources *sources);

/* Ids must rise, as the kernel's do. Add a counter before it can write. */
void sources_add(struct sources *sources, const struct source *source);

const struct source *sources_find(const struct sources *sources, uint64_t id);
