#include "src/evlist/sample_fields.h"

#include "events/parse/branch_filter.h"
#include "events/parse/grammar.h"
#include "events/probe/probe.h"

bool evlist_add_addresses(struct evlist *evlist, bool may_add_event, struct error *error)
{
	vector_for_each(event, &evlist->events) {
		if (event->sample_attr || !event_may_have_addresses(event))
			continue;
		event->sample_attr = SAMPLE_ATTR_DATA;
		if (!probe_again(event, evlist->config.features))
			event->sample_attr = SAMPLE_ATTR_NONE;
	}
	if (events_find_sample_attr(&evlist->events, SAMPLE_ATTR_DATA))
		return true;
	if (may_add_event)
		return evlist_add_named(evlist, "page-faults", ROLE_ASKED, error) &&
		       evlist_add_addresses(evlist, false, error);
	return FAIL(error, ERROR_USAGE,
	            "none of the events says which data it touched. Add -e page-faults, or a precise event of loads or "
	            "stores, as in mem-loads:P");
}

static bool try_branches(const struct evlist *evlist, struct event *event, uint64_t filter)
{
	event->branch_filter = filter;
	if (probe_again(event, evlist->config.features))
		return true;
	event->branch_filter = 0;
	return false;
}

/* Zen 3 records branches only for this one event, which is added if it is missing. Returns NULL on other CPUs. */
static struct event *branch_sampling_event(struct evlist *evlist)
{
	static const char name[] = "cpu/branch-brs/";
	const struct pmus *const pmus = evlist->config.pmus;

	if (!events_find(pmus, &evlist->events, name))
		evlist_add_if_sampled(evlist, name, ROLE_COMPANION);
	return events_find(pmus, &evlist->events, name);
}

bool evlist_add_branches(struct evlist *evlist, uint64_t filter, struct error *error)
{
	struct event *sampled = NULL;

	if (events_find_traced(&evlist->events, SAMPLE_ATTR_BRANCH))
		return filter == ALL_BRANCHES ||
		       FAIL(error, ERROR_USAGE,
		            "a hardware trace has every taken branch, so -j takes only 'any' with it");
	vector_for_each(event, &evlist->events) {
		if (event->branch_filter)
			return true;
		sampled = !sampled && event_is_on_core(event) && !event->counts_only ? event : sampled;
	}
	if (!sampled)
		return FAIL(error, ERROR_SYSTEM,
		            "cannot sample branches: that needs a hardware event such as cycles, on a CPU that records "
		            "its branches (LBR, BRS or BRBE). Most virtual machines have neither");
	if (!try_branches(evlist, sampled, filter)) {
		error_set(error, ERROR_SYSTEM,
		          "cannot sample branches with %s (%m): this CPU does not record them (LBR, BRS or BRBE), or "
		          "not with this filter, or a virtual machine hides them",
		          sampled->name);
		sampled = branch_sampling_event(evlist);
		if (!sampled || !try_branches(evlist, sampled, filter))
			return false;
	}

	const uint32_t id = sampled->id;
	if (!evlist_add_probed(evlist, event_of_branches(), error))
		return false;
	events_find_id(&evlist->events, id)->branch_event = (uint16_t)evlist->events.items[evlist->events.count - 1].id;
	return true;
}

void evlist_remove_branches(struct evlist *evlist)
{
	const struct event *const counted = events_find_sample_attr(&evlist->events, SAMPLE_ATTR_BRANCH);

	if (counted)
		evlist_remove(evlist, counted);
	vector_for_each(event, &evlist->events)
		event->branch_filter = 0;
}
