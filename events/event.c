#include "events/event.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "src/base/text.h"

static bool counts_the_same(const struct event *a, const struct event *b)
{
	const struct encoding *const first = a->encodings, *const second = b->encodings;

	if (a->modifiers.levels != b->modifiers.levels || a->only_on != b->only_on || strcmp(a->filter, b->filter) != 0)
		return false;
	if (a->generic && a->generic == b->generic)
		return true;
	if (a->is_traced || b->is_traced)
		return a->is_traced == b->is_traced && a->sample_attr == b->sample_attr;
	if (event_computed(a) || event_computed(b))
		return false;
	return first->type == second->type && memcmp(first->config, second->config, sizeof(first->config)) == 0 &&
	       (!event_is_uncore(a) || first->pmu == second->pmu);
}

static bool is_as_precise(const struct event *a, const struct event *b)
{
	return a->modifiers.precision == b->modifiers.precision &&
	       a->modifiers.most_precise == b->modifiers.most_precise;
}

bool events_add(event_vector *events, const struct event *event, struct error *error)
{
	size_t asked = 0;

	vector_for_each(other, events) {
		if (strcmp(other->name, event->name) == 0)
			return FAIL(error, ERROR_USAGE,
			            "the event '%s' is given twice. Leave one out, or tell them apart with /name=NAME/",
			            event->name);
		if (event_computed(event) && other->generic == event->generic)
			return FAIL(error, ERROR_USAGE, "the event '%s' is given twice. Leave one out",
			            event->generic->name);
		if (!other->is_renamed && !event->is_renamed && counts_the_same(other, event) &&
		    is_as_precise(other, event))
			return FAIL(error, ERROR_USAGE,
			            "the event '%s' is given twice: '%s' is a duplicate. Leave one out", other->name,
			            event->name);
		asked += other->role != ROLE_COMPANION;
	}
	if (asked + (event->role != ROLE_COMPANION) > MAX_ASKED_EVENTS)
		return FAIL(error, ERROR_USAGE, "'%s' is one more than the limit of %d events", event->name,
		            MAX_ASKED_EVENTS);
	vector_push(events, *event);
	return true;
}

struct event *events_find_name(const event_vector *events, const char *name)
{
	struct event *found = NULL;

	vector_for_each(event, events)
		if (strcmp(event->name, name) == 0 || (!found && strcasecmp(event->name, name) == 0))
			found = event;
	return found;
}

struct event *events_find_id(const event_vector *events, uint32_t id)
{
	vector_for_each(event, events)
		if (event->id == id)
			return event;
	return NULL;
}

struct event *events_find_computed(const event_vector *events, enum computed_event computed)
{
	vector_for_each(event, events)
		if (event_computed(event) == computed)
			return event;
	return NULL;
}

struct event *events_first_wait(const event_vector *events)
{
	vector_for_each(event, events)
		if (event_is_wait(event))
			return event;
	return NULL;
}

struct event *events_first_clock(const event_vector *events)
{
	vector_for_each(event, events)
		if (event_is_clock(event) && !event->counts_only)
			return event;
	return NULL;
}

struct event *events_find_sample_attr(const event_vector *events, enum sample_attr_kind kind)
{
	vector_for_each(event, events)
		if (event->sample_attr == kind)
			return event;
	return NULL;
}

struct event *events_find_traced(const event_vector *events, enum sample_attr_kind kind)
{
	vector_for_each(event, events)
		if (event->is_traced && event->sample_attr == kind)
			return event;
	return NULL;
}

struct event *events_find_like(const event_vector *events, const struct event *wanted)
{
	struct event *found = NULL;

	vector_for_each(event, events)
		if (counts_the_same(event, wanted) &&
		    (!found || (is_as_precise(event, wanted) && !is_as_precise(found, wanted))))
			found = event;
	return found;
}

const struct event *events_first_sampled(const event_vector *events)
{
	vector_for_each(event, events)
		if (!event->counts_only)
			return event;
	return events->items;
}

uint64_t events_mask(const event_vector *events)
{
	uint64_t mask = 0;

	vector_for_each(event, events)
		mask |= EVENT_BIT(event->id);
	return mask;
}

void modifiers_append(const struct modifiers *modifiers, char *to, size_t size)
{
	static const char letters[] = "ukhGH";

	for (size_t i = 0; letters[i]; i++)
		if (modifiers->levels & BIT(i))
			text_append(to, size, "%c", letters[i]);
	text_append(to, size, "%.*s%s", (int)modifiers->precision, "ppp", modifiers->most_precise ? "P" : "");
}

const char *event_title(const struct event *event)
{
	const struct generic_event *const generic = event->generic;

	if (event->is_traced)
		return event->sample_attr ? "Taken" : "Traced";
	return generic && generic->title && generic_find(event->name, NULL) == generic ? generic->title : event->name;
}

