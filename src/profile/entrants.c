#include "src/profile/entrants.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/profile/compare.h"
#include "src/profile/filter.h"
#include "src/profile/labels.h"
#include "src/profile/ratios.h"

struct screening {
	struct pattern pattern;
	uint32_t fields;
	const char *refused[FIELD_COUNT]; /* the last text of each that did not match; most rows have the same DSO */
};

static bool has_matching_alias(const struct pattern *pattern, const struct cell_key *cell)
{
	struct dso *const dso = dso_canonical(cell->dso);
	string_vector aliases = { 0 };
	bool matches = false;

	if (!dso->table.aliases.count)
		return false;

	const struct sym_location sym = dso_resolve(dso, cell->offset);
	dso_list_aliases(dso, &sym, &aliases);
	vector_for_each(alias, &aliases)
		matches |= pattern_matches(pattern, *alias);
	string_vector_deinit(&aliases);
	return matches;
}

static bool has_matching_name(const struct pattern *pattern, const struct groups *groups, struct group *group)
{
	if (group->filter_number != groups->filter_number)
		group->name_matches =
			pattern_matches(pattern, group->name) || has_matching_alias(pattern, &group->latest);
	group->filter_number = groups->filter_number;
	return group->name_matches;
}

static bool has_matching_label(struct screening *screening, struct groups *groups, struct group *group)
{
	struct label_buffer buffer;

	for (uint32_t fields = screening->fields; fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);
		const union label label = group_label(groups, group, field, &buffer);
		const char *const text = field_infos[field].is_number ? buffer.text : label.text;

		if (field_infos[field].is_number)
			snprintf(buffer.text, sizeof(buffer.text), "%" PRId64, label.number);
		if (field == FIELD_SYMBOL && group->name
		            ? has_matching_name(&screening->pattern, groups, group)
		            : text != screening->refused[field] && pattern_matches(&screening->pattern, text))
			return true;
		screening->refused[field] = text == buffer.text ? NULL : text;
	}
	return false;
}

/* Only code calls other code. */
static uint64_t inclusive_of(const struct groups *groups, const struct group *group)
{
	return groups->query.keys & KEYS_CODE ? group->inclusive : group_count(groups, group);
}

static bool is_large_enough(const struct entrants *entrants, const struct entrant *entrant)
{
	const struct groups *const groups = entrants->now.groups;
	const struct query *const query = &entrants->now.snapshot->query;
	const struct group *const group = entrant_now(entrants, entrant);
	const uint64_t count = !group                                                    ? 0
	                       : query->order.kind == BY_INCLUSIVE && groups->has_stacks ? inclusive_of(groups, group)
	                                                                                 : group_count(groups, group);

	return MAX(percent_of(count, groups->zoomed.sum), entrant_percent_before(entrants, entrant)) >=
	       query->percent_limit;
}

static void note_filter(struct groups *groups, const char *filter)
{
	if (!groups || !*filter || strcmp(groups->filter, filter) == 0)
		return;
	text_copy(groups->filter, sizeof(groups->filter), filter);
	groups->filter_number++;
}

static void screen(struct entrants *entrants)
{
	struct snapshot *const snapshot = entrants->now.snapshot;
	const struct query *const query = &snapshot->query;
	struct screening screening = { .fields = keys_fields(query->keys) };
	struct error ignored;
	double shown = 0, top = 0;
	size_t kept = 0;

	note_filter(entrants->now.groups, query->filter);
	note_filter(entrants->before.groups, query->filter);
	snapshot->filter_is_text = *query->filter && !pattern_init(&screening.pattern, query->filter, &ignored);
	vector_for_each(entrant, &entrants->all) {
		struct groups *groups;
		struct group *const group = entrant_group(entrants, entrant, &groups);

		if (*query->filter)
			entrants_fetch_ahead(entrants, (size_t)(entrant - entrants->all.items), 1);
		if ((query->percent_limit > 0 && !is_large_enough(entrants, entrant)) ||
		    (*query->filter && !has_matching_label(&screening, groups, group)))
			continue;
		shown -= entrant->key;
		top = MAX(top, -entrant->key);
		entrants->all.items[kept++] = *entrant;
	}
	snapshot->matching_rows = entrants->all.count = kept;
	snapshot->shown_percent = shown * percent_of(1, entrants->now.groups->zoomed.sum);
	snapshot->top_percent = top * percent_of(1, entrants->now.groups->zoomed.sum);
	pattern_deinit(&screening.pattern);
}

