#include "src/profile/rows/candidates.h"

#include <inttypes.h>
#include <math.h>

#include "src/profile/keys/key_context.h"
#include "src/profile/rows/diff.h"
#include "src/profile/rows/metric_values.h"

struct label_filter {
	struct pattern pattern;
	uint32_t fields;
	/* Each field's last text that did not match. It saves matching again, as most rows have the same DSO. */
	const char *last_miss[FIELD_COUNT];
};

static bool has_matching_label(struct label_filter *filter, struct aggregate *aggregate, struct aggregate_entry *entry)
{
	struct label_buffer buffer;

	for (uint32_t fields = filter->fields; fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);
		const union label label = entry_label(&aggregate->entries, entry, field, &buffer);
		const char *const text = field_is_number(field) ? buffer.text : label.text;

		if (field_is_number(field))
			snprintf(buffer.text, sizeof(buffer.text), "%" PRId64, label.number);
		if (field == FIELD_SYMBOL && entry->name
		            ? entry_name_matches(&aggregate->entries, entry, &filter->pattern)
		            : text != filter->last_miss[field] && pattern_matches(&filter->pattern, text))
			return true;
		filter->last_miss[field] = text == buffer.text ? NULL : text;
	}
	return false;
}

/* Rows that are not of code have no callees, so their inclusive count is their own. */
static uint64_t inclusive_of(const struct aggregate *aggregate, const struct aggregate_entry *entry)
{
	return query_wants_inclusive(&aggregate->query) ? entry->inclusive : entry_sort_count(aggregate, entry);
}

static bool is_large_enough(const struct candidates *candidates, const struct candidate *candidate)
{
	const struct aggregate *const aggregate = candidates->now.aggregate;
	const struct query *const query = &candidates->now.snapshot->query;
	const struct aggregate_entry *const entry = candidate_now(candidates, candidate);
	const uint64_t count = !entry ? 0
	                       : query->order.kind == BY_INCLUSIVE && aggregate->has_stacks
	                               ? inclusive_of(aggregate, entry)
	                               : entry_sort_count(aggregate, entry);

	return MAX(percent_of(count, aggregate->zoom_weight.sum), candidate_percent_before(candidates, candidate)) >=
	       query->percent_limit;
}

/* The screen's table of waits has no rows that would read 0.0, until it is filtered or sorted by something else. */
static bool is_negligible_wait(const struct candidates *candidates, const struct candidate *candidate)
{
	const struct snapshot *const snapshot = candidates->now.snapshot;
	const struct query *const query = &snapshot->query;

	return query->order.kind == BY_WAIT && query->is_interactive && query->keys & BIT(KEY_REASON) &&
	       !*query->filter && !candidate->before &&
	       percent_of(snapshot_waited_ns(snapshot, candidate_now(candidates, candidate)->tallies),
	                  snapshot->events.items[snapshot->sort_index].open_ns) < 0.05;
}

/* Removes the candidates that fail the text filter or the percent limit. */
static void apply_filters(struct candidates *candidates)
{
	struct snapshot *const snapshot = candidates->now.snapshot;
	const struct query *const query = &snapshot->query;
	struct label_filter filter = { .fields = keys_fields(query->keys) };
	struct error ignored;
	double shown = 0, top = 0;
	size_t kept = 0;

	entries_set_filter(&candidates->now.aggregate->entries, query->filter);
	if (candidates->before.aggregate)
		entries_set_filter(&candidates->before.aggregate->entries, query->filter);
	snapshot->filter_is_text = *query->filter && !pattern_init(&filter.pattern, query->filter, &ignored);
	vector_for_each(candidate, &candidates->all) {
		struct aggregate *aggregate;
		struct aggregate_entry *const entry = candidate_entry(candidates, candidate, &aggregate);

		if (*query->filter)
			candidates_prefetch(candidates, (size_t)(candidate - candidates->all.items), 1);
		if (is_negligible_wait(candidates, candidate) ||
		    (query->percent_limit > 0 && !is_large_enough(candidates, candidate)) ||
		    (*query->filter && !has_matching_label(&filter, aggregate, entry)))
			continue;
		shown -= candidate->key;
		top = MAX(top, -candidate->key);
		candidates->all.items[kept++] = *candidate;
	}
	snapshot->matching_rows = candidates->all.count = kept;
	snapshot->shown_percent = shown * percent_of(1, candidates->now.aggregate->zoom_weight.sum);
	snapshot->top_percent = top * percent_of(1, candidates->now.aggregate->zoom_weight.sum);
	pattern_deinit(&filter.pattern);
}

/* Finds each row in the baseline, and adds those that have vanished. */
static void match_baseline(struct candidates *candidates)
{
	struct aggregate *const now = candidates->now.aggregate;
	const struct aggregate *const before = candidates->before.aggregate;
	struct key_context by_name = query_key_context(&candidates->now.snapshot->query, now->store, true);

	candidates->matches = ecalloc(before->entries.all.count + 1, sizeof(struct baseline_match));
	candidates->metrics_before = ecalloc(candidates->before.snapshot->metrics.count, sizeof(struct estimate));
	candidates->deltas = ecalloc(snapshot_delta_count(candidates->now.snapshot), sizeof(struct delta));
	vector_for_each(candidate, &candidates->all) {
		const struct aggregate_entry *const entry = candidate_now(candidates, candidate);
		const struct row_id id = keys_row_id(&by_name, by_name.keys, &entry->label_cell);
		const struct aggregate_entry *const found =
			map_find(&before->entries.all, &(uint64_t){ row_id_hash(&id, by_name.keys) });

		if (!found || !entry_is_row(before, found))
			continue;
		candidate->before = (uint32_t)map_index(&before->entries.all, found) + 1;
		candidates->matches[candidate->before].count += entry_sort_count(now, entry);
		candidates->matches[candidate->before].rows++;
	}
	for (uint32_t index = 0; index < before->entries.all.count; index++) {
		const struct aggregate_entry *const entry = map_at(&before->entries.all, index);

		if (!candidates->matches[index + 1].rows && entry_is_row(before, entry) &&
		    (entry_sort_count(before, entry) || (now->has_stacks && entry->inclusive)))
			vector_push(&candidates->all, (struct candidate){ .before = index + 1 });
	}
	diff_events(candidates->now.snapshot, candidates->before.snapshot, candidates->events);
	key_context_deinit(&by_name);
}

