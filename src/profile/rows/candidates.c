#include "src/profile/rows/candidates.h"

#include <inttypes.h>
#include <math.h>

#include "src/profile/rows/diff.h"
#include "src/profile/rows/evaluate.h"

struct screening {
	struct pattern pattern;
	uint32_t fields;
	const char *refused[FIELD_COUNT]; /* the last text of each that did not match; most rows have the same DSO */
};

static bool has_matching_label(struct screening *screening, struct aggregate *aggregate, struct aggregate_entry *entry)
{
	struct label_buffer buffer;

	for (uint32_t fields = screening->fields; fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);
		const union label label = entry_label(&aggregate->entries, entry, field, &buffer);
		const char *const text = field_is_number(field) ? buffer.text : label.text;

		if (field_is_number(field))
			snprintf(buffer.text, sizeof(buffer.text), "%" PRId64, label.number);
		if (field == FIELD_SYMBOL && entry->name
		            ? entry_name_matches(&aggregate->entries, entry, &screening->pattern)
		            : text != screening->refused[field] && pattern_matches(&screening->pattern, text))
			return true;
		screening->refused[field] = text == buffer.text ? NULL : text;
	}
	return false;
}

/* Only code calls other code. */
static uint64_t inclusive_of(const struct aggregate *aggregate, const struct aggregate_entry *entry)
{
	return aggregate->query.keys & KEYS_CODE ? entry->inclusive : entry_sort_count(aggregate, entry);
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

	return MAX(percent_of(count, aggregate->zoomed.sum), candidate_percent_before(candidates, candidate)) >=
	       query->percent_limit;
}

static void screen(struct candidates *candidates)
{
	struct snapshot *const snapshot = candidates->now.snapshot;
	const struct query *const query = &snapshot->query;
	struct screening screening = { .fields = keys_fields(query->keys) };
	struct error ignored;
	double shown = 0, top = 0;
	size_t kept = 0;

	entries_set_filter(&candidates->now.aggregate->entries, query->filter);
	if (candidates->before.aggregate)
		entries_set_filter(&candidates->before.aggregate->entries, query->filter);
	snapshot->filter_is_text = *query->filter && !pattern_init(&screening.pattern, query->filter, &ignored);
	vector_for_each(candidate, &candidates->all) {
		struct aggregate *aggregate;
		struct aggregate_entry *const entry = candidate_entry(candidates, candidate, &aggregate);

		if (*query->filter)
			candidates_fetch_ahead(candidates, (size_t)(candidate - candidates->all.items), 1);
		if ((query->percent_limit > 0 && !is_large_enough(candidates, candidate)) ||
		    (*query->filter && !has_matching_label(&screening, aggregate, entry)))
			continue;
		shown -= candidate->key;
		top = MAX(top, -candidate->key);
		candidates->all.items[kept++] = *candidate;
	}
	snapshot->matching_rows = candidates->all.count = kept;
	snapshot->shown_percent = shown * percent_of(1, candidates->now.aggregate->zoomed.sum);
	snapshot->top_percent = top * percent_of(1, candidates->now.aggregate->zoomed.sum);
	pattern_deinit(&screening.pattern);
}

