/*
 * The events and formulas of top-down analysis, with one table for each type of core. Top-down analysis divides the
 * pipeline's slots, of which a core has a fixed number in each cycle, by what became of them.
 */
#pragma once

#include "src/base/util.h"

enum topdown_category {
	TOPDOWN_SLOTS, /* all of them */

	TOPDOWN_RETIRING,
	TOPDOWN_BAD_SPECULATION,
	TOPDOWN_FRONTEND,
	TOPDOWN_BACKEND,
	TOPDOWN_SMT,

	/* Level 2 divides each of the first four in two. A model measures the first part, and the second is the rest.
	 */
	TOPDOWN_HEAVY,
	TOPDOWN_LIGHT,
	TOPDOWN_MISPREDICTS,
	TOPDOWN_CLEARS,
	TOPDOWN_FETCH_LATENCY,
	TOPDOWN_FETCH_BANDWIDTH,
	TOPDOWN_MEMORY,
	TOPDOWN_CORE,
	TOPDOWN_CATEGORIES,

	TOPDOWN_FIRST_OF_LEVEL_2 = TOPDOWN_HEAVY
};

/* An ordinary event, which can be sampled. */
struct topdown_event {
	const char *name; /* as in perf, in lower case */
	uint64_t code;
	enum {
		OF_SLOTS,
		OF_CYCLES,
		OF_RESTARTS /* of the pipeline, or what is as rare */
	} unit;
};

struct topdown_model {
	const char *name;
	uint32_t width;                     /* slots in a cycle; 0 if the PMU's caps/slots has them */
	const struct topdown_event *events; /* a NULL name ends them */

	/*
	 * The number of slots in each category, or NULL. These are formulas of metrics, in which braces have an event,
	 * "cycles", "width", or the name of a category's metric.
	 */
	const char *formulas[TOPDOWN_CATEGORIES];
};

/* Returns the model of the cores that the PMU of this name counts on a CPU with this id, or NULL. */
const struct topdown_model *topdown_model_find(const char *cpu_id, const char *pmu_name, bool has_smt);

/* Finds an event by its name, in any letter case. `model` may be NULL. Returns NULL if there is none. */
const struct topdown_event *topdown_model_event(const struct topdown_model *model, const char *name);

/*
 * Returns about how often a second the event with this code can occur in one thread, or 0 if the model lacks it. A
 * stall that is absent at first may take all slots a moment later, so its period must not follow a measured rate far
 * down.
 */
double topdown_model_peak_rate(const struct topdown_model *model, uint64_t code);

/*
 * From Ice Lake on, Intel's large cores divide their slots by themselves. These events count exactly, but take no
 * samples, and open only in a group that the first leads.
 */
#define SLOTS_CODE UINT64_C(0x400)

struct slots_event {
	const char *alias;
	uint64_t code;
	const char *sampled;      /* the ordinary event that stands in for it */
	uint32_t slots_per_count; /* of that event */
};

/* Returns the event that counts exactly what an event with a name such as "cpu/uops_retired.slots/" samples, or NULL.
 */
const struct slots_event *slots_event_for(const char *sampled);

/* Returns whether this code of an Intel core needs `slots` as its leader. */
bool slots_code_is_member(uint64_t code);
