#include "src/edits.h"

#include "events/parse/branch_filter.h"
#include "events/parse/grammar.h"
#include "src/companions.h"
#include "src/extras.h"

static bool add_events(struct lineup *lineup, const char *text, struct error *error)
{
	event_vector events = { 0 };
	const bool ok =
		events_parse(lineup->config.pmus, text, &events, error) && lineup_add_asked(lineup, &events, error);
	const struct event *const lone = companions_find_lone(&lineup->events);

	if (ok && lone && lineup->config.companions && events_find_name(&events, lone->name))
		companions_add_denominator(lineup, *lone);
	if (ok && lineup->config.companions && events_find_wait(&events, WAIT_EVENT_BLOCKED))
		companions_add_cpu_wait(lineup);
	vector_deinit(&events);
	return ok;
}

/* Metrics that need it go with it. */
static bool remove_event(struct lineup *lineup, const char *name, struct error *error)
{
	const struct event *const event = events_find_name(&lineup->events, name);

	if (!event)
		return FAIL(error, ERROR_USAGE, "%s is not being measured", name);
	if (lineup->events.count == 1 + (event->branch_filter != 0))
		return FAIL(error, ERROR_USAGE, "%s is the only event. Add another first", name);
	vector_for_each(metric, &lineup->metrics)
		if (metric->state == METRIC_ASKED && metric_events(metric) & EVENT_BIT(event->id))
			metric->state = METRIC_AUTOMATIC;
	const bool ends_branches = event->branch_filter || event->detail == DETAIL_BRANCH;
	vector_splice(&lineup->events, (size_t)(event - lineup->events.items), 1, NULL, 0);
	if (ends_branches)
		extras_remove_branches(lineup);

	/* Its companion alone would go on costing all that off-cpu did. */
	const struct event *const queued = events_find_wait(&lineup->events, WAIT_EVENT_QUEUED);
	if (queued && queued->role == ROLE_COMPANION && lineup->events.count > 1 &&
	    !events_find_wait(&lineup->events, WAIT_EVENT_BLOCKED))
		vector_splice(&lineup->events, (size_t)(queued - lineup->events.items), 1, NULL, 0);
	return true;
}

/* Events that were opened for it alone go with it, but a clock stays for CPU%. */
static bool hide_metric(struct lineup *lineup, const char *name, struct error *error)
{
	struct metric *const hidden = metrics_find(&lineup->metrics, name);

	if (!hidden)
		return FAIL(error, ERROR_USAGE, "there is no metric '%s'", name);

	uint64_t unneeded = metric_events(hidden);
	hidden->state = METRIC_HIDDEN;
	vector_for_each(metric, &lineup->metrics)
		if (metric->state == METRIC_ASKED)
			unneeded &= ~metric_events(metric);
	for (size_t i = lineup->events.count; i-- && lineup->events.count > 1;) {
		const struct event *const event = &lineup->events.items[i];

		if (unneeded & EVENT_BIT(event->id) && event->role == ROLE_FOR_METRIC && !event_is_clock(event))
			vector_splice(&lineup->events, i, 1, NULL, 0);
	}
	return true;
}

static bool show_metric(struct lineup *lineup, const char *text, struct error *error)
{
	vector_for_each(metric, &lineup->metrics)
		metric->is_on_command_line = false;
	return metrics_ask(&lineup->metrics, text, error) && companions_open_for_asked(lineup, error);
}

static bool add_stacks(struct lineup *lineup, const char *name, struct error *error)
{
	const struct event *const event = events_find_name(&lineup->events, name);

	if (!event || event->counts_only)
		return FAIL(error, ERROR_USAGE, "%s is not being sampled, so it has no stacks", name);
	lineup_add_stacks(lineup, event->id);
	return true;
}

static bool add_addresses(struct lineup *lineup, const char *unused, struct error *error)
{
	(void)unused;
	return extras_add_addresses(lineup, true, error);
}

static bool add_branches(struct lineup *lineup, const char *unused, struct error *error)
{
	(void)unused;
	return extras_add_branches(lineup, lineup->config.branch_filter ? lineup->config.branch_filter : ALL_BRANCHES,
	                           error);
}

static void copy(const struct lineup *lineup, struct lineup *to)
{
	*to = (struct lineup){ .config = lineup->config, .next_id = lineup->next_id, .braces = lineup->braces };
	vector_append(&to->events, lineup->events.items, lineup->events.count);
	vector_append(&to->metrics, lineup->metrics.items, lineup->metrics.count);
}

bool lineup_edit(const struct lineup *lineup, const struct edit *edit, struct lineup *edited, struct error *error)
{
	static bool (*const edits[])(struct lineup *, const char *, struct error *) = {
		[EDIT_ADD_EVENTS] = add_events,     [EDIT_REMOVE_EVENT] = remove_event,
		[EDIT_SHOW_METRIC] = show_metric,   [EDIT_HIDE_METRIC] = hide_metric,
		[EDIT_ADD_STACKS] = add_stacks,     [EDIT_ADD_ADDRESSES] = add_addresses,
		[EDIT_ADD_BRANCHES] = add_branches,
	};

	copy(lineup, edited);
	return edits[edit->kind](edited, edit->text, error) && lineup_settle(edited, error);
}

bool lineup_has_same_events(const struct lineup *a, const struct lineup *b)
{
	if (events_mask(&a->events) != events_mask(&b->events))
		return false;
	vector_for_each(event, &a->events) {
		const struct event *const other = events_find_id(&b->events, event->id);

		if (event->stacks.mode != other->stacks.mode || event->detail != other->detail ||
		    event->group != other->group || event->branch_filter != other->branch_filter)
			return false;
	}
	return true;
}

static bool is_possible(const struct lineup *lineup, const struct metric *metric)
{
	struct lineup trial = { .config = lineup->config, .next_id = lineup->next_id };
	struct error ignored;

	vector_append(&trial.events, lineup->events.items, lineup->events.count);

	const bool possible = metric->is_bound || companions_open_for(&trial, metric, &ignored);
	lineup_deinit(&trial);
	return possible;
}

struct choices *lineup_choices(const struct lineup *lineup)
{
	struct choices *const choices = ecalloc(1, sizeof(*choices));

	choices->catalog = catalog_create(lineup->config.pmus, lineup->config.features);
	vector_for_each(metric, &lineup->metrics)
		vector_push(&choices->metrics, metric_choice_of(metric, is_possible(lineup, metric)));
	return choices;
}
