#include "events/perf_data/attrs.h"

#include <inttypes.h>

#include "src/base/text.h"

/* The period that simpleperf gives a counter that is only read with its group leader. */
#define ENDLESS_PERIOD (UINT64_C(1) << 62)

struct counter_id {
	uint64_t id;
	size_t attr; /* an index */
};

void recorded_attrs_init(struct recorded_attrs *attrs)
{
	*attrs = (struct recorded_attrs){ 0 };
	map_init(&attrs->by_id, sizeof(uint64_t), sizeof(struct counter_id));
}

void recorded_attrs_deinit(struct recorded_attrs *attrs)
{
	vector_deinit(attrs);
	map_deinit(&attrs->by_id);
	strings_deinit(&attrs->names);
}

void recorded_attrs_add_id(struct recorded_attrs *attrs, uint64_t id, size_t index)
{
	attrs->is_too_large |= attrs->by_id.count == MAX_RECORDED_IDS && !map_find(&attrs->by_id, &id);
	if (index < attrs->count && !attrs->is_too_large)
		((struct counter_id *)map_insert(&attrs->by_id, &id, NULL))->attr = index;
}

/* Fields that an older attr lacks are zero, and fields that a newer attr adds are ignored. */
void recorded_attrs_add(struct recorded_attrs *attrs, struct cursor attr, struct cursor ids)
{
	struct recorded_attr recorded = { 0 };

	attrs->is_too_large |= attrs->count == MAX_RECORDED_ATTRS;
	if (attr.left < PERF_ATTR_SIZE_VER0 || attrs->is_too_large)
		return;
	cursor_read(&attr, &recorded.attr, MIN(attr.left, sizeof(recorded.attr)));
	recorded.layout = record_layout_of_attr(&recorded.attr);
	vector_push(attrs, recorded);
	while (ids.left >= sizeof(uint64_t))
		recorded_attrs_add_id(attrs, cursor_u64(&ids), attrs->count - 1);
}

const struct recorded_attr *recorded_attrs_find(const struct recorded_attrs *attrs, uint64_t id)
{
	const struct counter_id *const counter = map_find(&attrs->by_id, &id);

	return counter ? &attrs->items[counter->attr] : NULL;
}

void recorded_attrs_set_name(struct recorded_attrs *attrs, size_t index, const char *name)
{
	AUTO_FREE char *truncated = estrndup(name, MAX_RECORDED_NAME);

	attrs->items[index].name = strings_intern(&attrs->names, truncated);
}

void recorded_attrs_name_tracepoint(struct recorded_attrs *attrs, uint64_t id, const char *name)
{
	vector_for_each(recorded, attrs)
		if (recorded->attr.type == PERF_TYPE_TRACEPOINT && recorded->attr.config == id && !recorded->name)
			recorded_attrs_set_name(attrs, (size_t)(recorded - attrs->items), name);
}

void recorded_attrs_set_group(struct recorded_attrs *attrs, uint32_t leader, uint32_t members)
{
	for (size_t i = leader; i < attrs->count && i - leader < members; i++)
		attrs->items[i].group = leader + 1;
}

/* Returns whether the attr is a hardware tracer, or a dummy event that only reports tasks and mappings. */
static bool takes_no_samples(const struct recorded_attr *recorded)
{
	static const char *const tracers[] = { "intel_pt", "intel_bts", "cs_etm", "cs-etm", "arm_spe", "hisi_ptt" };

	for (size_t i = 0; recorded->name && i < ARRAY_SIZE(tracers); i++)
		if (text_starts_with(recorded->name, tracers[i]))
			return true;
	return recorded->is_tracer ||
	       (recorded->attr.type == PERF_TYPE_SOFTWARE && recorded->attr.config == PERF_COUNT_SW_DUMMY);
}

static bool is_off_cpu(const struct recorded_attr *recorded)
{
	return recorded->attr.type == PERF_TYPE_SOFTWARE && recorded->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       recorded->attr.sample_type & PERF_SAMPLE_RAW && recorded->name &&
	       strcmp(recorded->name, "offcpu-time") == 0;
}

