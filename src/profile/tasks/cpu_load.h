/* Reads from /proc/stat how busy each CPU was. The load covers all tasks, whether or not they are targets. */
#pragma once

#include "src/base/vector.h"

/* The times are in clock ticks (USER_HZ). */
struct cpu_time {
	uint64_t user, kernel, total;
};

/* Indexed by CPU. */
typedef VECTOR(struct cpu_time) cpu_load_vector;

void cpu_load_parse(const char *stat, cpu_load_vector *totals);

/* Keeps /proc/stat open, because opening the file takes longer than reading it. */
struct cpu_load_meter {
	int fd;
	cpu_load_vector totals;
};

void cpu_load_meter_init(struct cpu_load_meter *meter);
void cpu_load_meter_deinit(struct cpu_load_meter *meter);

/* Sets `delta` to the CPU times that have passed since the last call, or since cpu_load_meter_init. */
void cpu_load_read(struct cpu_load_meter *meter, cpu_load_vector *delta);

void cpu_load_add(cpu_load_vector *sum, const cpu_load_vector *more);
