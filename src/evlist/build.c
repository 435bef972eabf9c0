#include "src/evlist/build.h"

#include "events/probe/self_test.h"
#include "src/evlist/companions.h"
#include "src/evlist/finalize.h"
#include "src/evlist/sample_fields.h"

/*
 * Adds the default hardware events that work, and returns NULL. If they are unusable, adds none and returns the text of
 * a notice that says why.
 */
static const char *add_hardware_defaults(struct evlist *evlist)
{
	static const char *const names[] = { "cycles", "instructions", "cache-misses", "branch-misses" };
	static const char *const reasons[] = {
		[SELF_TEST_GETS_NO_COUNTER] =
			"Others hold all hardware counters (PMU): sampling software events. End other "
			"profilers to get cycles and misses.",
		[SELF_TEST_COUNTS_NOTHING] =
			"The hardware counters (PMU) open but count nothing: sampling software events. "
			"A hypervisor can filter them so.",
		[SELF_TEST_TAKES_NO_SAMPLES] =
			"The hardware counters (PMU) count but take no samples: sampling software "
			"events.",
	};
	struct error ignored;

	/* Top-down analysis needs all free counters. Only Intel has one that counts nothing but instructions. */
	const size_t count = !evlist->config.topdown_level                     ? ARRAY_SIZE(names)
	                     : evlist->config.features->vendor == VENDOR_INTEL ? 2
	                                                                       : 1;
	for (size_t i = 0; i < count; i++) {
		if (!evlist_add_named(evlist, names[i], ROLE_ASKED, &ignored))
			continue;

		const struct event *const event = &evlist->events.items[evlist->events.count - 1];
		const bool occurs_in_any_thread = i < 2;
		const enum self_test_outcome outcome = event->counts_only ? SELF_TEST_TAKES_NO_SAMPLES
		                                       : occurs_in_any_thread
		                                               ? self_test_sample(event, evlist->config.features)
		                                               : SELF_TEST_WORKS;

		if (outcome != SELF_TEST_WORKS)
			evlist_remove(evlist, event);
		if (!evlist->events.count)
			return reasons[outcome];
	}
	if (evlist->events.count)
		return NULL;
	return evlist->config.pmus->core_count ? "Try -e cycles to learn why the hardware counters (PMU) do not open. "
	                                         "Sampling software events instead."
	                                       : "In a virtual machine, enable its virtual PMU to get cycles and "
	                                         "misses. No hardware counters (PMU) here: sampling software events.";
}

static bool add_defaults(struct evlist *evlist, notice_vector *notices, struct error *error)
{
	static const char *const software[] = { "cpu-clock", "page-faults", "context-switches" };
	const char *const reason = add_hardware_defaults(evlist);

	if (!reason)
		return true;
	if (evlist->config.topdown_level)
		return FAIL(
			error, ERROR_SYSTEM,
			"top-down analysis needs working hardware counters. Run ptop without it to see what they lack");
	notices_add(notices, NOTICE_NO_PMU, "%s", reason);
	if (!evlist_add_named(evlist, software[0], ROLE_ASKED, error))
		return false;
	for (size_t i = 1; i < ARRAY_SIZE(software); i++)
		evlist_add_if_sampled(evlist, software[i], ROLE_ASKED);
	return true;
}

static bool add_computed(struct evlist *evlist, struct error *error)
{
	for (const struct generic_event *generic = generic_events; generic->name; generic++)
		if (generic->computed && evlist->config.computed & BIT(generic->computed) &&
		    !events_find_computed(&evlist->events, generic->computed) &&
		    !evlist_add_named(evlist, generic->name, ROLE_ASKED, error))
			return false;
	return true;
}

/* A category that --metric or --order has asked for stays asked for, whatever its level. */
static bool ask_for_topdown(struct evlist *evlist, notice_vector *notices, struct error *error)
{
	const uint32_t level = evlist->config.topdown_level;
	id_vector asked = { 0 };

	vector_for_each(metric, &evlist->metrics)
		if (metric->state == METRIC_ASKED)
			vector_push(&asked, (int32_t)(metric - evlist->metrics.items));

	const bool ok = !level || companions_ask_for_topdown(evlist, level, error);
	vector_for_each(id, &asked)
		evlist->metrics.items[*id].state = METRIC_ASKED;
	vector_deinit(&asked);
	if (ok && level > metrics_defined_topdown_level(&evlist->metrics))
		notices_add(notices, NOTICE_TOPDOWN, "Top-down analysis has only level 1 on %s.",
		            evlist->config.pmus->cores[0]->topdown->name);
	return ok;
}

bool evlist_build(struct evlist *evlist, const struct evlist_config *config, const event_vector *events,
                  const metric_vector *metrics, notice_vector *notices, struct error *error)
{
	evlist_init_empty(evlist, config, metrics);
	if (!ask_for_topdown(evlist, notices, error) ||
	    !(events->count ? evlist_add_asked(evlist, events, error) : add_defaults(evlist, notices, error)) ||
	    !add_computed(evlist, error) || !companions_add_for_wall(evlist, error) ||
	    !companions_add_for_asked_metrics(evlist, error) ||
	    (config->addresses && !evlist_add_addresses(evlist, !events->count, error)) ||
	    (config->branch_filter && !evlist_add_branches(evlist, config->branch_filter, error)))
		return false;
	if (config->companions)
		companions_add(evlist);
	vector_for_each(event, &evlist->events)
		if (config->pmus->is_mediated && event->encodings->avoids_guest &&
		    !notices_have(notices, NOTICE_NO_GUESTS))
			notices_add(notices, NOTICE_NO_GUESTS,
			            "Sort by cpu-clock to see virtual machines: KVM lends them the hardware counters, "
			            "so %s "
			            "leaves them out.",
			            event->name);
	return evlist_finalize(evlist, error);
}
