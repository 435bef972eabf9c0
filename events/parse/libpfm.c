#include "events/parse/libpfm.h"

#include <ctype.h>
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#include "src/base/text.h"

/*
 * The functions of libpfm4. It is loaded only for names that nothing else knows, as relocating its tables takes 2 MB.
 */
struct pfm {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_strerror) *strerror;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
};

/* Loads libpfm4, which is never unloaded. Returns false if it is not installed, and dlerror then says why. */
static bool load(struct pfm *pfm)
{
	void *const library = dlopen("libpfm.so.4", RTLD_NOW);

#define FIND(name) (pfm->name = (__typeof__(pfm->name))dlsym(library, "pfm_" #name))
	return library && FIND(initialize) && FIND(strerror) && FIND(get_pmu_info) && FIND(get_event_next) &&
	       FIND(get_event_info) && FIND(get_event_attr_info) && FIND(get_os_event_encoding);
#undef FIND
}

/* Gets the next PMU model from `*id` on. Returns false after the last, which may be beyond this build's PFM_PMU_MAX. */
static bool next_model(const struct pfm *pfm, int *id, pfm_pmu_info_t *model)
{
	int status;

	do {
		*model = (pfm_pmu_info_t){ .size = sizeof(*model) };
		status = pfm->get_pmu_info((pfm_pmu_t)(*id)++, model);
	} while (status == PFM_ERR_NOTSUPP);
	return status == PFM_SUCCESS;
}

static bool is_own_core(const pfm_pmu_info_t *model)
{
	return model->is_present && model->type == PFM_PMU_TYPE_CORE;
}

/* Corrects the codes in which libpfm4 4.13 differs from Intel's tables. `name` is libpfm4's fully qualified name. */
static uint64_t correct(const char *name, uint64_t config)
{
	static const struct {
		const char *models, *event;
		uint16_t wrong, right;
	} corrections[] = {
		{ "icl icx spr", "::TOPDOWN:BACKEND_BOUND_SLOTS:", 0x200, 0x2a4 },
		{ "spr", "::TOPDOWN:BAD_SPEC_SLOTS:", 0x400, 0x4a4 },
		{ "icl icx spr", "::TOPDOWN:BR_MISPREDICT_SLOTS:", 0x800, 0x8a4 },
		{ "spr", "::TOPDOWN:MEMORY_BOUND_SLOTS:", 0x1000, 0x10a4 },
		{ "spr", "::MEM_TRANS_RETIRED:STORE_SAMPLE:", 0x3cd, 0x2cd },
		{ "icl icx", "::MEM_LOAD_MISC_RETIRED:UC:", 0x4c4, 0x4d4 },
	};
	AUTO_FREE char *model = estrndup(name, strcspn(name, ":"));

	for (size_t i = 0; i < ARRAY_SIZE(corrections); i++)
		if (strstr(corrections[i].models, model) && strstr(name, corrections[i].event) &&
		    (uint16_t)config == corrections[i].wrong)
			return config - corrections[i].wrong + corrections[i].right;
	return config;
}

/* Adds the encoding of `name` unless the event already has one of that type. Returns libpfm4's status. */
static int add_encoding(const struct pfm *pfm, const struct pmus *pmus, const char *name, struct event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	AUTO_FREE char *full_name = NULL;
	pfm_perf_encode_arg_t argument = { .attr = &attr, .fstr = &full_name, .size = sizeof(argument) };
	const int status = pfm->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

	if (status != PFM_SUCCESS)
		return status;
	if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT)
		return PFM_ERR_NOTFOUND;
	for (size_t i = 0; i < event->encoding_count; i++)
		if (event->encodings[i].type == attr.type || i + 1 == MAX_CORE_TYPES)
			return PFM_SUCCESS;
	event->encodings[event->encoding_count++] = (struct encoding){
		.pmu = pmus_find_type(pmus, attr.type),
		.type = attr.type,
		.config = { correct(full_name, attr.config), attr.config1, attr.config2 },
	};
	if (attr.exclude_user != attr.exclude_kernel)
		event->modifiers.levels = attr.exclude_user ? LEVEL_KERNEL : LEVEL_USER;
	return PFM_SUCCESS;
}

