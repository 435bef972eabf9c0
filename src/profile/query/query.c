#include "src/profile/query/query.h"
#include "src/profile/keys/key_context.h"

uint64_t query_row_events(const struct query *query, const event_vector *events)
{
	const enum sample_attr_kind needed = query_sample_attr(query);
	uint64_t mask = 0;

	vector_for_each(event, events)
		mask |= !needed || event->sample_attr == needed ? EVENT_BIT(event->id) : 0;
	return mask;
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
	const bool is_by_task =
		query->zoom.keys & KEYS_TASK || !(query_needed_keys(query) & (KEYS_CODE | KEYS_SAMPLE_ATTR));

	return is_by_task ? CELL_OF_CODE : CELL_OF_TASK;
}

struct key_context query_key_context(const struct query *query, const struct store *store, bool is_by_name)
{
	const enum key_matching by_name = query->baseline.kind == BASELINE_FILE ? MATCH_ACROSS_RUNS : MATCH_BY_NAME;

	return (struct key_context){ .store = store,
		                     .keys = query->keys,
		                     .matching = is_by_name ? by_name : MATCH_BY_ID };
}
