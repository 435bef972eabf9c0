#include "events/pmus.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/base/text.h"

static bool has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = easprintf("%s/%s", folder, name);

	return access(path, F_OK) == 0;
}

static struct pmu *find_exactly(const struct pmus *pmus, const char *name)
{
	vector_for_each(pmu, &pmus->all)
		if (strcasecmp(pmu->name, name) == 0)
			return pmu;
	return NULL;
}

static void add_box(struct pmus *pmus, const char *name, enum pmu_kind kind, const char *path, uint32_t type)
{
	if (!find_exactly(pmus, name))
		vector_push(&pmus->all, (struct pmu){ .name = estrdup(name), .kind = kind });

	struct pmu *const pmu = find_exactly(pmus, name);
	vector_push(&pmu->boxes, (struct pmu_box){ estrdup(path), type });
}

static void add_pmu(struct pmus *pmus, const char *root, const char *name)
{
	AUTO_FREE char *path = easprintf("%s/%s", root, name);
	const int64_t type = file_read_number(-1, "%s/type", path);
	const enum pmu_kind kind = strcmp(name, "cpu") == 0 || has_file(path, "cpus") ? PMU_CORE
	                           : has_file(path, "cpumask")                        ? PMU_UNCORE
	                                                                              : PMU_OTHER;
	const char *const suffix = strrchr(name, '_');
	uint64_t number;

	if (type < 0 || type > UINT32_MAX)
		return;
	add_box(pmus, name, kind, path, (uint32_t)type);
	if (kind != PMU_UNCORE || !suffix || !text_to_number(suffix + 1, &number))
		return;

	AUTO_FREE char *family = estrndup(name, (size_t)(suffix - name));
	find_exactly(pmus, name)->is_numbered = true;
	add_box(pmus, family, kind, path, (uint32_t)type);
}

static void identify_core(struct pmu *pmu, const char *sysfs, bool has_smt)
{
	id_vector cpus = { 0 };

	pmu_box_cpus(pmu->boxes.items, &cpus);
	pmu->cpu = cpu_model_of(sysfs, cpus.count ? cpus.items[0] : 0);
	pmu->topdown = topdown_model_find(pmu->cpu.id, pmu->name, has_smt);
	vector_deinit(&cpus);
}

static bool is_mediated_by(const char *sysfs, const char *module)
{
	AUTO_FREE char *setting = file_read("%s/module/%s/parameters/enable_mediated_pmu", sysfs, module);

	return setting && *setting == 'Y';
}

void pmus_load(struct pmus *pmus, const char *sysfs)
{
	AUTO_FREE char *root = easprintf("%s/bus/event_source/devices", sysfs);
	string_vector names = { 0 };

	*pmus = (struct pmus){ .has_smt = file_read_number(0, "%s/devices/system/cpu/smt/active", sysfs),
		               .is_mediated = is_mediated_by(sysfs, "kvm_intel") || is_mediated_by(sysfs, "kvm_amd") };
	file_list_names(&names, "%s", root);
	vector_for_each(name, &names)
		add_pmu(pmus, root, *name);
	string_vector_deinit(&names);

	vector_for_each(pmu, &pmus->all) {
		if (pmu->kind == PMU_CORE && pmus->core_count == MAX_CORE_TYPES)
			pmu->kind = PMU_OTHER;
		if (pmu->kind != PMU_CORE)
			continue;
		pmu->core_index = (uint32_t)pmus->core_count;
		pmus->cores[pmus->core_count++] = pmu;
		identify_core(pmu, sysfs, pmus->has_smt);
	}
	vector_for_each(pmu, &pmus->all)
		pmu->core_types = (uint32_t)pmus->core_count;
}

void pmus_deinit(struct pmus *pmus)
{
	vector_for_each(pmu, &pmus->all) {
		vector_for_each(box, &pmu->boxes)
			free(box->path);
		vector_deinit(&pmu->boxes);
		free(pmu->name);
	}
	vector_deinit(&pmus->all);
}

