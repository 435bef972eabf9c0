/*
 * Preloaded into ptop, this answers perf_event_open as the machine in SYSFS_PATH would, with software events behind
 * the hardware ones: a cycle or an instruction is a nanosecond, and a cache miss or reference is a page fault.
 * It writes each hardware event that is opened to FAKE_PMU_LOG.
 *
 * With FAKE_PMU_ATOM, that CPU and those above it are of a second type. FAKE_PMU_QUIRK is "untyped" for a kernel that
 * takes no PMU type in a config, "no-interrupt" for cores that refuse to sample, "never-interrupts" for those that
 * agree to and do not, "counts-nothing", or "any-code" for cores on which every raw event is a nanosecond.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	CORE = PERF_TYPE_RAW,
	ATOM = 10,
	FIRST_UNCORE = 20,
	COUNTERS = 4,
	CYCLES_CODE = 0x3c,
	MISSES_CODE = 0x412e,
	MAX_FDS = 65536
};

static unsigned char counters_of_group[MAX_FDS];

static bool has_quirk(const char *name)
{
	const char *const quirk = getenv("FAKE_PMU_QUIRK");

	return quirk && strcmp(quirk, name) == 0;
}

static unsigned type_of(int cpu)
{
	const char *const first_atom = getenv("FAKE_PMU_ATOM");

	return first_atom && cpu >= strtol(first_atom, NULL, 10) ? ATOM : CORE;
}

/* The software event that stands in, or -1. Only the second type of core counts stalls. */
static int stand_in(const struct perf_event_attr *attr, int cpu)
{
	const unsigned code = (unsigned)attr->config, named_type = (unsigned)(attr->config >> 32);

	if (attr->type != PERF_TYPE_HARDWARE && has_quirk("any-code"))
		return PERF_COUNT_SW_CPU_CLOCK;
	if (attr->type != PERF_TYPE_HARDWARE)
		return attr->type != type_of(cpu) ? -1
		       : code == CYCLES_CODE      ? PERF_COUNT_SW_CPU_CLOCK
		       : code == MISSES_CODE      ? PERF_COUNT_SW_PAGE_FAULTS
		                                  : -1;
	if (has_quirk("untyped") ? named_type != 0 : (named_type ? named_type : CORE) != type_of(cpu))
		return -1;
	if (code == PERF_COUNT_HW_CPU_CYCLES || code == PERF_COUNT_HW_INSTRUCTIONS ||
	    (code == PERF_COUNT_HW_STALLED_CYCLES_BACKEND && type_of(cpu) == ATOM))
		return PERF_COUNT_SW_CPU_CLOCK;
	if (code == PERF_COUNT_HW_CACHE_MISSES || code == PERF_COUNT_HW_CACHE_REFERENCES)
		return PERF_COUNT_SW_PAGE_FAULTS;
	return code == PERF_COUNT_HW_BRANCH_MISSES ? PERF_COUNT_SW_CONTEXT_SWITCHES : -1;
}

/* Returns 0 or the errno. */
static int translate(struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	const int software = attr->type >= FIRST_UNCORE ? PERF_COUNT_SW_CPU_CLOCK : stand_in(attr, cpu);

	if (attr->type >= FIRST_UNCORE && (attr->sample_period || attr->exclude_kernel || pid != -1))
		return EINVAL;
	if (software < 0)
		return ENOENT;
	if (attr->precise_ip > (type_of(cpu) == ATOM ? 1 : 2) || (attr->sample_period && has_quirk("no-interrupt")))
		return EOPNOTSUPP;
	if (leader >= 0 && counters_of_group[leader] == COUNTERS)
		return EINVAL;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = has_quirk("counts-nothing") ? PERF_COUNT_SW_DUMMY : (unsigned)software;
	if (attr->sample_period && has_quirk("never-interrupts")) {
		attr->freq = 0;
		attr->sample_period = 1ULL << 60;
	}
	attr->precise_ip = 0;
	return 0;
}

static void write_log(const struct perf_event_attr *attr, int cpu, int leader, long fd)
{
	const char *const path = getenv("FAKE_PMU_LOG");
	FILE *const log = path ? fopen(path, "ae") : NULL;

	if (!log)
		return;
	fprintf(log,
	        "{\"type\": %u, \"config\": %llu, \"cpu\": %d, \"precise\": %u, \"leader\": %d, \"fd\": %ld, "
	        "\"freq\": %u, \"period\": %llu}\n",
	        attr->type, attr->config, cpu, (unsigned)attr->precise_ip, leader, fd, (unsigned)attr->freq,
	        attr->sample_period);
	fclose(log);
}

long syscall(long number, ...)
{
	long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long arguments[6];
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < 6; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);
	if (number != SYS_perf_event_open || !arguments[0])
		return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);

	const struct perf_event_attr *const asked = (const void *)arguments[0];
	const int pid = (int)arguments[1], cpu = (int)arguments[2], leader = (int)arguments[3];
	const bool is_hardware = asked->type != PERF_TYPE_SOFTWARE && asked->type != PERF_TYPE_TRACEPOINT;
	struct perf_event_attr attr = *asked;

	if (is_hardware && (errno = translate(&attr, pid, cpu, leader)))
		return -1;

	const long fd = real(number, &attr, pid, cpu, leader, arguments[4]);
	if (fd < 0 || fd >= MAX_FDS)
		return fd;
	counters_of_group[fd] = 0;
	counters_of_group[leader >= 0 ? leader : fd] += is_hardware;
	if (is_hardware)
		write_log(asked, cpu, leader, fd);
	return fd;
}
