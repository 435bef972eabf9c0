/* What this kernel can do, and what it lets this user do: found once, by trying. */
#pragma once

#include <linux/perf_event.h>

#include "events/cpu_vendor.h"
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

/* What ptop does without the feature. */
const char *feature_fallback(enum feature feature);

enum paranoid_level {
	PARANOID_NOTHING_FORBIDDEN = -1,
	PARANOID_WHOLE_CPUS = 0,
	PARANOID_KERNEL = 1,
	PARANOID_USER_CODE = 2
};

/* How this user can get what that level permits, as a sentence to free. */
char *features_remedy(enum paranoid_level level);

/* Why this user lacks what that level permits, and the remedy, to free. */
char *features_explain(const struct features *features, enum paranoid_level level);

/* The inode number of ptop's pid namespace; 0 if that is the first, whose ids are the kernel's own. */
uint32_t own_pid_namespace(void);

/* The one call of perf_event_open. `leader_fd` is -1 outside a group. The descriptor closes on exec. */
int perf_open(struct perf_event_attr *attr, int32_t pid, int32_t cpu, int leader_fd, uint32_t flags);

/* kernel.perf_event_max_sample_rate, as it is now. */
uint64_t perf_max_frequency(void);

/* An event that counts nothing and that any user who may measure at all may open. */
struct perf_event_attr perf_dummy_attr(void);

/* PERF_FORMAT_LOST, which kernel headers have only from Linux 6.0. */
#define READ_FORMAT_LOST (UINT64_C(1) << 4)
