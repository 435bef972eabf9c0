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

/* Opening /proc/stat takes longer than reading it. */
struct load_meter {
	int fd;
	load_vector totals;
};

void load_meter_init(struct load_meter *meter);
void load_meter_deinit(struct load_meter *meter);

/* Sets `change` to what has passed since the meter was last read or set up. */
void load_read(struct load_meter *meter, load_vector *change);

void load_add(load_vector *sum, const load_vector *more);
