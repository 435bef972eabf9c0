/* How busy each CPU was, by the kernel's own accounting in /proc/stat. It covers all tasks, targets or not. */
#pragma once

#include "src/base/vector.h"

/* In clock ticks. */
struct cpu_time {
	uint64_t user, kernel, total;
};

/* Indexed by CPU. */
typedef VECTOR(struct cpu_time) cpu_load_vector;

void cpu_load_parse(const char *stat, cpu_load_vector *totals);

/* Opening /proc/stat takes longer than reading it. */
struct cpu_load_meter {
	int fd;
	cpu_load_vector totals;
};

void cpu_load_meter_init(struct cpu_load_meter *meter);
void cpu_load_meter_deinit(struct cpu_load_meter *meter);

/* Sets `change` to what has passed since the meter was last read or set up. */
void cpu_load_read(struct cpu_load_meter *meter, cpu_load_vector *change);

void cpu_load_add(cpu_load_vector *sum, const cpu_load_vector *more);
