#include "events/vendor.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#include "src/base/text.h"

/* False past the last. */
static bool next_model(int *id, pfm_pmu_info_t *model)
{
	for (; *id < PFM_PMU_MAX; ++*id) {
		*model = (pfm_pmu_info_t){ .size = sizeof(*model) };
		if (pfm_get_pmu_info((pfm_pmu_t)*id, model) == PFM_SUCCESS) {
			++*id;
			return true;
		}
	}
	return false;
}

static bool is_own_core(const pfm_pmu_info_t *model)
{
	return model->is_present && model->type == PFM_PMU_TYPE_CORE;
}

/* Returns libpfm4's status. A type that the event already has an encoding for is left as it is. */
static int add_encoding(const struct pmus *pmus, const char *name, struct event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	const int status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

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
		.config = { attr.config, attr.config1, attr.config2 },
	};
	if (attr.exclude_user != attr.exclude_kernel)
		event->modifiers.levels = attr.exclude_user ? LEVEL_KERNEL : LEVEL_USER;
	return PFM_SUCCESS;
}

/* The other types of core know the name under their own models, and perhaps by other codes. */
static void add_other_cores(const struct pmus *pmus, const char *name, struct event *event)
{
	pfm_pmu_info_t model;

	for (int id = 0; next_model(&id, &model);) {
		AUTO_FREE char *in_full = easprintf("%s::%s", model.name, name);
		const size_t before = event->encoding_count;

		if (is_own_core(&model) && add_encoding(pmus, in_full, event) == PFM_SUCCESS &&
		    event->encoding_count > before && !event->encodings[before].pmu)
			event->encoding_count = before;
	}
}

static bool names_another_cpu(const char *name, size_t model_length)
{
	pfm_pmu_info_t model;

	for (int id = 0; next_model(&id, &model);)
		if (strlen(model.name) == model_length && strncasecmp(name, model.name, model_length) == 0)
			return !model.is_present;
	return false;
}

/* Models and attributes in small letters, events and unit masks in capitals: skl::MEM_LOAD_RETIRED.L3_MISS:c=1. */
static void spell(const char *name, struct event *event)
{
	text_copy(event->name, sizeof(event->name), name);
	for (char *part = event->name; *part;) {
		const size_t length = strcspn(part, ":.");
		const bool is_small = length == 1 || memchr(part, '=', length) || text_starts_with(part + length, "::");

		for (size_t i = 0; i < length; i++)
			part[i] = (char)(is_small ? tolower((unsigned char)part[i]) : toupper((unsigned char)part[i]));
		part += length + strspn(part + length, ":.");
	}
}

enum vendor_answer vendor_encode(const struct pmus *pmus, const char *name, struct event *event, const char **reason)
{
	const char *const after_model = strstr(name, "::");

	if (pfm_initialize() != PFM_SUCCESS)
		return VENDOR_UNKNOWN;

	const int status = add_encoding(pmus, name, event);
	if (status == PFM_SUCCESS) {
		if (!after_model && pmus->core_count > 1 && event->encodings->pmu && event_is_on_core(event))
			add_other_cores(pmus, name, event);
		spell(name, event);
		return VENDOR_ENCODED;
	}
	*reason = pfm_strerror(status);
	if (after_model && names_another_cpu(name, (size_t)(after_model - name)))
		return status == PFM_ERR_NOTFOUND ? VENDOR_OTHER_CPU : VENDOR_MISUSED;
	return status == PFM_ERR_NOTFOUND ? VENDOR_UNKNOWN : VENDOR_MISUSED;
}

static void visit_event(int index, void (*visit)(void *context, const char *name, const char *description),
                        void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS || event.equiv)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS || mask.type != PFM_ATTR_UMASK)
			continue;

		AUTO_FREE char *name = easprintf("%s.%s", event.name, mask.name);
		has_masks = true;
		if (!mask.equiv)
			visit(context, name, mask.desc);
	}
	if (!has_masks)
		visit(context, event.name, event.desc);
}

void vendor_for_each(void (*visit)(void *context, const char *name, const char *description), void *context)
{
	pfm_pmu_info_t model;

	if (pfm_initialize() != PFM_SUCCESS)
		return;
	for (int id = 0; next_model(&id, &model);)
		for (int index = is_own_core(&model) ? model.first_event : -1; index >= 0;
		     index = pfm_get_event_next(index))
			visit_event(index, visit, context);
}
