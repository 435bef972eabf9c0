/* Identifies a CPU. The kernel's generic events mean different things to each vendor, and raw codes to each model. */
#pragma once

#include "src/base/util.h"

enum cpu_vendor {
	VENDOR_UNKNOWN,
	VENDOR_INTEL,
	VENDOR_AMD,
	VENDOR_ARM, /* any CPU of the Arm architecture */
	VENDOR_COUNT
};

struct cpu_model {
	char id[64];   /* as perf writes it: "GenuineIntel-6-8F-8", or Arm's MIDR; empty if unknown */
	char name[52]; /* the brand, or empty */
};

/* Returns the model of one of this machine's CPUs. As in perf, the variable PERF_CPUID overrides it. */
struct cpu_model cpu_model_of(const char *sysfs, int32_t cpu);

enum cpu_vendor cpu_vendor_of_host(void);

/* Returns the vendor for the `id` of a model. */
enum cpu_vendor cpu_vendor_of_id(const char *id);
