#include "events/probe/catalog.h"

#include "events/parse/grammar.h"
#include "events/probe/probe.h"

static bool opens(const char *name, const struct pmus *pmus, const struct features *features, bool *counts_only)
{
	struct event event;
	struct error ignored;

	if (!event_parse(pmus, name, &event, &ignored))
		return false;
	event.rate =
		event_computed(&event) ? (struct rate){ .period = 1 } : (struct rate){ .frequency = DEFAULT_FREQUENCY };
	if (!probe_event(&event, features, &ignored))
		return false;
	*counts_only = event.counts_only;
	return true;
}

/* A user who may measure nothing is told so next, and then needs the right name as root. */
bool catalog_can_measure(const struct pmus *pmus, const char *name)
{
	struct pmus unchecked = *pmus;
	struct features features;
	struct error ignored;
	bool counts_only;

	unchecked.can_measure = NULL; /* a name that does not parse must not lead back here */
	return !features_probe(&features, &ignored) || opens(name, &unchecked, &features, &counts_only);
}

/* Vendor events and tracepoints are not probed singly: there are thousands, and all or none of a kind will open. */
struct catalog *catalog_create(const struct pmus *pmus, const struct features *features)
{
	struct catalog *const catalog = ecalloc(1, sizeof(*catalog));
	struct error failure;
	bool has_pmu = false;
	size_t kept = 0;

	known_events_collect(pmus, &catalog->events, &failure);
	vector_for_each(known, &catalog->events) {
		const bool is_available = known->kind == KNOWN_TRACE    ? true
		                          : known->kind == KNOWN_VENDOR ? has_pmu
		                          : known->kind == KNOWN_TRACEPOINT
		                                  ? features->has[FEATURE_KERNEL]
		                                  : opens(known->name, pmus, features, &known->counts_only);

		has_pmu |= is_available && known->kind == KNOWN_HARDWARE;
		if (is_available)
			catalog->events.items[kept++] = *known;
		else
			known_event_deinit(known);
	}
	catalog->events.count = kept;
	if (!has_pmu)
		vector_push(&catalog->gaps,
		            estrdup("no hardware events: this machine has no PMU, as is usual in a virtual machine"));
	if (!features->has[FEATURE_KERNEL]) {
		AUTO_FREE char *remedy = features_remedy(PARANOID_WHOLE_CPUS);

		vector_push(&catalog->gaps, easprintf("no events of the kernel or of whole packages. %s", remedy));
	} else if (*failure.message) {
		vector_push(&catalog->gaps, estrdup(failure.message));
	}
	return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	known_events_deinit(&catalog->events);
	string_vector_deinit(&catalog->gaps);
	free(catalog);
}
