#include "src/profile/rows.h"

#include "src/profile/labels.h"
#include "src/profile/leads.h"
#include "src/profile/order.h"

/* Many rows in a row have the same DSO and path. */
struct shared_text {
	const char *borrowed, *kept;
};

struct builder {
	struct entrants entrants;
	struct snapshot *snapshot;
	struct shared_text path, labels[FIELD_COUNT];
};

/* Only for text that stays where it is in the profile. */
static const char *keep_shared(struct snapshot *snapshot, struct shared_text *last, const char *text)
{
	if (text != last->borrowed)
		*last = (struct shared_text){ text, snapshot_keep_text(snapshot, text) };
	return last->kept;
}

static void keep_labels(struct builder *builder, struct groups *groups, struct group *group, struct row *row)
{
	struct snapshot *const snapshot = builder->snapshot;
	const uint32_t keys = snapshot->query.keys;
	struct dso *const dso = dso_canonical(group->latest.dso);
	struct label_buffer buffer;

	row->id = group_id(groups, group);
	for (uint32_t fields = keys_fields(keys); fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);
		union label *const label = &row->labels[field];

		*label = group_label(groups, group, field, &buffer);
		if (!field_infos[field].is_number)
			label->text = label->text == buffer.text
			                      ? snapshot_keep_text(snapshot, label->text)
			                      : keep_shared(snapshot, &builder->labels[field], label->text);
	}
	if (!(keys & BIT(KEY_DSO)))
		return;

	const struct sym_location sym = dso_resolve(dso, group->latest.offset);
	row->code = groups_code_kind(dso);
	row->path = dso->kind == DSO_FILE ? keep_shared(snapshot, &builder->path, dso->path) : NULL;
	row->unnamed = keys & BIT(KEY_SYMBOL) && !sym_is_named(&sym);

	AUTO_FREE char *aliases = keys & BIT(KEY_SYMBOL) ? dso_join_aliases(dso, &sym) : NULL;
	row->aliases = aliases ? snapshot_keep_text(snapshot, aliases) : NULL;
}

static void keep_figures(struct snapshot *snapshot, struct row *row)
{
	const size_t events = snapshot->events.count, metrics = snapshot->metrics.count;

	row->tallies = snapshot_keep(snapshot, row->tallies, events * sizeof(*row->tallies));
	row->metrics = snapshot_keep(snapshot, row->metrics, metrics * sizeof(*row->metrics));
	if (row->details)
		row->details = snapshot_keep(snapshot, row->details, sizeof(*row->details));
	if (row->shifts)
		row->shifts =
			snapshot_keep(snapshot, row->shifts, snapshot_shift_count(snapshot) * sizeof(*row->shifts));
}

static void add_row(struct builder *builder, const struct entrant *entrant)
{
	struct snapshot *const snapshot = builder->snapshot;
	const struct excerpt *const excerpt = &snapshot->query.excerpt;
	struct groups *groups;
	struct group *const group = entrant_group(&builder->entrants, entrant, &groups);
	struct row row = { 0 };

	entrant_figures(&builder->entrants, entrant, &row);
	keep_figures(snapshot, &row);
	keep_labels(builder, groups, group, &row);
	if (snapshot->query.wants_trend && entrant->now)
		group_trend(groups, group, row.trend);
	if (excerpt->wants_leads && memcmp(&row.id, &excerpt->id, sizeof(row.id)) == 0)
		leads_find(groups, group, &row, snapshot);
	else if (snapshot->query.wants_trend)
		leads_guess(group, &row, snapshot);
	vector_push(&snapshot->rows, row);
}

/* Plus one; 0 if there is no such group. */
static uint32_t place_of(const struct groups *groups, uint64_t key)
{
	const struct group *const group = groups ? map_find(&groups->rows, &key) : NULL;

	return group ? (uint32_t)map_index(&groups->rows, group) + 1 : 0;
}

/* The place of the row that the excerpt lies around. */
static size_t find_middle(struct sorter *sorter, const struct snapshot *snapshot)
{
	const struct excerpt *const excerpt = &snapshot->query.excerpt;
	const struct entrants *const entrants = sorter->entrants;
	const uint64_t key = row_id_key(&excerpt->id, snapshot->query.keys);
	const uint32_t now = place_of(entrants->now.groups, key), before = place_of(entrants->before.groups, key);
	size_t rank = SIZE_MAX;

	for (size_t i = 0; excerpt->has_id && rank == SIZE_MAX && i < entrants->all.count; i++) {
		const struct entrant *const entrant = &entrants->all.items[i];

		if (entrant->now ? entrant->now == now : entrant->before == before)
			rank = sorter_rank(sorter, entrant);
	}
	return rank < snapshot->listed_rows ? rank : MIN(excerpt->index, snapshot->listed_rows);
}

void rows_add(struct side now, struct side before)
{
	struct snapshot *const snapshot = now.snapshot;
	const struct query *const query = &snapshot->query;
	struct builder builder = { .snapshot = snapshot };
	struct sorter sorter;

	entrants_init(&builder.entrants, now, before);
	sorter_init(&sorter, &builder.entrants);
	snapshot->listed_rows = MIN(snapshot->matching_rows, query->row_limit ? query->row_limit : SIZE_MAX);

	const size_t reach = query->excerpt.reach, middle = reach ? find_middle(&sorter, snapshot) : 0;
	const size_t end = reach ? MIN(middle + reach + 1, snapshot->listed_rows) : snapshot->listed_rows;

	snapshot->first_row = minus_or_zero(middle, reach);
	sorter_sort(&sorter, snapshot->first_row, end);
	vector_reserve(&snapshot->rows, end - snapshot->first_row);
	for (size_t i = snapshot->first_row; i < end; i++)
		add_row(&builder, &builder.entrants.all.items[i]);
	sorter_deinit(&sorter);
	entrants_deinit(&builder.entrants);
}
