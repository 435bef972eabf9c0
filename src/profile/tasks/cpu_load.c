#include "src/profile/tasks/cpu_load.h"

#include <ctype.h>
#include <fcntl.h>

#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/file.h"

static struct cpu_time *time_of(cpu_load_vector *load, size_t cpu)
{
	while (load->count <= cpu)
		vector_push(load, (struct cpu_time){ 0 });
	return &load->items[cpu];
}

void cpu_load_parse(const char *stat, cpu_load_vector *totals)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		FIELDS
	};

	for (const char *line = stat; (line = strstr(line, "\ncpu")) && isdigit((unsigned char)line[4]);) {
		char *rest;
		const size_t cpu = strtoul(line + 4, &rest, 10);
		uint64_t ticks[FIELDS], total = 0;

		for (size_t i = 0; i < FIELDS; i++)
			total += ticks[i] = strtoull(rest, &rest, 10);
		if (cpu < MAX_CPUS)
			*time_of(totals, cpu) = (struct cpu_time){ ticks[USER] + ticks[NICE],
				                                   ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ], total };
		line = rest;
	}
}

static void read_totals(struct cpu_load_meter *meter)
{
	AUTO_FREE char *stat = lseek(meter->fd, 0, SEEK_SET) == 0 ? file_read_fd(meter->fd) : NULL;

	cpu_load_parse(stat ? stat : "", &meter->totals);
}

void cpu_load_meter_init(struct cpu_load_meter *meter)
{
	*meter = (struct cpu_load_meter){ .fd = open("/proc/stat", O_RDONLY | O_CLOEXEC) };
	read_totals(meter);
}

void cpu_load_meter_deinit(struct cpu_load_meter *meter)
{
	close_fd(&meter->fd);
	vector_deinit(&meter->totals);
}

void cpu_load_read(struct cpu_load_meter *meter, cpu_load_vector *delta)
{
	delta->count = 0;
	vector_append(delta, meter->totals.items, meter->totals.count);
	read_totals(meter);
	for (size_t cpu = 0; cpu < delta->count; cpu++) {
		const struct cpu_time before = delta->items[cpu], now = meter->totals.items[cpu];

		delta->items[cpu] = (struct cpu_time){ minus_or_zero(now.user, before.user),
			                               minus_or_zero(now.kernel, before.kernel),
			                               minus_or_zero(now.total, before.total) };
	}
}

void cpu_load_add(cpu_load_vector *sum, const cpu_load_vector *more)
{
	for (size_t cpu = 0; cpu < more->count; cpu++) {
		struct cpu_time *const time = time_of(sum, cpu);

		time->user += more->items[cpu].user;
		time->kernel += more->items[cpu].kernel;
		time->total += more->items[cpu].total;
	}
}
