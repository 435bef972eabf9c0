/*
 * The PMUs that sysfs describes. The list never changes once it is loaded, so any thread may read it. A PMU's formats,
 * aliases and CPUs are read on demand. Names are matched in any letter case.
 */
#pragma once

#include "events/cpu_model.h"
#include "events/topdown_models.h"
#include "src/base/error.h"
#include "src/base/vector.h"

enum {
	MAX_CORE_TYPES = 4,
	PMU_CONFIGS = 3
};

enum pmu_kind {
	PMU_CORE,
	PMU_UNCORE, /* has a cpumask, in which one CPU represents each package or device */
	PMU_OTHER
};

/* What a PMU writes in place of samples, if ptop can decode it. */
enum trace_format {
	TRACE_NONE,
	TRACE_INTEL_PT,
	TRACE_CORESIGHT
};

/* One instance of a PMU, with its directory in sysfs. */
struct pmu_box {
	char *path;
	uint32_t type;
};

struct pmu {
	char *name;
	enum pmu_kind kind;
	/* Most PMUs have one box. A family such as uncore_imc has one for uncore_imc_0, uncore_imc_1 and so on. */
	VECTOR(struct pmu_box) boxes;
	bool is_numbered;                /* the PMU is one member of such a family */
	uint32_t core_index, core_types; /* a core PMU's index in pmus.cores, and the number of core PMUs */

	/* These are only for a core PMU. */
	struct cpu_model cpu;
	const struct topdown_model *topdown; /* NULL for an unknown CPU */
};

struct pmus {
	VECTOR(struct pmu) all;
	const struct pmu *cores[MAX_CORE_TYPES];
	size_t core_count;
	bool has_smt;
	bool is_mediated; /* KVM lends the core PMU to guests, which then start only if no event would count them */

	/* Tries an event, so that no message suggests one that the kernel refuses. With NULL, any event may be
	 * suggested. */
	bool (*can_measure)(const struct pmus *pmus, const char *event);
};

static inline bool pmus_can_measure(const struct pmus *pmus, const char *event)
{
	return !pmus->can_measure || pmus->can_measure(pmus, event);
}

/* `sysfs` is the mount point of sysfs. If nothing is mounted there, the list is empty. */
void pmus_load(struct pmus *pmus, const char *sysfs);
void pmus_deinit(struct pmus *pmus);

/* These return the PMU, or NULL. A name may omit the prefix "uncore_". */
const struct pmu *pmus_find(const struct pmus *pmus, const char *name);
const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type);

/*
 * Sets `cpus` to the CPUs on which the box's events can be opened now. Returns false if sysfs names none, in which case
 * any CPU will do.
 */
bool pmu_box_cpus(const struct pmu_box *box, id_vector *cpus);

enum trace_format pmu_trace_format(const struct pmu *pmu);

/* These append the names of the PMU's formats, or of its event aliases. */
void pmu_list_formats(const struct pmu *pmu, string_vector *names);
void pmu_list_aliases(const struct pmu *pmu, string_vector *names);

/* Returns the text of the file events/ALIAS, with a suffix such as ".unit" or "", or NULL. The caller frees it. */
char *pmu_read_alias(const struct pmu *pmu, const char *alias, const char *suffix);

/* Returns the number in one of the PMU's files, such as caps/slots, or 0 if there is none. */
uint64_t pmu_read_number(const struct pmu *pmu, const char *file);

/* Stores `value` in the config bits that `format` selects. `format` must be spelled as pmu_list_formats spells it. */
MUST_CHECK bool pmu_set_format(const struct pmu *pmu, const char *format, uint64_t value, uint64_t config[PMU_CONFIGS],
                               struct error *error);