static bool is_software(const struct event *event, uint64_t config)
{
	return event->encodings->type == PERF_TYPE_SOFTWARE && event->encodings->config[0] == config;
}

bool event_is_clock(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_CPU_CLOCK) || is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_counts_switches(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) && !event_is_wait(event);
}

struct event event_of_branches(void)
{
	return (struct event){
		.name = "branch-records",
		.encodings = { { .type = PERF_TYPE_SOFTWARE, .config = { PERF_COUNT_SW_DUMMY }, .absent = true } },
		.encoding_count = 1,
		.rate.period = 1,
		.asked_rate.period = 1,
		.role = ROLE_COMPANION,
		.sample_attr = SAMPLE_ATTR_BRANCH
	};
}

struct event event_of_trace(enum sample_attr_kind kind)
{
	struct event event = event_of_branches();

	text_copy(event.name, sizeof(event.name), kind ? "traced-branches" : "traced-instructions");
	event.role = kind ? ROLE_COMPANION : ROLE_ASKED;
	event.sample_attr = kind;
	event.is_traced = true;
	return event;
}

bool event_may_have_addresses(const struct event *event)
{
	const struct pmu *const pmu = event->encodings->pmu;

	return (pmu && pmu->name && strcmp(pmu->name, "ibs_op") == 0) ||
	       is_software(event, PERF_COUNT_SW_PAGE_FAULTS) || is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	       is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MAJ) || event->encodings->type == PERF_TYPE_BREAKPOINT ||
	       (!event_is_software(event) && !event->counts_only && event->encodings->precision &&
	        !(event->generic && event->generic->type == PERF_TYPE_HARDWARE &&
	          !strstr(event->generic->name, "cache")));
}

bool event_is_software(const struct event *event)
{
	return event->encodings->type == PERF_TYPE_SOFTWARE || event->encodings->type == PERF_TYPE_TRACEPOINT;
}

bool event_can_be_filtered(const struct event *event)
{
	const struct pmu *const pmu = event->encodings->pmu;

	return !event->counts_only && !event->is_traced && event->encodings->type != PERF_TYPE_TRACEPOINT &&
	       !(pmu && (strcmp(pmu->name, "kprobe") == 0 || strcmp(pmu->name, "uprobe") == 0));
}

bool event_is_on_core(const struct event *event)
{
	return !event_is_software(event) && (!event->encodings->pmu || event->encodings->pmu->kind == PMU_CORE);
}

/* AMD's instruction-based sampling (IBS) has PMUs of its own. */
static bool is_ibs(const struct encoding *encoding)
{
	return encoding->pmu && text_starts_with(encoding->pmu->name, "ibs_");
}

bool event_is_tuned(const struct event *event)
{
	return event->rate.frequency && !event->counts_only && event->encodings->type != PERF_TYPE_BREAKPOINT &&
	       (event_is_on_core(event) || is_ibs(event->encodings));
}

bool encoding_is_precise(const struct encoding *encoding)
{
	return is_ibs(encoding) ||
	       (encoding->precision && encoding->type != PERF_TYPE_SOFTWARE && encoding->type != PERF_TYPE_TRACEPOINT);
}

bool event_is_uncore(const struct event *event)
{
	return event->encodings->pmu && event->encodings->pmu->kind == PMU_UNCORE;
}

bool event_needs_kernel(const struct event *event)
{
	const uint32_t levels = event->modifiers.levels;

	if (event_is_wait(event))
		return false;
	return (levels & (LEVEL_KERNEL | LEVEL_HYPERVISOR) && !(levels & LEVEL_USER)) ||
	       event->encodings->type == PERF_TYPE_TRACEPOINT || event_is_syscalls(event) ||
	       is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) || is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

const struct encoding *event_encoding_on(const struct event *event, const struct pmu *core)
{
	event_for_each_encoding(encoding, event) {
		const struct pmu *const pmu = encoding->pmu;

		if (!encoding->absent && (!pmu || pmu->kind == PMU_OTHER ||
		                          (pmu->kind == PMU_CORE && (pmu == core || pmu->core_types == 1))))
			return encoding;
	}
	return NULL;
}

bool event_is_led_by(const struct event *event, const struct event *leader)
{
	event_for_each_encoding(own, event)
		event_for_each_encoding(other, leader)
			if (own->leader && !own->absent && !other->absent && other->type == own->type &&
			    other->config[0] == own->leader)
				return true;
	return false;
}

uint32_t event_partial_cores(const struct event *event)
{
	const struct pmu *const first = event->encodings->pmu;
	uint32_t cores = 0;

	if (!first || first->kind != PMU_CORE)
		return 0;
	event_for_each_encoding(encoding, event)
		if (!encoding->absent)
			cores |= BIT(encoding->pmu->core_index);
	return cores == BIT(first->core_types) - 1 ? 0 : cores;
}
