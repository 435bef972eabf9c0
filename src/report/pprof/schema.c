#include "src/report/pprof/schema.h"

const char *const pprof_dso_kinds[] = { "file", "vdso",  "jit",   "kernel",      "modules",
	                                "bpf",  "label", "other", "interpreted", NULL };
const char *const pprof_dso_errors[] = { "none",      "stripped",   "gone",      "denied",      "changed",
	                                 "not-elf",   "damaged",    "too-big",   "hidden",      "generated",
	                                 "foreign",   "unmapped",   "elsewhere", "unproven",    "no-descriptors",
	                                 "no-memory", "unreadable", "go-table",  "parser-died", "parser-hung",
	                                 "no-helper", NULL };
const char *const pprof_vendors[] = { "unknown", "intel", "amd", "arm", NULL };
const char *const pprof_roles[] = { "asked", "for-metric", "companion", "auxiliary", NULL };
const char *const pprof_mark_kinds[] = { "restart", "reboot", "suspend", "clock", NULL };
const char *const pprof_stack_modes[] = { "none", "fp", "dwarf", NULL };
const char *const pprof_sample_attr_kinds[] = { "none", "data", "branch", NULL };
const char *const pprof_metric_states[] = { "automatic", "asked", "hidden", NULL };

_Static_assert(ARRAY_SIZE(pprof_dso_kinds) == DSO_KIND_COUNT + 1 && ARRAY_SIZE(pprof_dso_errors) == DSO_ERROR_COUNT + 1,
               "each value has a name");