/* Adds encodings for a hybrid CPU's other core types, which have their own models and may use other codes. */
static void add_other_cores(const struct pfm *pfm, const struct pmus *pmus, const char *name, struct event *event)
{
	pfm_pmu_info_t model;

	for (int id = 0; next_model(pfm, &id, &model);) {
		AUTO_FREE char *full_name = easprintf("%s::%s", model.name, name);
		const size_t before = event->encoding_count;

		if (is_own_core(&model) && add_encoding(pfm, pmus, full_name, event) == PFM_SUCCESS &&
		    event->encoding_count > before && !event->encodings[before].pmu)
			event->encoding_count = before;
	}
}

static bool names_another_cpu(const struct pfm *pfm, const char *name, size_t model_length)
{
	pfm_pmu_info_t model;

	for (int id = 0; next_model(pfm, &id, &model);)
		if (strlen(model.name) == model_length && strncasecmp(name, model.name, model_length) == 0)
			return !model.is_present;
	return false;
}

/*
 * Names the event with models and attributes in lower case, and events and unit masks in upper case, as in
 * skl::MEM_LOAD_RETIRED.L3_MISS:c=1.
 */
static void set_normalized_name(const char *name, struct event *event)
{
	text_copy(event->name, sizeof(event->name), name);
	for (char *part = event->name; *part;) {
		const size_t length = strcspn(part, ":.");
		const bool is_lower = length == 1 || memchr(part, '=', length) || text_starts_with(part + length, "::");

		for (size_t i = 0; i < length; i++)
			part[i] = (char)(is_lower ? tolower((unsigned char)part[i]) : toupper((unsigned char)part[i]));
		part += length + strspn(part + length, ":.");
	}
}

enum libpfm_answer libpfm_encode(const struct pmus *pmus, const char *name, struct event *event, const char **reason)
{
	const char *const after_model = strstr(name, "::");
	struct pfm pfm[1];

	if (!load(pfm)) {
		*reason = dlerror();
		return LIBPFM_MISUSED;
	}
	if (pfm->initialize() != PFM_SUCCESS)
		return LIBPFM_UNKNOWN;

	const int status = add_encoding(pfm, pmus, name, event);
	if (status == PFM_SUCCESS) {
		if (!after_model && pmus->core_count > 1 && event->encodings->pmu && event_is_on_core(event))
			add_other_cores(pfm, pmus, name, event);
		set_normalized_name(name, event);
		return LIBPFM_ENCODED;
	}
	*reason = pfm->strerror(status);
	if (after_model && names_another_cpu(pfm, name, (size_t)(after_model - name)))
		return status == PFM_ERR_NOTFOUND ? LIBPFM_OTHER_CPU : LIBPFM_MISUSED;
	return status == PFM_ERR_NOTFOUND ? LIBPFM_UNKNOWN : LIBPFM_MISUSED;
}

/* On an Intel CPU that it does not know, libpfm4 has only the few events that all of them have. */
bool libpfm_knows_cpu(void)
{
	pfm_pmu_info_t model;
	struct pfm pfm[1];

	if (!load(pfm) || pfm->initialize() != PFM_SUCCESS)
		return false;
	for (int id = 0; next_model(pfm, &id, &model);)
		if (is_own_core(&model) && model.pmu != PFM_PMU_INTEL_X86_ARCH)
			return true;
	return false;
}

static void visit_event(const struct pfm *pfm, int index,
                        void (*visit)(void *context, const char *name, const char *description), void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm->get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS || event.equiv)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm->get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;

		AUTO_FREE char *name = easprintf("%s.%s", event.name, mask.name);
		has_masks = true;
		if (!mask.equiv)
			visit(context, name, mask.desc);
	}
	if (!has_masks)
		visit(context, event.name, event.desc);
}

void libpfm_for_each(void (*visit)(void *context, const char *name, const char *description), void *context)
{
	pfm_pmu_info_t model;
	struct pfm pfm[1];

	if (!load(pfm) || pfm->initialize() != PFM_SUCCESS)
		return;
	for (int id = 0; next_model(pfm, &id, &model);)
		for (int index = is_own_core(&model) ? model.first_event : -1; index >= 0;
		     index = pfm->get_event_next(index))
			visit_event(pfm, index, visit, context);
}
