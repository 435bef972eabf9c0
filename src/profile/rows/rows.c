#include "src/profile/rows/rows.h"

#include "src/profile/rows/dominant.h"
#include "src/profile/rows/sort.h"
#include "src/profile/rows/task_states.h"

/* The last text that was copied into the snapshot. Consecutive rows often have the same DSO and path. */
struct shared_text {
	const char *borrowed, *copy;
};

struct row_builder {
	struct candidates candidates;
	struct snapshot *snapshot;
	struct shared_text path, labels[FIELD_COUNT];
};

/* Copies text unless it is the same pointer as last time, so the text must not be in a reused buffer. */
static const char *copy_shared(struct snapshot *snapshot, struct shared_text *last, const char *text)
{
	if (text != last->borrowed)
		*last = (struct shared_text){ text, snapshot_copy_text(snapshot, text) };
	return last->copy;
}

static void copy_labels(struct row_builder *builder, struct aggregate *aggregate, struct aggregate_entry *entry,
                        struct row *row)
{
	struct snapshot *const snapshot = builder->snapshot;
	const uint32_t keys = snapshot->query.keys;
	struct dso *const dso = dso_canonical(entry->label_cell.dso);
	struct label_buffer buffer;

	row->id = entry_id(&aggregate->entries, entry);
	for (uint32_t fields = keys_fields(keys); fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);
		union label *const label = &row->labels[field];

		*label = entry_label(&aggregate->entries, entry, field, &buffer);
		if (!field_is_number(field))
			label->text = label->text == buffer.text
			                      ? snapshot_copy_text(snapshot, label->text)
			                      : copy_shared(snapshot, &builder->labels[field], label->text);
	}
	if (aggregate != builder->candidates.now.aggregate && snapshot->baseline.name) /* it is of another run */
		row->labels[FIELD_STARTED].number = UNKNOWN_TIME;
	row->lacks_waker = keys & KEYS_WAKER &&
	                   !sample_attr_has_waker(sample_attr_at(&aggregate->store->attrs, entry->label_cell.attr));
	if (!(keys & BIT(KEY_DSO)))
		return;

	const struct sym_location sym = dso_resolve(dso, entry->label_cell.offset);
	row->code_kind = dso_code_kind(dso);
	row->path = dso_kind(dso) == DSO_FILE ? copy_shared(snapshot, &builder->path, dso_path(dso)) : NULL;
	if (sym.file && keys & BIT(KEY_SYMBOL) && !(keys_fields(keys) & BIT(FIELD_FILE)))
		row->source = snapshot_copy_text(snapshot, sym.file);
	row->unnamed = keys & BIT(KEY_SYMBOL) && !sym_is_named(&sym);
	row->lacks_code = keys & BIT(KEY_SYMBOL) && !dso_may_have_code(dso, &sym);

	AUTO_FREE char *aliases = keys & BIT(KEY_SYMBOL) ? dso_aliases(dso, &sym) : NULL;
	row->aliases = aliases ? snapshot_copy_text(snapshot, aliases) : NULL;
}

static void copy_values(struct snapshot *snapshot, struct row *row)
{
	const size_t events = snapshot->events.count, metrics = snapshot->metrics.count;

	row->tallies = snapshot_copy(snapshot, row->tallies, events * sizeof(*row->tallies));
	row->metrics = snapshot_copy(snapshot, row->metrics, metrics * sizeof(*row->metrics));
	if (row->mem_branch)
		row->mem_branch = snapshot_copy(snapshot, row->mem_branch, sizeof(*row->mem_branch));
	if (row->timing.error_count)
		row->timing.errors = snapshot_copy(snapshot, row->timing.errors,
		                                   row->timing.error_count * sizeof(struct error_count));
	row->timing_before.errors = NULL;
	row->timing_before.error_count = 0;
	if (row->deltas)
		row->deltas =
			snapshot_copy(snapshot, row->deltas, snapshot_delta_count(snapshot) * sizeof(*row->deltas));
}

static void add_row(struct row_builder *builder, const struct candidate *candidate)
{
	struct snapshot *const snapshot = builder->snapshot;
	const struct viewport *const viewport = &snapshot->query.viewport;
	struct aggregate *aggregate;
	struct aggregate_entry *const entry = candidate_entry(&builder->candidates, candidate, &aggregate);
	struct row row = { 0 };

	candidate_values(&builder->candidates, candidate, &row);
	copy_values(snapshot, &row);
	copy_labels(builder, aggregate, entry, &row);
	row.is_idle = candidate_urgency(&builder->candidates, candidate) == IS_IDLE;
	if (snapshot->query.is_interactive && candidate->now)
		entry_trend(aggregate, entry, row.trend);
	if (viewport->wants_dominant && memcmp(&row.id, &viewport->id, sizeof(row.id)) == 0)
		dominant_find(aggregate, entry, &row, snapshot);
	else if (snapshot->query.is_interactive)
		dominant_guess(entry, &row, snapshot);
	vector_push(&snapshot->rows, row);
}

/* Returns the index plus one of the entry with this key, or 0 if there is none. `aggregate` may be NULL. */
static uint32_t find_entry(const struct aggregate *aggregate, uint64_t key)
{
	const struct aggregate_entry *const entry = aggregate ? map_find(&aggregate->entries.all, &key) : NULL;

	return entry ? (uint32_t)map_index(&aggregate->entries.all, entry) + 1 : 0;
}

/* Returns the index, in sorted order, of the row that the viewport is centred on. */
static size_t find_middle(struct sorter *sorter, const struct snapshot *snapshot)
{
	const struct viewport *const viewport = &snapshot->query.viewport;
	const struct candidates *const candidates = sorter->candidates;
	const uint64_t key = row_id_hash(&viewport->id, snapshot->query.keys);
	const uint32_t now = find_entry(candidates->now.aggregate, key),
		       before = find_entry(candidates->before.aggregate, key);
	size_t rank = SIZE_MAX;

	for (size_t i = 0; viewport->has_id && rank == SIZE_MAX && i < candidates->all.count; i++) {
		const struct candidate *const candidate = &candidates->all.items[i];

		if (candidate->now ? candidate->now == now : candidate->before == before)
			rank = sorter_rank(sorter, candidate);
	}
	return rank < snapshot->listed_rows ? rank : MIN(viewport->index, snapshot->listed_rows);
}

void rows_add(struct query_result now, struct query_result before)
{
	struct snapshot *const snapshot = now.snapshot;
	const struct query *const query = &snapshot->query;
	struct row_builder builder = { .snapshot = snapshot };
	struct sorter sorter;

	candidates_init(&builder.candidates, now, before);
	sorter_init(&sorter, &builder.candidates);
	snapshot->listed_rows = MIN(snapshot->matching_rows, query->row_limit ? query->row_limit : SIZE_MAX);

	const size_t reach = query->viewport.radius, middle = reach ? find_middle(&sorter, snapshot) : 0;
	const size_t end = reach ? MIN(middle + reach + 1, snapshot->listed_rows) : snapshot->listed_rows;

	snapshot->first_row = minus_or_zero(middle, reach);
	sorter_sort(&sorter, snapshot->first_row, end);
	vector_reserve(&snapshot->rows, end - snapshot->first_row);
	for (size_t i = snapshot->first_row; i < end; i++)
		add_row(&builder, &builder.candidates.all.items[i]);
	task_states_add(now.aggregate, snapshot);
	sorter_deinit(&sorter);
	candidates_deinit(&builder.candidates);
}
