/* How busy each CPU was, by the kernel's own accounting in /proc/stat. It covers all tasks, targets or not. */
#pragma once

#include "src/base/vector.h"

/* In clock ticks. */
struct cpu_time {
	uint64_t user, kernel, total;
};

/* Indexed by CPU. */
typedef VECTOR(struct cpu_time) load_vector;

void load_parse(const char *stat, load_vector *totals);

/* Sets `change` to what has passed since `totals`, and brings those up to date. */
void load_read(load_vector *totals, load_vector *change);

void load_add(load_vector *sum, const load_vector *more);
