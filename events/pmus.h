/*
 * The PMUs that sysfs describes. The list never changes once it is loaded, so any thread may read it. Their formats,
 * aliases and CPUs are read when they are asked for. Names are matched in any letter case.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

enum {
	MAX_CORE_TYPES = 4,
	PMU_CONFIGS = 3
};

enum pmu_kind {
	PMU_CORE,
	PMU_UNCORE, /* it has a cpumask: one CPU stands for each package or device */
	PMU_OTHER
};

struct pmu_box {
	char *path;
	uint32_t type;
};

struct pmu {
	char *name;
	enum pmu_kind kind;
	VECTOR(struct pmu_box) boxes;    /* one; uncore_imc, though, stands for uncore_imc_0, uncore_imc_1 and so on */
	bool is_numbered;                /* it is one of those */
	uint32_t core_index, core_types; /* of a core: it is the first, second ... of so many */
};

struct pmus {
	VECTOR(struct pmu) all;
	const struct pmu *cores[MAX_CORE_TYPES];
	size_t core_count;
};

/* `sysfs` is where that is mounted. Without it there are none. */
void pmus_load(struct pmus *pmus, const char *sysfs);
void pmus_deinit(struct pmus *pmus);

/* These give NULL if there is none. A name may lack its "uncore_". */
const struct pmu *pmus_find(const struct pmus *pmus, const char *name);
const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type);

/* The CPUs to open its events on, as of now. False if it names none, so that any will do. */
bool pmu_box_cpus(const struct pmu_box *box, id_vector *cpus);

/* These append names. */
void pmu_list_formats(const struct pmu *pmu, string_vector *names);
void pmu_list_aliases(const struct pmu *pmu, string_vector *names);

/* The text of an alias's file, or of that with a suffix such as ".unit", to free; NULL if there is none. */
char *pmu_read_alias(const struct pmu *pmu, const char *alias, const char *suffix);

/* Puts the value into the bits that the format stands for. It is spelled as pmu_list_formats spells it. */
MUST_CHECK bool pmu_set_format(const struct pmu *pmu, const char *format, uint64_t value, uint64_t config[PMU_CONFIGS],
                               struct error *error);
