#include "src/profile/aggregate/entries.h"

#include "src/base/text.h"
#include "src/profile/keys/key_context.h"

void aggregate_entries_init(struct entries *entries, struct key_context *context, const struct query *query,
                            size_t tally_count)
{
	*entries = (struct entries){ .context = context, .query = query };
	map_init(&entries->all, sizeof(uint64_t), sizeof(struct aggregate_entry) + tally_count * sizeof(struct tally));
}

void aggregate_entries_deinit(struct entries *entries)
{
	map_for_each(struct aggregate_entry, entry, &entries->all) {
		free(entry->mem_branch);
		timing_histogram_destroy(entry->timing);
	}
	map_deinit(&entries->all);
	vector_deinit(&entries->frames);
}

void entries_remove(struct entries *entries, struct aggregate_entry *entry)
{
	free(entry->mem_branch);
	timing_histogram_destroy(entry->timing);
	map_remove(&entries->all, &(uint64_t){ entry->key });
}

void entries_forget_frames(struct entries *entries)
{
	entries->frames.count = 0;
}

/* Finds or adds the entry of a cell, and returns its index plus one. */
static uint32_t find_entry(struct entries *entries, const struct cell_key *cell, const struct sym_location *sym)
{
	const uint64_t key = keys_hash(entries->context, entries->query->keys, cell, sym);
	struct aggregate_entry *const entry = map_insert(&entries->all, &key, NULL);

	entries_note_cell(entries, entry, cell);
	return (uint32_t)map_index(&entries->all, entry) + 1;
}

/*
 * As find_entry, for a frame of a cell's stack, or 0 if the frame is filtered out. An entry without samples of its own
 * takes its labels from the made-up cell `caller`.
 */
static uint32_t find_caller(struct entries *entries, struct cell_key caller, uint32_t number)
{
	const struct frame *const frame = &entries->context->store->stacks.frames.all.items[number];
	const struct sym_location sym = dso_resolve_cached(frame->dso, frame->offset);

	caller.dso = frame->dso;
	caller.offset = frame->offset;
	caller.is_coarse = false;
	if (!sample_filter_passes_code(entries->query->sample_filter, &caller, &sym) ||
	    (entries->query->zoom.matches_any_frame &&
	     !zoom_has_cell(entries->context, &entries->query->zoom, KEYS_CODE, &caller, &sym)))
		return 0;
	return find_entry(entries, &caller, &sym);
}

/* Adds the count unless this cell has been added already. It avoids a branch, as recursion is unpredictable. */
static void add_inclusive_once(struct aggregate_entry *entry, uint64_t serial, uint64_t count)
{
	entry->inclusive += count & (0 - (uint64_t)(entry->last_serial != serial));
	entry->last_serial = serial;
}

/*
 * When one function is annotated, only its innermost frame counts, so that its calls and its own samples add up to its
 * total.
 */
void entries_add_inclusive(struct entries *entries, const struct cell *cell, const struct sym_location *sym)
{
	const bool is_in_function = entries->query->zoom.matches_any_frame;
	const struct stack *const stack = cell->key.stack;
	const uint64_t context = keys_hash(entries->context, entries->query->keys & ~KEYS_CODE, &cell->key, NULL) | 1;
	const uint64_t serial = ++entries->cell_serial, count = cell->weight.sum;

	if (sym) {
		const uint32_t own = find_entry(entries, &cell->key, sym);

		add_inclusive_once(map_at(&entries->all, own - 1), serial, count);
	}
	if (!stack || (sym && is_in_function))
		return;
	while (entries->frames.count < entries->context->store->stacks.frames.all.count)
		vector_push(&entries->frames, (struct cached_frame){ 0 });

	/* Skips the frames below a wait: they are the same for nearly all waits, and would head every table. */
	for (uint32_t depth = is_in_function ? 0 : stack->callee_depth; depth < stack->depth; depth++) {
		struct cached_frame *const cached = &entries->frames.items[stack->frames[depth]];

		if (cached->context != context)
			*cached =
				(struct cached_frame){ context, find_caller(entries, cell->key, stack->frames[depth]) };
		if (!cached->entry)
			continue;
		add_inclusive_once(map_at(&entries->all, cached->entry - 1), serial, count);
		if (is_in_function)
			return;
	}
}

void entries_add_timing(struct entries *entries, const struct cell *cell, const struct sym_location *sym)
{
	const uint32_t position = find_entry(entries, &cell->key, sym);
	struct aggregate_entry *const entry = map_at(&entries->all, position - 1);

	if (!entry->timing)
		entry->timing = ecalloc(1, sizeof(*entry->timing));
	timing_histogram_add(entry->timing, &cell->durations,
	                     sample_attr_at(&entries->context->store->attrs, cell->key.attr)->texts[TEXT_ERROR]);
}

void entries_cut_trends(struct entries *entries, struct step_range kept, uint64_t newest)
{
	map_for_each(struct aggregate_entry, entry, &entries->all) {
		for (uint64_t age = 0; age < TREND_POINTS; age++)
			if (entry->trend_step - age < kept.first || entry->trend_step - age >= kept.end)
				entry->trend[(entry->trend_step - age) % TREND_POINTS] = 0;
		entry->trend_step = MIN(entry->trend_step, newest);
	}
}

struct row_id entry_id(const struct entries *entries, const struct aggregate_entry *entry)
{
	return keys_row_id(entries->context, entries->query->keys, &entry->label_cell);
}

/*
 * An aggregate is dropped when a DSO's symbols change, so it may keep pointers to their names. The exception is a
 * growing DSO, whose names move.
 */
union label entry_label(const struct entries *entries, struct aggregate_entry *entry, enum field field,
                        struct label_buffer *buffer)
{
	if (field == FIELD_SYMBOL && entry->name)
		return (union label){ .text = entry->name };

	const union label label = field_infos[field].label(entries->context, &entry->label_cell, buffer);
	if (field == FIELD_SYMBOL && label.text != buffer->text && !dso_is_growing(entry->label_cell.dso))
		entry->name = label.text;
	return label;
}

void entries_set_filter(struct entries *entries, const char *filter)
{
	if (!*filter || strcmp(entries->filter, filter) == 0)
		return;
	text_copy(entries->filter, sizeof(entries->filter), filter);
	entries->filter_number++;
}

static bool has_matching_alias(const struct pattern *pattern, const struct cell_key *cell)
{
	struct dso *const dso = dso_canonical(cell->dso);

	if (!dso_symtab(dso)->aliases.count)
		return false;

	const struct sym_location sym = dso_resolve(dso, cell->offset);
	AUTO_FREE char *aliases = dso_aliases(dso, &sym);
	for_each_alias(alias, aliases)
		if (pattern_matches(pattern, alias))
			return true;
	return false;
}

bool entry_name_matches(const struct entries *entries, struct aggregate_entry *entry, const struct pattern *pattern)
{
	if (entry->filter_number != entries->filter_number)
		entry->name_matches =
			pattern_matches(pattern, entry->name) || has_matching_alias(pattern, &entry->label_cell);
	entry->filter_number = entries->filter_number;
	return entry->name_matches;
}
