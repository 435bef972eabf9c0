#include "events/parse/known_events.h"

#include <linux/perf_event.h>

#include "events/generic.h"
#include "events/parse/libpfm.h"
#include "events/parse/tracepoints.h"

static void add(known_vector *known, enum known_kind kind, char *name, char *description)
{
	vector_push(known, (struct known_event){ .kind = kind, .name = name, .description = description });
}

static void add_generic(known_vector *known)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		add(known,
		    event->type == PERF_TYPE_HARDWARE   ? KNOWN_HARDWARE
		    : event->type == PERF_TYPE_SOFTWARE ? KNOWN_SOFTWARE
		                                        : KNOWN_CACHE,
		    estrdup(event->name),
		    event->alias ? easprintf("%s; also %s", event->description, event->alias)
		                 : estrdup(event->description));
}

static void add_aliases(known_vector *known, const struct pmu *pmu)
{
	string_vector aliases = { 0 };

	pmu_list_aliases(pmu, &aliases);
	vector_for_each(alias, &aliases) {
		AUTO_FREE char *terms = pmu_read_alias(pmu, *alias, "");
		AUTO_FREE char *unit = pmu_read_alias(pmu, *alias, ".unit");

		add(known, KNOWN_PMU, easprintf("%s/%s/", pmu->name, *alias),
		    easprintf("%s%s%s", terms ? terms : "", unit ? ", in " : "", unit ? unit : ""));
	}
	string_vector_deinit(&aliases);
}

/* Skips duplicates, because the PMU models of one CPU share many event names. */
static void add_vendor(void *context, const char *name, const char *description)
{
	known_vector *const known = context;

	vector_for_each(event, known)
		if (strcmp(event->name, name) == 0)
			return;
	add(known, KNOWN_VENDOR, estrdup(name), estrdup(description ? description : ""));
}

static void add_tracepoints(known_vector *known, struct error *failure)
{
	string_vector tracepoints = { 0 };
	struct tracefs tracefs;

	if (tracefs_open(&tracefs, failure))
		tracefs_match(&tracefs, "*", "*", &tracepoints);
	tracefs_close(&tracefs);
	vector_for_each(tracepoint, &tracepoints) {
		*strchr(*tracepoint, '/') = ':';
		add(known, KNOWN_TRACEPOINT, *tracepoint, estrdup(""));
	}
	vector_deinit(&tracepoints);
}

void known_events_collect(const struct pmus *pmus, known_vector *known, struct error *failure)
{
	struct error ignored;

	failure = failure ? failure : &ignored;
	failure->message[0] = '\0';
	add_generic(known);
	vector_for_each(pmu, &pmus->all)
		if (!pmu->is_numbered)
			add_aliases(known, pmu);
	vector_for_each(pmu, &pmus->all)
		if (pmu_trace_format(pmu))
			add(known, KNOWN_TRACE, easprintf("%s//", pmu->name),
			    estrdup("Every instruction and taken branch"));
	libpfm_for_each(add_vendor, known);
	add_tracepoints(known, failure);
}

void known_event_deinit(struct known_event *event)
{
	free(event->name);
	free(event->description);
}

void known_events_deinit(known_vector *known)
{
	vector_for_each(event, known)
		known_event_deinit(event);
	vector_deinit(known);
}

const char *known_kind_name(enum known_kind kind)
{
	static const char *const names[] = {
		[KNOWN_HARDWARE] = "hardware",     [KNOWN_SOFTWARE] = "software",
		[KNOWN_CACHE] = "cache",           [KNOWN_PMU] = "PMU",
		[KNOWN_TRACE] = "trace",           [KNOWN_VENDOR] = "vendor",
		[KNOWN_TRACEPOINT] = "tracepoint",
	};

	return names[kind];
}
