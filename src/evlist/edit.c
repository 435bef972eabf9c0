#include "src/evlist/edit.h"

#include "events/parse/branch_filter.h"
#include "events/parse/grammar.h"
#include "events/trace/tracer.h"
#include "src/evlist/companions.h"
#include "src/evlist/finalize.h"
#include "src/evlist/sample_fields.h"

static bool check_no_tracer(const event_vector *events, struct error *error)
{
	vector_for_each(event, events)
		if (tracer_format(event))
			return FAIL(error, ERROR_USAGE, "a hardware trace starts with the run: ptop -e %s",
			            event->name);
	return true;
}

static bool add_events(struct evlist *evlist, const char *text, struct error *error)
{
	event_vector events = { 0 };
	const bool ok = events_parse(evlist->config.pmus, text, &events, error) && check_no_tracer(&events, error) &&
	                evlist_add_asked(evlist, &events, error) && companions_add_for_wall(evlist, error);
	const struct event *const sole = companions_sole_hardware_event(&evlist->events);

	if (ok && sole && evlist->config.companions && events_find_name(&events, sole->name))
		companions_add_denominator(evlist, *sole);
	if (ok && evlist->config.companions && events_find_computed(&events, COMPUTED_OFF_CPU))
		companions_add_cpu_wait(evlist);
	vector_deinit(&events);
	return ok;
}

/* Metrics that need the event are no longer asked for, as they would add it again. */
static bool remove_event(struct evlist *evlist, const char *name, struct error *error)
{
	const struct event *const event = events_find_name(&evlist->events, name);

	if (!event)
		return FAIL(error, ERROR_USAGE, "%s is not being measured", name);
	if (event->is_traced)
		return FAIL(error, ERROR_USAGE, "%s comes from the hardware trace, which lasts for the whole run",
		            name);
	if (evlist->events.count == 1 + (event->branch_filter != 0))
		return FAIL(error, ERROR_USAGE, "%s is the only event. Add another first", name);
	if (event == events_first_clock(&evlist->events) && events_find_computed(&evlist->events, COMPUTED_WALL))
		return FAIL(error, ERROR_USAGE, "wall is computed from %s. Remove wall first", name);
	vector_for_each(metric, &evlist->metrics) {
		if (metric->state != METRIC_ASKED || !(metric_events(metric) & EVENT_BIT(event->id)))
			continue;
		if (metric->kind != METRIC_TOPDOWN)
			metric->state = METRIC_AUTOMATIC;
		else if (!metrics_hide(&evlist->metrics, metric->name, error))
			return false;
	}

	const bool ends_branches = event->branch_filter || event->sample_attr == SAMPLE_ATTR_BRANCH;
	evlist_remove(evlist, event);
	if (ends_branches)
		evlist_remove_branches(evlist);

	/* Without off-cpu, its companion cpu-wait would keep the whole cost of sampling context switches. */
	const struct event *const queued = events_find_computed(&evlist->events, COMPUTED_CPU_WAIT);
	if (queued && queued->role == ROLE_COMPANION && evlist->events.count > 1 &&
	    !events_find_computed(&evlist->events, COMPUTED_OFF_CPU))
		evlist_remove(evlist, queued);
	return true;
}

/* Also removes the events that were added only for this metric. A clock stays, for the CPU% column. */
static bool hide_metric(struct evlist *evlist, const char *name, struct error *error)
{
	const struct metric *const hidden = metrics_find(&evlist->metrics, name);
	uint64_t unneeded = hidden ? metric_events(hidden) : 0;

	if (!metrics_hide(&evlist->metrics, name, error))
		return false;
	vector_for_each(metric, &evlist->metrics)
		if (metric->state == METRIC_ASKED)
			unneeded &= ~metric_events(metric);
	for (size_t i = evlist->events.count; i-- && evlist->events.count > 1;) {
		const struct event *const event = &evlist->events.items[i];

		if (unneeded & EVENT_BIT(event->id) && event->role == ROLE_FOR_METRIC && !event_is_clock(event))
			evlist_remove(evlist, event);
	}
	return true;
}