const struct pmu *pmus_find(const struct pmus *pmus, const char *name)
{
	AUTO_FREE char *full_name = easprintf("uncore_%s", name);
	const struct pmu *const pmu = find_exactly(pmus, name);

	return pmu ? pmu : find_exactly(pmus, full_name);
}

const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type)
{
	vector_for_each(pmu, &pmus->all)
		if (pmu->boxes.count == 1 && pmu->boxes.items->type == type)
			return pmu;
	return NULL;
}

bool pmu_box_cpus(const struct pmu_box *box, id_vector *cpus)
{
	AUTO_FREE char *list = file_read("%s/%s", box->path, has_file(box->path, "cpus") ? "cpus" : "cpumask");
	struct error ignored;

	/* The list is empty while all the PMU's CPUs are offline. */
	cpus->count = 0;
	if (list && !cpus_parse(list, cpus, &ignored))
		cpus->count = 0;
	return list;
}

void pmu_list_formats(const struct pmu *pmu, string_vector *names)
{
	file_list_names(names, "%s/format", pmu->boxes.items->path);
}

void pmu_list_aliases(const struct pmu *pmu, string_vector *names)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	string_vector files = { 0 };

	file_list_names(&files, "%s/events", pmu->boxes.items->path);
	vector_for_each(file, &files) {
		bool is_alias = true;

		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			is_alias &= strcmp(strchrnul(*file, '.'), suffixes[i]) != 0;
		if (is_alias)
			vector_push(names, estrdup(*file));
	}
	string_vector_deinit(&files);
}

char *pmu_read_alias(const struct pmu *pmu, const char *alias, const char *suffix)
{
	AUTO_FREE char *text = file_read("%s/events/%s%s", pmu->boxes.items->path, alias, suffix);

	return text ? estrdup(text_trim(text)) : NULL;
}

uint64_t pmu_read_number(const struct pmu *pmu, const char *file)
{
	AUTO_FREE char *text = file_read("%s/%s", pmu->boxes.items->path, file);

	return text ? strtoull(text, NULL, 0) : 0;
}

/* Reads a format file, such as "config:0-7,32-35". Returns false if it is malformed or names a word beyond config2. */
static bool read_format(const struct pmu *pmu, const char *format, size_t *word, uint64_t *mask)
{
	AUTO_FREE char *text = file_read("%s/format/%s", pmu->boxes.items->path, format);
	const char *const colon = text && text_starts_with(text, "config") ? strchr(text, ':') : NULL;
	id_vector bits = { 0 };
	struct error ignored;

	if (!colon)
		return false;
	*word = isdigit((unsigned char)colon[-1]) ? (size_t)(colon[-1] - '0') : 0;
	*mask = 0;

	const bool ok = cpus_parse(colon + 1, &bits, &ignored) && bits.items[bits.count - 1] < 64;
	vector_for_each(bit, &bits)
		*mask |= UINT64_C(1) << (*bit % 64);
	vector_deinit(&bits);
	return ok && *word < PMU_CONFIGS;
}

bool pmu_set_format(const struct pmu *pmu, const char *format, uint64_t value, uint64_t config[PMU_CONFIGS],
                    struct error *error)
{
	uint64_t mask;
	size_t word;

	if (!read_format(pmu, format, &word, &mask))
		return FAIL(error, ERROR_SYSTEM, "ptop cannot set '%s' of %s: it knows the words config to config2",
		            format, pmu->name);

	const uint64_t largest = UINT64_MAX >> (64 - __builtin_popcountll(mask));
	if (value > largest)
		return FAIL(error, ERROR_USAGE, "'%s' of %s can be at most %#" PRIx64 ", not %#" PRIx64, format,
		            pmu->name, largest, value);
	config[word] &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			config[word] |= mask & -mask;
	return true;
}

enum trace_format pmu_trace_format(const struct pmu *pmu)
{
	return strcmp(pmu->name, "intel_pt") == 0 ? TRACE_INTEL_PT
	       : strcmp(pmu->name, "cs_etm") == 0 ? TRACE_CORESIGHT
	                                          : TRACE_NONE;
}