/* Turns "cpu_core/cycles/u" into "cycles:u". Returns NULL if the name has no PMU. The caller frees the result. */
static char *without_pmu(const char *name)
{
	const char *const first = name ? strchr(name, '/') : NULL, *const last = name ? strrchr(name, '/') : NULL;

	if (first == last)
		return NULL;

	const char *const modifiers = last + 1 + (last[1] == ':');
	return easprintf("%.*s%s%s", (int)(last - first - 1), first + 1, *modifiers ? ":" : "", modifiers);
}

/*
 * Returns the attr's generic event, or NULL. On a hybrid CPU, the top half of a generic config is the PMU type. A core
 * PMU's alias counts as the generic event of the same name, but another PMU's alias does not.
 */
static const struct generic_event *generic_of(const struct recorded_attr *recorded)
{
	const struct perf_event_attr *const attr = &recorded->attr;
	const bool may_have_pmu = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	AUTO_FREE char *alias = without_pmu(recorded->name);

	if (!recorded->name || !alias || may_have_pmu || attr->type == PERF_TYPE_SOFTWARE)
		return generic_decode(attr->type, may_have_pmu ? attr->config & UINT32_MAX : attr->config);
	alias[strcspn(alias, ":,")] = '\0';

	const struct generic_event *const generic = generic_find(alias, NULL);
	return generic && generic->type == PERF_TYPE_HARDWARE &&
	                       (text_starts_with(recorded->name, "cpu") || text_starts_with(recorded->name, "armv"))
	               ? generic
	               : NULL;
}

static void name_event(struct event *event, const struct recorded_attr *recorded)
{
	char modifiers[16] = "";

	modifiers_append(&event->modifiers, modifiers, sizeof(modifiers));
	if (recorded->name && *recorded->name)
		text_copy(event->name, sizeof(event->name), recorded->name);
	else if (event->generic)
		text_append(event->name, sizeof(event->name), "%s%s%s", event->generic->name, *modifiers ? ":" : "",
		            modifiers);
	else
		text_append(event->name, sizeof(event->name), "type-%" PRIu32 "/config=%#" PRIx64 "/%s",
		            event->encodings->type, event->encodings->config[0], modifiers);
}

/* exclude_guest is ignored: perf sets it unasked on some events, and that must not prevent ratios with other events. */
static struct event event_of(const struct recorded_attr *recorded, struct rate rate)
{
	const struct perf_event_attr *const attr = &recorded->attr;
	const bool is_copied = attr->sample_type & PERF_SAMPLE_STACK_USER;
	struct event event = {
		.generic = generic_of(recorded),
		.encodings = { { .type = attr->type,
		                 .config = { attr->config, attr->config1, attr->config2 },
		                 .precision = attr->precise_ip } },
		.encoding_count = 1,
		.modifiers = { .levels = attr->exclude_user == attr->exclude_kernel ? 0
		                         : attr->exclude_user                       ? LEVEL_KERNEL
		                                                                    : LEVEL_USER,
		               .precision = attr->precise_ip },
		.rate = rate,
		.asked_rate = rate,
		.group = recorded->group <= MAX_EVENTS ? recorded->group : 0,
	};

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN || is_off_cpu(recorded))
		event.stacks = (struct call_graph){ is_copied ? STACKS_COPIED : STACKS_FP,
			                            is_copied ? attr->sample_stack_user : 0 };

	/* perf requests data addresses with every copied stack, even for events that have none. */
	if (attr->sample_type & PERF_SAMPLE_ADDR &&
	    (event_may_have_addresses(&event) ||
	     (!event.generic && attr->sample_type & PERF_SAMPLE_DATA_SRC && !event_is_software(&event))))
		event.sample_attr = SAMPLE_ATTR_DATA;
	name_event(&event, recorded);
	return event;
}