static bool show_metric(struct evlist *evlist, const char *text, struct error *error)
{
	const uint32_t level = topdown_level_find(text);

	vector_for_each(metric, &evlist->metrics)
		metric->is_on_command_line = false;
	if (level > 1 && metrics_defined_topdown_level(&evlist->metrics) == 1)
		return FAIL(error, ERROR_SYSTEM, "top-down analysis has only level 1 on this CPU");
	return (level ? companions_ask_for_topdown(evlist, level, error)
	              : metrics_ask(&evlist->metrics, text, error)) &&
	       companions_add_for_asked_metrics(evlist, error);
}

static bool add_stacks(struct evlist *evlist, const char *name, struct error *error)
{
	const struct event *const event = events_find_name(&evlist->events, name);

	if (!event || event->counts_only || event->is_traced)
		return FAIL(error, ERROR_USAGE, "%s is not being sampled, so it has no stacks", name);
	evlist_add_stacks(evlist, event->id);
	return true;
}

static bool add_addresses(struct evlist *evlist, const char *unused, struct error *error)
{
	(void)unused;
	return evlist_add_addresses(evlist, true, error);
}

static bool add_branches(struct evlist *evlist, const char *unused, struct error *error)
{
	(void)unused;
	return evlist_add_branches(evlist, evlist->config.branch_filter ? evlist->config.branch_filter : ALL_BRANCHES,
	                           error);
}

static bool toggle_runtimes(struct evlist *evlist, UNUSED const char *text, UNUSED struct error *error)
{
	evlist->config.runtimes = !evlist->config.runtimes;
	return true;
}

bool evlist_edit(const struct evlist *evlist, const struct edit *edit, struct evlist *edited, struct error *error)
{
	static bool (*const edits[])(struct evlist *, const char *, struct error *) = {
		[EDIT_ADD_EVENTS] = add_events,     [EDIT_REMOVE_EVENT] = remove_event,
		[EDIT_SHOW_METRIC] = show_metric,   [EDIT_HIDE_METRIC] = hide_metric,
		[EDIT_ADD_STACKS] = add_stacks,     [EDIT_ADD_ADDRESSES] = add_addresses,
		[EDIT_ADD_BRANCHES] = add_branches, [EDIT_TOGGLE_RUNTIMES] = toggle_runtimes,
	};

	evlist_copy(evlist, edited);
	return edits[edit->kind](edited, edit->text, error) && evlist_finalize(edited, error);
}

bool evlist_has_same_events(const struct evlist *a, const struct evlist *b)
{
	if (events_mask(&a->events) != events_mask(&b->events))
		return false;
	vector_for_each(event, &a->events) {
		const struct event *const other = events_find_id(&b->events, event->id);

		if (event->stacks.mode != other->stacks.mode || event->sample_attr != other->sample_attr ||
		    event->group != other->group || event->counts_only != other->counts_only ||
		    event->branch_filter != other->branch_filter)
			return false;
	}
	return true;
}

static bool is_possible(const struct evlist *evlist, const struct metric *metric)
{
	struct evlist scratch;
	struct error ignored;

	evlist_copy(evlist, &scratch);

	const bool possible = metric->is_bound || companions_add_for_metric(&scratch, metric, &ignored);
	evlist_deinit(&scratch);
	return possible;
}

struct choices *evlist_choices(const struct evlist *evlist)
{
	struct choices *const choices = ecalloc(1, sizeof(*choices));

	choices->catalog = catalog_create(evlist->config.pmus, evlist->config.features);

	const bool has_topdown =
		is_possible(evlist, metrics_find(&evlist->metrics, topdown_infos[TOPDOWN_BACKEND].name));
	metric_choices_add_topdown(&choices->metrics,
	                           has_topdown ? metrics_defined_topdown_level(&evlist->metrics) : 0);
	vector_for_each(metric, &evlist->metrics)
		metric_choices_add(&choices->metrics, metric,
		                   metric_is_of_cpu(metric) ? has_topdown : is_possible(evlist, metric));
	return choices;
}
