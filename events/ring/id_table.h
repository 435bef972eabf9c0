/*
 * The counters that write to one ring, by id. One thread adds while the ring's reader looks up, with no lock: the
 * table only grows, and the arrays that it outgrows are kept until the end (together they are smaller than the last).
 */
#pragma once

#include <stdatomic.h>

#include "events/record/record.h"

struct id_array;

/* A zeroed one is empty. */
struct id_table {
	_Atomic(struct id_array *) array;
	_Atomic uint32_t most_stack_bytes; /* of any of them */
};

void id_table_deinit(struct id_table *id_table);

/* Ids must rise, as the kernel's do. Add a counter before it can write. */
void id_table_add(struct id_table *id_table, const struct record_layout *layout);

const struct record_layout *id_table_find(const struct id_table *id_table, uint64_t id);
