#include "src/profile/query/query.h"
#include "src/profile/keys/key_context.h"

/* System calls have neither reasons nor wakers. Waits have all causes. */
bool query_has_causes(const struct query *query, const struct event *event)
{
	const uint32_t keys = query->keys | query->zoom.keys;

	return event_is_wait(event) || (event_is_syscalls(event) && !(keys & (BIT(KEY_REASON) | KEYS_WAKER)));
}

static const struct event *find_event_with_causes(const struct query *query, const event_vector *events)
{
	const struct event *const implied = events_find_computed(events, keys_event(query->keys | query->zoom.keys));

	vector_for_each(event, events)
		if (!implied && query_has_causes(query, event))
			return event;
	return implied;
}

const struct event *query_sort_event(const struct query *query, const event_vector *events)
{
	const uint32_t keys = query->keys | query->zoom.keys;
	const enum sample_attr_kind attr = query_sample_attr(query);
	const struct event *const wall = events_find_computed(events, COMPUTED_WALL);
	const struct event *event =
		query->preferred_event ? events_find_computed(events, query->preferred_event) : NULL;
	const struct event *needed = NULL;

	event = event ? event : events_find_id(events, query->sort_event);
	if (attr && (!event || event->sample_attr != attr))
		needed = events_find_sample_attr(events, attr);
	else if (keys & KEYS_CAUSE && (!event || !query_has_causes(query, event)))
		needed = find_event_with_causes(query, events);
	else if (wall && !query_wants_rows(query) && query->order.kind == BY_EVENT && query->order.index == wall->id)
		needed = wall; /* a call graph has no columns to be ordered by */
	event = needed ? needed : event;
	return event && !event->counts_only ? event : events_first_sampled(events);
}

uint64_t query_row_events(const struct query *query, const event_vector *events)
{
	const uint32_t keys = query->keys | query->zoom.keys;
	const enum sample_attr_kind needed = query_sample_attr(query);
	const struct event *const sorting = events_find_id(events, query->sort_event);
	uint64_t mask = 0;

	vector_for_each(event, events)
		if (keys & KEYS_CAUSE ? query_has_causes(query, event) && event_is_wait(event) == event_is_wait(sorting)
		                      : !needed || event->sample_attr == needed)
			mask |= EVENT_BIT(event->id);
	return mask;
}

/* A row that has a kind of wait or a reason is of only one event, so both wait events can give it their timing. */
uint64_t query_timed_events(const struct query *query, const event_vector *events)
{
	const struct event *const sorting = events_find_id(events, query->sort_event);
	const bool takes_all_waits = event_is_wait(sorting) && query->keys & (BIT(KEY_WAIT) | BIT(KEY_REASON));
	uint64_t mask = 0;

	vector_for_each(event, events)
		if (takes_all_waits ? event_is_wait(event) : event == sorting && event_is_timed(event))
			mask |= EVENT_BIT(event->id);
	return query_wants_rows(query) && !query->is_of_wakers && !(query->keys & BIT(KEY_ADDRESS)) ? mask : 0;
}

uint32_t query_needed_keys(const struct query *query)
{
	const struct sample_filter *const filter = query->sample_filter;
	const bool by_code =
		query->zoom.kernel_only ||
		(filter && (filter->dsos.count || filter->symbols.count || filter->hide_kernel || filter->hide_user));

	if (query->wants_archive)
		return UINT32_MAX;
	return query->keys | query->zoom.keys | BIT(KEY_COMM) | (by_code || query->calls.shape ? KEYS_SYMBOL : 0) |
	       (query->calls.shape && query->calls.with_inlined ? BIT(KEY_INLINE) : 0);
}

enum cell_role query_unused_half(const struct query *query)
{
	const bool is_by_task = query->zoom.keys & KEYS_TASK ||
	                        !(query_needed_keys(query) & (KEYS_CODE | KEYS_SAMPLE_ATTR | KEYS_CAUSE));

	return is_by_task ? CELL_OF_CODE : CELL_OF_TASK;
}

bool query_takes_cpu_cells(const struct query *query)
{
	const uint32_t others = query_needed_keys(query) & ~(KEYS_CPU | BIT(KEY_HOST) | BIT(KEY_COMM));

	return query->zoom.keys & KEYS_CPU ||
	       (query->keys & KEYS_CPU && !others && !((query->keys | query->zoom.keys) & BIT(KEY_COMM)) &&
	        !(query->sample_filter && query->sample_filter->comms.count));
}

struct key_context query_key_context(const struct query *query, const struct store *store, bool is_by_name)
{
	const enum key_matching by_name =
		query->baseline.kind == BASELINE_FILE || store->config.spans_runs ? MATCH_ACROSS_RUNS : MATCH_BY_NAME;

	return (struct key_context){ .store = store,
		                     .keys = query->keys,
		                     .skips_library = query->skips_library,
		                     .matching = is_by_name ? by_name : MATCH_BY_ID };
}
