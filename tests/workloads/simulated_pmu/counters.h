/* The simulated events, and the rules by which Linux 6.12 accepts them and gives them counters. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>

#include "machine.h"

enum {
	MAX_FDS = 4096,
	MAX_SCHEDULED = 64,
	GENERIC = 0xfff000, /* is added to the config of a generic event, which gives its code */
	SLOTS = 0x400,
	MEM_LOADS = 0x1cd,
	MEM_LOADS_AUX = 0x8203,
	BRANCH_BRS = 0xc4,
	TURN_NS = 4000000
};

static struct counter {
	bool is_open, is_enabled, has_failed;
	struct perf_event_attr attr;
	uint32_t type;
	uint64_t code, id;
	uint64_t usable; /* a mask of the hardware counters that it can have */
	int pid, cpu, leader, ring;
	double count, since_sample;
	uint64_t enabled_ns, running_ns;
} counters[MAX_FDS];
static int fd_limit;

#define for_each_counter(each)                                                                                         \
	for (__typeof__(counters + 0) each = counters; (each) < counters + fd_limit; (each)++)                         \
		if ((each)->is_open)

struct schedule {
	uint64_t masks[MAX_SCHEDULED];
	size_t count;
};

/* Finds a counter for an event, moving others if need be. `owners` has the event of each counter, plus one. */
static bool assign(const struct schedule *schedule, size_t event, size_t owners[64], uint64_t *tried)
{
	for (size_t bit = 0; bit < 64; bit++) {
		if (!((schedule->masks[event] & ~*tried) >> bit & 1))
			continue;
		*tried |= UINT64_C(1) << bit;
		if (!owners[bit] || assign(schedule, owners[bit] - 1, owners, tried)) {
			owners[bit] = event + 1;
			return true;
		}
	}
	return false;
}

static bool schedule_fits(const struct schedule *schedule)
{
	size_t owners[64] = { 0 };

	for (size_t i = 0; i < schedule->count; i++)
		if (!assign(schedule, i, owners, &(uint64_t){ 0 }))
			return false;
	return true;
}

/* Adds a whole group, or returns false and adds nothing. */
static bool schedule_add(struct schedule *schedule, int leader)
{
	struct schedule more = *schedule;

	for_each_counter(member)
		if (member->leader == leader && more.count < MAX_SCHEDULED)
			more.masks[more.count++] = member->usable;
	if (!schedule_fits(&more))
		return false;
	*schedule = more;
	return true;
}

/* The NMI watchdog counts cycles all the time. */
static struct schedule schedule_begin(uint32_t type)
{
	return (struct schedule){ { (uint64_t)machine_value("counters", type, GENERIC, ANY) },
		                  machine_has("watchdog", type) };
}

static int check_intel(const struct counter *new, const struct counter *leader)
{
	const bool is_slots_member = machine_has("slots", new->type) && (new->code & ~0x700ULL) == 0x8000;
	bool has_aux = false;

	if (is_slots_member && (new->attr.sample_period || leader->code != SLOTS || leader->attr.sample_period))
		return EINVAL;
	for_each_counter(member)
		has_aux |= member->leader == new->leader && member->code == MEM_LOADS_AUX;
	return machine_has("mem-loads-aux", new->type) &&
	                       new->code == MEM_LOADS &&new->attr.sample_type &PERF_SAMPLE_DATA_SRC && !has_aux
	               ? ENODATA
	               : 0;
}

/* Returns 0 or the errno. The counter is not open yet. The kernel checks a group only against an empty PMU. */
static int counter_check(const struct counter *new)
{
	const struct perf_event_attr *const attr = &new->attr;
	const struct counter *const leader = &counters[new->leader];
	struct schedule alone = { { new->usable }, 1 };

	if (!new->usable ||
	    (new->cpu >= 0 && machine_has("is-core", new->type) && new->type != machine_core_type(new->cpu)))
		return ENOENT;
	for_each_counter(other)
		if (machine_has("traces", new->type) && other->type == new->type && other->pid == new->pid &&
		    other->cpu == new->cpu)
			return EBUSY;
	if (machine_has("no-exclude", new->type) && (attr->exclude_user || attr->exclude_kernel || attr->exclude_guest))
		return EINVAL;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && machine_has("brs", new->type) &&
	    (new->code != BRANCH_BRS || attr->freq))
		return EINVAL;
	if (leader->type != new->type || leader->pid != new->pid || leader->cpu != new->cpu ||
	    !schedule_add(&alone, new->leader))
		return EINVAL;
	return check_intel(new, leader);
}