/* Finds each row in the baseline, and adds those that have vanished. */
static void match_baseline(struct entrants *entrants)
{
	struct groups *const now = entrants->now.groups;
	const struct groups *const before = entrants->before.groups;
	struct query by_name = entrants->now.snapshot->query;
	struct sieve sieve = { .profile = now->sieve.profile, .query = &by_name };

	by_name.is_by_name = true;
	entrants->matches = ecalloc(before->rows.count + 1, sizeof(struct match));
	entrants->metrics_before = ecalloc(entrants->before.snapshot->metrics.count, sizeof(struct estimate));
	entrants->shifts = ecalloc(snapshot_shift_count(entrants->now.snapshot), sizeof(struct shift));
	vector_for_each(entrant, &entrants->all) {
		const struct group *const group = entrant_now(entrants, entrant);
		const struct row_id id = sieve_id(&sieve, by_name.keys, &group->latest);
		const struct group *const found = map_find(&before->rows, &(uint64_t){ row_id_key(&id, by_name.keys) });

		if (!found || !group_is_row(before, found))
			continue;
		entrant->before = (uint32_t)map_index(&before->rows, found) + 1;
		entrants->matches[entrant->before].count += group_count(now, group);
		entrants->matches[entrant->before].rows++;
	}
	for (uint32_t place = 1; place <= before->rows.count; place++) {
		const struct group *const group = map_at(&before->rows, place - 1);

		if (!entrants->matches[place].rows && group_is_row(before, group) &&
		    (group_count(before, group) || (now->has_stacks && group->inclusive)))
			vector_push(&entrants->all, (struct entrant){ .before = place });
	}
	compare_events(entrants->now.snapshot, entrants->before.snapshot, entrants->events);
	sieve_deinit(&sieve);
}

void entrants_init(struct entrants *entrants, struct side now, struct side before)
{
	const struct groups *const groups = now.groups;

	*entrants = (struct entrants){ .now = now,
		                       .before = before,
		                       .metrics = ecalloc(now.snapshot->metrics.count, sizeof(struct estimate)) };
	vector_reserve(&entrants->all, groups->rows.count);
	for (uint32_t place = 0; place < groups->rows.count; place++) {
		const struct group *const group = map_at(&groups->rows, place);

		entrants->all.items[entrants->all.count] =
			(struct entrant){ -(double)group_count(groups, group), place + 1, 0 };
		entrants->all.count += group_is_row(groups, group);
	}
	if (before.groups)
		match_baseline(entrants);
	screen(entrants);
}

void entrants_deinit(struct entrants *entrants)
{
	vector_deinit(&entrants->all);
	free(entrants->matches);
	free(entrants->metrics);
	free(entrants->metrics_before);
	free(entrants->shifts);
}

/* Rows that match the same one share it as they share their samples now. */
static double part_of(const struct entrants *entrants, const struct entrant *entrant)
{
	const struct match *const match = &entrants->matches[entrant->before];

	if (match->rows <= 1)
		return 1;
	return match->count ? (double)group_count(entrants->now.groups, entrant_now(entrants, entrant)) /
	                              (double)match->count
	                    : 1 / (double)match->rows;
}

double entrant_percent_before(const struct entrants *entrants, const struct entrant *entrant)
{
	const struct groups *const groups = entrants->before.groups;

	if (!entrant->before)
		return 0;
	return part_of(entrants, entrant) *
	       percent_of(group_count(groups, map_at(&groups->rows, entrant->before - 1)), groups->zoomed.sum);
}

static void set_figures(const struct side *side, uint32_t place, struct row *row, struct estimate *metrics)
{
	const struct groups *const groups = side->groups;
	const struct group *const group = map_at(&groups->rows, place - 1);

	row->tallies = group->tallies;
	row->details = group->details;
	row->percent = percent_of(group_count(groups, group), groups->zoomed.sum);
	row->inclusive = percent_of(inclusive_of(groups, group), groups->zoomed.sum);
	row->error = share_error(side->snapshot, row->percent);
	row->metrics = metrics;
	ratios_estimate(groups, group->tallies, side->snapshot, metrics);
}

void entrant_figures(const struct entrants *entrants, const struct entrant *entrant, struct row *row)
{
	struct row before;

	if (entrant->now) {
		set_figures(&entrants->now, entrant->now, row, entrants->metrics);
	} else {
		*row = (struct row){ .tallies = entrants->no_tallies, .metrics = entrants->metrics };
		for (size_t i = 0; i < entrants->now.snapshot->metrics.count; i++)
			entrants->metrics[i] = (struct estimate){ NAN, NAN, VERDICT_FINE };
	}
	if (!entrants->before.groups)
		return;
	if (entrant->before)
		set_figures(&entrants->before, entrant->before, &before, entrants->metrics_before);
	row->shifts = entrants->shifts;
	compare_row(&(struct comparison){ entrants->now.snapshot, entrants->before.snapshot, entrants->events }, row,
	            entrant->before ? &before : NULL, part_of(entrants, entrant), entrants->shifts);
}