/*
 * Returns the event that an earlier attr has for another core type of a hybrid CPU, or NULL. An event that is found by
 * name is renamed to the name without the PMU.
 */
static struct event *find_hybrid_event(const struct recorded_attrs *attrs, const struct recorded_attr *recorded,
                                       event_vector *events)
{
	AUTO_FREE char *name = without_pmu(recorded->name);

	for (const struct recorded_attr *other = attrs->items; other < recorded; other++) {
		AUTO_FREE char *other_name = other->is_event ? without_pmu(other->name) : NULL;
		struct event *const event = other->is_event ? &events->items[other->layout.event] : NULL;
		const bool have_names = name && *name && other_name && strcmp(recorded->name, other->name) != 0;

		if (have_names && strcmp(name, other_name) == 0) {
			text_copy(event->name, sizeof(event->name), name);
			return event;
		}
		if (event && !recorded->name && event->generic && event->generic == generic_of(recorded) &&
		    other->attr.config != recorded->attr.config &&
		    other->attr.exclude_kernel == recorded->attr.exclude_kernel &&
		    other->attr.exclude_user == recorded->attr.exclude_user)
			return event;
	}
	return NULL;
}

static uint16_t add_event(event_vector *events, struct event event)
{
	event.id = (uint32_t)events->count;
	vector_push(events, event);
	return (uint16_t)event.id;
}

static void make_names_unique(event_vector *events)
{
	vector_for_each(event, events) {
		if (events_find_name(&(event_vector){ events->items, event->id, event->id }, event->name)) {
			event->name[sizeof(event->name) - sizeof("#64")] = '\0';
			text_append(event->name, sizeof(event->name), "#%" PRIu32, event->id + 1);
		}
	}
}

static void add_branches(struct recorded_attrs *attrs, event_vector *events)
{
	vector_for_each(recorded, attrs) {
		if (!recorded->is_event || !record_layout_has_branches(&recorded->layout))
			continue;

		const struct event *const branches = events_find_sample_attr(events, SAMPLE_ATTR_BRANCH);
		recorded->layout.branch_event =
			branches ? (uint16_t)branches->id : add_event(events, event_of_branches());
	}
}

bool recorded_attrs_to_events(struct recorded_attrs *attrs, enum machine machine, enum cpu_vendor vendor,
                              bool has_trace, event_vector *events, struct error *error)
{
	const size_t limit = MAX_EVENTS - (has_trace ? 3 : 1);
	struct rate rate = { .period = 1 }; /* a group member that is only read has its leader's rate */

	vector_for_each(recorded, attrs) {
		const struct perf_event_attr *const attr = &recorded->attr;

		if (attr->sample_period && attr->sample_period < ENDLESS_PERIOD)
			rate = attr->freq ? (struct rate){ .frequency = attr->sample_freq }
			                  : (struct rate){ .period = attr->sample_period };
		if (takes_no_samples(recorded))
			continue;

		const struct event *const merged = find_hybrid_event(attrs, recorded, events);
		if (!merged && events->count == limit)
			return FAIL(error, ERROR_SYSTEM, "it has more than the limit of %zu events", limit);
		recorded->is_event = true;
		recorded->layout.event = merged ? (uint16_t)merged->id : add_event(events, event_of(recorded, rate));
		recorded->layout.has_addresses = events->items[recorded->layout.event].sample_attr == SAMPLE_ATTR_DATA;
		recorded->layout.machine = machine;
		recorded->layout.is_off_cpu = is_off_cpu(recorded);
		events->items[recorded->layout.event].vendor = vendor;
	}
	add_branches(attrs, events);
	if (has_trace) {
		add_event(events, event_of_trace(SAMPLE_ATTR_NONE));
		add_event(events, event_of_trace(SAMPLE_ATTR_BRANCH));
	}
	make_names_unique(events);
	return events->count ||
	       FAIL(error, ERROR_SYSTEM,
	            attrs->count ? "it has no event that takes samples" : "it ends before it names any event");
}
