/*
 * Maps the ids of the counters that write to one ring to their record layouts. One thread adds while the ring's reader
 * looks up, without a lock. That is safe because the table only grows, and outgrown arrays are kept until
 * id_table_deinit (together they are smaller than the last array).
 */
#pragma once

#include <stdatomic.h>

#include "events/record/record.h"

struct id_array;

/* A zeroed table is empty. */
struct id_table {
	_Atomic(struct id_array *) array;
	_Atomic uint32_t max_stack_bytes; /* the largest stack_bytes of any layout */
};

void id_table_deinit(struct id_table *id_table);

/* Ids must be added in ascending order, as the kernel assigns them. Add a counter before it can write a record. */
void id_table_add(struct id_table *id_table, const struct record_layout *layout);

/* Returns the layout with this id, or NULL. The pointer is valid until id_table_deinit. */
const struct record_layout *id_table_find(const struct id_table *id_table, uint64_t id);
