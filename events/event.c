#include "events/event.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "events/vendor.h"
#include "src/base/text.h"

struct generic_event {
	const char *name, *alias, *title;
	uint32_t type;
	uint64_t config, usual_period;
};

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, 0
#define SOFTWARE(config, usual_period) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, usual_period

/* The usual periods are prime, so that they do not fall in step with a loop. */
static const struct generic_event generic_events[] = {
	{ "cycles", "cpu-cycles", "Cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, "Instr", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, "CacheRef", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, "CacheMiss", HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", "Branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, "BrMiss", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, "BusCyc", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", "StallFE", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", "StallBE", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, "RefCyc", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, NULL, SOFTWARE(CPU_CLOCK, 0) },
	{ "task-clock", NULL, NULL, SOFTWARE(TASK_CLOCK, 0) },
	{ "page-faults", "faults", "Faults", SOFTWARE(PAGE_FAULTS, 97) },
	{ "minor-faults", NULL, "MinFlt", SOFTWARE(PAGE_FAULTS_MIN, 97) },
	{ "major-faults", NULL, "MajFlt", SOFTWARE(PAGE_FAULTS_MAJ, 1) },
	{ "context-switches", "cs", "Switch", SOFTWARE(CONTEXT_SWITCHES, 31) },
	{ "cpu-migrations", "migrations", "Migr", SOFTWARE(CPU_MIGRATIONS, 3) },
	{ "alignment-faults", NULL, "AlignFlt", SOFTWARE(ALIGNMENT_FAULTS, 3) },
	{ "emulation-faults", NULL, "EmulFlt", SOFTWARE(EMULATION_FAULTS, 3) },
};

/* The edit distance, blind to letter case. */
static size_t distance(const char *typed, const char *known)
{
	size_t row[EVENT_NAME_SIZE];
	const size_t length = strlen(known);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			const size_t replace = diagonal + (tolower((unsigned char)*typed) != known[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static bool refuse_name(const char *name, struct error *error)
{
	const struct generic_event *nearest = generic_events;
	char all[512] = "";

	for (const struct generic_event *known = generic_events; known < generic_events + ARRAY_SIZE(generic_events);
	     known++) {
		if (distance(name, known->name) < distance(name, nearest->name))
			nearest = known;
		text_append(all, sizeof(all), "%s%s", *all ? ", " : "", known->name);
	}
	if (distance(name, nearest->name) <= 1 + strlen(nearest->name) / 4)
		return FAIL(error, ERROR_USAGE, "there is no event '%s'. Did you mean '%s'?", name, nearest->name);
	return FAIL(error, ERROR_USAGE, "there is no event '%s'. The generic events are %s", name, all);
}

static bool look_up(const char *name, struct event *event, struct error *error)
{
	text_copy(event->name, sizeof(event->name), name);
	for (const struct generic_event *known = generic_events; known < generic_events + ARRAY_SIZE(generic_events);
	     known++) {
		const bool is_alias = known->alias && strcasecmp(name, known->alias) == 0;

		if (!is_alias && strcasecmp(name, known->name) != 0)
			continue;
		text_copy(event->name, sizeof(event->name), is_alias ? known->alias : known->name);
		event->title = known->title;
		event->type = known->type;
		event->config = known->config;
		event->usual_period = known->usual_period;
		return true;
	}
	return vendor_encode(name, event) || refuse_name(name, error);
}

static bool parse_rate(const char *text, struct rate *rate)
{
	const bool is_frequency = tolower((unsigned char)*text) == 'f';
	uint64_t *const value = is_frequency ? &rate->frequency : &rate->period;

	return text_to_number(text + is_frequency, value) && *value && *value <= INT64_MAX;
}

static void apply_modifiers(const char *modifiers, struct event *event)
{
	event->exclude_user = !strpbrk(modifiers, "uU");
	event->exclude_kernel = !strpbrk(modifiers, "kK");
	event->exclude_hypervisor = true;
	event->title = NULL;
	text_append(event->name, sizeof(event->name), ":%s%s", event->exclude_user ? "" : "u",
	            event->exclude_kernel ? "" : "k");
}

bool event_parse(const char *text, struct event *event, struct error *error)
{
	AUTO_FREE char *copy = estrdup(text);
	char *rate = copy;
	char *const name = text_trim(strsep(&rate, "@"));

	*event = (struct event){ 0 };
	if (strlen(name) >= EVENT_NAME_SIZE)
		return FAIL(error, ERROR_USAGE, "the event name '%.40s...' is longer than the limit of %d bytes", name,
		            EVENT_NAME_SIZE - 1);
	if (rate && !parse_rate(text_trim(rate), &event->rate))
		return FAIL(error, ERROR_USAGE, "the rate in '%s' is wrong. Write @N for a period, @fN for a frequency",
		            text);

	char *const colon = strrchr(name, ':');
	const char *const modifiers = colon ? text_trim(colon + 1) : "";
	const bool has_modifiers = *modifiers && !modifiers[strspn(modifiers, "ukUK")];

	if (has_modifiers)
		*colon = '\0';
	if (!look_up(text_trim(name), event, error))
		return false;
	if (has_modifiers)
		apply_modifiers(modifiers, event);
	return true;
}

static int32_t find_same(const event_vector *events, const struct event *wanted)
{
	vector_for_each(event, events)
		if (event->type == wanted->type && event->config == wanted->config &&
		    event->config1 == wanted->config1 && event->config2 == wanted->config2 &&
		    event->exclude_user == wanted->exclude_user && event->exclude_kernel == wanted->exclude_kernel)
			return (int32_t)(event - events->items);
	return -1;
}

static bool add_event(const char *text, event_vector *events, struct error *error)
{
	struct event event;

	if (!event_parse(text, &event, error))
		return false;
	if (find_same(events, &event) >= 0)
		return FAIL(error, ERROR_USAGE, "the event '%s' is given twice. Leave one out", event.name);
	if (events->count == MAX_EVENTS)
		return FAIL(error, ERROR_USAGE, "'%s' is one more than the limit of %d events", event.name, MAX_EVENTS);
	vector_push(events, event);
	return true;
}

bool events_parse(const char *text, event_vector *events, struct error *error)
{
	string_vector names = { 0 };

	text_split(text, ",", &names);
	bool ok = names.count || FAIL(error, ERROR_USAGE, "the list of events is empty. Name one, as in -e cpu-clock");
	vector_for_each(name, &names)
		ok = ok && add_event(*name, events, error);
	string_vector_deinit(&names);
	return ok;
}

int32_t events_find(const event_vector *events, const char *name)
{
	struct event wanted;
	struct error ignored;

	vector_for_each(event, events)
		if (strcasecmp(event->name, name) == 0)
			return (int32_t)(event - events->items);
	return event_parse(name, &wanted, &ignored) ? find_same(events, &wanted) : -1;
}

bool event_is_software(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE;
}

bool event_is_clock(const struct event *event)
{
	return event_is_software(event) &&
	       (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_needs_kernel(const struct event *event)
{
	return event->exclude_user || (event_is_software(event) && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	                                                            event->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}
