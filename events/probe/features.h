/*
 * Finds out, once and by trying, what this kernel supports and what it permits this user to do. This module also wraps
 * the perf_event_open system call.
 */
#pragma once

#include <linux/perf_event.h>

#include "events/cpu_model.h"
#include "src/base/error.h"

enum feature {
	FEATURE_CPU_WIDE,     /* may sample every task on a CPU */
	FEATURE_KERNEL,       /* may sample kernel code */
	FEATURE_KERNEL_NAMES, /* may see the addresses in /proc/kallsyms */
	FEATURE_KSYMBOL,
	FEATURE_CGROUP,
	FEATURE_BUILD_ID,
	FEATURE_LOST_COUNT,
	FEATURE_COUNT
};

struct features {
	bool has[FEATURE_COUNT];
	int32_t paranoid; /* kernel.perf_event_paranoid */
	enum cpu_vendor vendor;
};

/* Fails, naming the cause and its remedy, when nothing at all may be measured. */
MUST_CHECK bool features_probe(struct features *features, struct error *error);

/* Returns a sentence that says what ptop does without the feature. */
const char *feature_fallback(enum feature feature);

/* Values of kernel.perf_event_paranoid, named for what each permits. */
enum paranoid_level {
	PARANOID_NOTHING_FORBIDDEN = -1,
	PARANOID_WHOLE_CPUS = 0,
	PARANOID_KERNEL = 1,
	PARANOID_USER_CODE = 2
};

/* Returns a sentence on how this user can get what `level` permits. The caller frees it. */
char *features_remedy(enum paranoid_level level);

/* Returns why this user lacks what `level` permits, with the remedy. The caller frees it. */
char *features_explain(const struct features *features, enum paranoid_level level);

/* Returns the inode number of ptop's pid namespace, or 0 for the initial namespace, whose pids are the kernel's own. */
uint32_t own_pid_namespace(void);

/* Calls perf_event_open with close-on-exec. No other code makes that call. `leader_fd` is -1 outside a group. */
int perf_open(struct perf_event_attr *attr, int32_t pid, int32_t cpu, int leader_fd, uint32_t flags);

/* Returns the current value of kernel.perf_event_max_sample_rate. */
uint64_t perf_max_frequency(void);

/* Returns the attr of an event that counts nothing, which any user who may measure at all can open. */
struct perf_event_attr perf_dummy_attr(void);