void candidates_init(struct candidates *candidates, struct query_result now, struct query_result before)
{
	const struct aggregate *const aggregate = now.aggregate;

	*candidates = (struct candidates){ .now = now,
		                           .before = before,
		                           .metrics = ecalloc(now.snapshot->metrics.count, sizeof(struct estimate)) };
	vector_reserve(&candidates->all, aggregate->entries.all.count);
	for (uint32_t index = 0; index < aggregate->entries.all.count; index++) {
		const struct aggregate_entry *const entry = map_at(&aggregate->entries.all, index);

		candidates->all.items[candidates->all.count] =
			(struct candidate){ -(double)entry_sort_count(aggregate, entry), index + 1, 0 };
		candidates->all.count += entry_is_row(aggregate, entry);
	}
	if (before.aggregate)
		match_baseline(candidates);
	apply_filters(candidates);
}

void candidates_deinit(struct candidates *candidates)
{
	vector_deinit(&candidates->all);
	free(candidates->matches);
	free(candidates->metrics);
	free(candidates->metrics_before);
	free(candidates->deltas);
}

/*
 * Returns the candidate's fraction of its baseline entry. Rows that match the same entry divide it in proportion to
 * their current counts.
 */
static double baseline_fraction(const struct candidates *candidates, const struct candidate *candidate)
{
	const struct baseline_match *const match = &candidates->matches[candidate->before];

	if (match->rows <= 1)
		return 1;
	return match->count
	               ? (double)entry_sort_count(candidates->now.aggregate, candidate_now(candidates, candidate)) /
	                         (double)match->count
	               : 1 / (double)match->rows;
}

double candidate_percent_before(const struct candidates *candidates, const struct candidate *candidate)
{
	const struct aggregate *const aggregate = candidates->before.aggregate;

	if (!candidate->before)
		return 0;
	if (!aggregate) /* tells clang-tidy that a row can have a match only if there is a baseline */
		__builtin_unreachable();
	return baseline_fraction(candidates, candidate) *
	       percent_of(entry_sort_count(aggregate, map_at(&aggregate->entries.all, candidate->before - 1)),
	                  aggregate->zoom_weight.sum);
}

static void set_values(const struct query_result *result, uint32_t index, struct row *row, struct estimate *metrics)
{
	const struct aggregate *const aggregate = result->aggregate;
	const struct aggregate_entry *const entry = map_at(&aggregate->entries.all, index);

	row->tallies = entry->tallies;
	row->mem_branch = entry->mem_branch;
	row->timing = timing_of(entry->timing);
	row->percent = percent_of(entry_sort_count(aggregate, entry), aggregate->zoom_weight.sum);
	row->inclusive = percent_of(inclusive_of(aggregate, entry), aggregate->zoom_weight.sum);
	row->error = share_error(result->snapshot, row->percent);
	row->metrics = metrics;
	metric_values_estimate(aggregate, entry->tallies, result->snapshot, metrics);
}

/* A read that takes seconds is as idle as a poll. The wait for a lock or a device is not, however long it lasts. */
enum urgency candidate_urgency(const struct candidates *candidates, const struct candidate *candidate)
{
	struct aggregate *aggregate;
	const struct aggregate_entry *const entry = candidate_entry(candidates, candidate, &aggregate);
	const struct sample_attr *const attr = sample_attr_at(&aggregate->store->attrs, entry->label_cell.attr);

	if (!(aggregate->query.keys & BIT(KEY_REASON)) || !attr->reason)
		return MAY_BE_IDLE;
	if (wait_reason_urgency(attr->reason) != MAY_BE_IDLE)
		return wait_reason_urgency(attr->reason);
	return !entry->timing || timing_of(entry->timing).figures[TIMING_MEAN] >= SECOND ? IS_IDLE : MAY_BE_IDLE;
}

void candidate_values(const struct candidates *candidates, const struct candidate *candidate, struct row *row)
{
	struct row before;

	if (candidate->now) {
		set_values(&candidates->now, candidate->now - 1, row, candidates->metrics);
	} else {
		*row = (struct row){ .tallies = candidates->no_tallies, .metrics = candidates->metrics };
		for (size_t i = 0; i < candidates->now.snapshot->metrics.count; i++)
			candidates->metrics[i] = (struct estimate){ NAN, NAN, VERDICT_FINE };
	}
	if (!candidates->before.aggregate)
		return;
	if (candidate->before)
		set_values(&candidates->before, candidate->before - 1, &before, candidates->metrics_before);
	row->timing_before = candidate->before ? before.timing : (struct timing){ 0 };
	row->deltas = candidates->deltas;
	diff_row(&(struct comparison){ candidates->now.snapshot, candidates->before.snapshot, candidates->events }, row,
	         candidate->before ? &before : NULL, baseline_fraction(candidates, candidate), candidates->deltas);
}