/* Finds each row in the baseline, and adds those that have vanished. */
static void match_baseline(struct candidates *candidates)
{
	struct aggregate *const now = candidates->now.aggregate;
	const struct aggregate *const before = candidates->before.aggregate;
	struct key_context by_name = query_key_context(&candidates->now.snapshot->query, now->store, true);

	candidates->matches = ecalloc(before->entries.all.count + 1, sizeof(struct match));
	candidates->metrics_before = ecalloc(candidates->before.snapshot->metrics.count, sizeof(struct estimate));
	candidates->deltas = ecalloc(snapshot_delta_count(candidates->now.snapshot), sizeof(struct delta));
	vector_for_each(candidate, &candidates->all) {
		const struct aggregate_entry *const entry = candidate_now(candidates, candidate);
		const struct row_id id = keys_row_id(&by_name, by_name.keys, &entry->latest);
		const struct aggregate_entry *const found =
			map_find(&before->entries.all, &(uint64_t){ row_id_key(&id, by_name.keys) });

		if (!found || !entry_is_row(before, found))
			continue;
		candidate->before = (uint32_t)map_index(&before->entries.all, found) + 1;
		candidates->matches[candidate->before].count += entry_sort_count(now, entry);
		candidates->matches[candidate->before].rows++;
	}
	for (uint32_t place = 1; place <= before->entries.all.count; place++) {
		const struct aggregate_entry *const entry = map_at(&before->entries.all, place - 1);

		if (!candidates->matches[place].rows && entry_is_row(before, entry) &&
		    (entry_sort_count(before, entry) || (now->has_stacks && entry->inclusive)))
			vector_push(&candidates->all, (struct candidate){ .before = place });
	}
	diff_events(candidates->now.snapshot, candidates->before.snapshot, candidates->events);
	key_context_deinit(&by_name);
}

void candidates_init(struct candidates *candidates, struct side now, struct side before)
{
	const struct aggregate *const aggregate = now.aggregate;

	*candidates = (struct candidates){ .now = now,
		                           .before = before,
		                           .metrics = ecalloc(now.snapshot->metrics.count, sizeof(struct estimate)) };
	vector_reserve(&candidates->all, aggregate->entries.all.count);
	for (uint32_t place = 0; place < aggregate->entries.all.count; place++) {
		const struct aggregate_entry *const entry = map_at(&aggregate->entries.all, place);

		candidates->all.items[candidates->all.count] =
			(struct candidate){ -(double)entry_sort_count(aggregate, entry), place + 1, 0 };
		candidates->all.count += entry_is_row(aggregate, entry);
	}
	if (before.aggregate)
		match_baseline(candidates);
	screen(candidates);
}

void candidates_deinit(struct candidates *candidates)
{
	vector_deinit(&candidates->all);
	free(candidates->matches);
	free(candidates->metrics);
	free(candidates->metrics_before);
	free(candidates->deltas);
}

/* Rows that match the same one share it as they share their samples now. */
static double part_of(const struct candidates *candidates, const struct candidate *candidate)
{
	const struct match *const match = &candidates->matches[candidate->before];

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
	return part_of(candidates, candidate) *
	       percent_of(entry_sort_count(aggregate, map_at(&aggregate->entries.all, candidate->before - 1)),
	                  aggregate->zoomed.sum);
}

static void set_figures(const struct side *side, uint32_t place, struct row *row, struct estimate *metrics)
{
	const struct aggregate *const aggregate = side->aggregate;
	const struct aggregate_entry *const entry = map_at(&aggregate->entries.all, place - 1);

	row->tallies = entry->tallies;
	row->details = entry->details;
	row->percent = percent_of(entry_sort_count(aggregate, entry), aggregate->zoomed.sum);
	row->inclusive = percent_of(inclusive_of(aggregate, entry), aggregate->zoomed.sum);
	row->error = share_error(side->snapshot, row->percent);
	row->metrics = metrics;
	metrics_estimate(aggregate, entry->tallies, side->snapshot, metrics);
}

void candidate_figures(const struct candidates *candidates, const struct candidate *candidate, struct row *row)
{
	struct row before;

	if (candidate->now) {
		set_figures(&candidates->now, candidate->now, row, candidates->metrics);
	} else {
		*row = (struct row){ .tallies = candidates->no_tallies, .metrics = candidates->metrics };
		for (size_t i = 0; i < candidates->now.snapshot->metrics.count; i++)
			candidates->metrics[i] = (struct estimate){ NAN, NAN, VERDICT_FINE };
	}
	if (!candidates->before.aggregate)
		return;
	if (candidate->before)
		set_figures(&candidates->before, candidate->before, &before, candidates->metrics_before);
	row->deltas = candidates->deltas;
	diff_row(&(struct comparison){ candidates->now.snapshot, candidates->before.snapshot, candidates->events }, row,
	         candidate->before ? &before : NULL, part_of(candidates, candidate), candidates->deltas);
}
