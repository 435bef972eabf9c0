#include "src/profile/reclaim/fold.h"

#include "src/profile/reclaim/fold_stacks.h"

enum {
	FIRST_LEVEL_FOR_THREADS = 2, /* the first three count from the last of the stack_levels */
	FIRST_LEVEL_FOR_CODE = 3,
	LEVELS_KEEPING_HOT_FRAMES = 4,
	SHOWN_SLICE_LAG = 3 /* by how many levels the slices on the screen lag */
};

/*
 * The samples that a stack's outer frames need in order to stay, at levels 1 to 5. The number then doubles at each
 * level.
 */
static const uint64_t stack_levels[] = { 2, 8, 32, 256, 4096 };

/* Outer frames with 1% of all samples stay until cells have little detail left, and those with 25% always stay. */
static void prepare_stacks(struct store *store, uint32_t level)
{
	const uint32_t count = ARRAY_SIZE(stack_levels);

	fold_stacks_prepare(store, stack_levels[MIN(level, count) - 1] << minus_or_zero(level, count),
	                    level <= count + LEVELS_KEEPING_HOT_FRAMES ? 0.01 : 0.25);
}

static void drop_code(const struct store *store, struct cell_key *key)
{
	key->dso = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED);
	key->offset = 0;
}

/*
 * Rounds the offset down to the start of its function. An offset outside all functions stays, as symbols may still be
 * loaded; if none ever will be, it becomes 0.
 */
static void drop_address(struct cell_key *key)
{
	const enum dso_error error = dso_error(key->dso);
	const bool is_nameless = error == DSO_ERROR_ELSEWHERE || error == DSO_ERROR_UNPROVEN ||
	                         (dso_is_generated(key->dso) && !dso_resolve(key->dso, key->offset).symbol);

	key->offset = is_nameless ? 0 : dso_function_offset(key->dso, key->offset);
	key->is_coarse = true;
}

/* Drops the detail that no query will need. An open slice keeps its CPUs, as multiplexing is scaled per CPU. */
static void drop_unneeded(struct store *store, struct cell_key *key, bool is_closed)
{
	const uint32_t needed = ~store->config.unasked_keys;

	key->dso = dso_canonical(key->dso);
	if (!(needed & KEYS_IN_FUNCTION))
		drop_address(key);
	if (!(needed & KEYS_SYMBOL))
		drop_code(store, key);
	if (!(needed & (BIT(KEY_THREAD) | BIT(KEY_PROCESS))))
		key->task = task_labels_fold(&store->task_labels, key->task, false);
	if (is_closed && !(needed & (BIT(KEY_CPU) | BIT(KEY_SOCKET))))
		key->cpu = 0;
}

struct function_samples {
	uint64_t id[3];
	uint64_t samples;
};

static uint64_t *samples_of_function(struct map *functions, struct cell_key key)
{
	key.dso = dso_canonical(key.dso);
	drop_address(&key);

	const uint64_t id[] = { (uintptr_t)key.dso, key.offset, key.event };
	return &((struct function_samples *)map_insert(functions, id, NULL))->samples;
}

/*
 * Drops detail from a rare cell, and returns whether any was lost. A hot function is spread over many rare cells if it
 * has many stacks or threads, so code is dropped only if the whole function is rare.
 */
static bool drop_if_rare(struct store *store, struct cell *cell, struct map *functions, uint32_t level)
{
	const struct cell_key before = cell->key;
	const uint64_t samples = cell_samples(cell);
	const uint64_t rarest = level >= FIRST_LEVEL_FOR_CODE ? UINT64_C(1) << (level - FIRST_LEVEL_FOR_CODE) : 0;
	const bool is_rarest = samples <= rarest;

	if (!samples) /* an [unsampled] cell has no samples, but is not rare */
		return false;
	cell->key.dso = dso_canonical(cell->key.dso);
	if (samples <= UINT64_C(8) << level)
		drop_address(&cell->key);
	if (level >= FIRST_LEVEL_FOR_THREADS && samples <= UINT64_C(8) << level)
		cell->key.task = task_labels_fold(&store->task_labels, cell->key.task, is_rarest);
	if (is_rarest && *samples_of_function(functions, before) <= rarest)
		drop_code(store, &cell->key);
	if (is_rarest)
		cell->key.attr = sample_attrs_fold(&store->attrs, cell->key.attr);
	return cell->key.task != before.task || cell->key.dso != dso_canonical(before.dso) ||
	       cell->key.is_coarse != before.is_coarse || cell->key.attr != before.attr;
}

static void drop_rare(struct store *store, struct slice *slice, uint32_t level)
{
	struct map functions;

	map_init(&functions, offsetof(struct function_samples, samples), sizeof(struct function_samples));
	vector_for_each(cell, &slice->cells)
		if (level >= FIRST_LEVEL_FOR_CODE)
			*samples_of_function(&functions, cell->key) += cell_samples(cell);
	vector_for_each(cell, &slice->cells) {
		const struct dso *const dso = dso_canonical(cell->key.dso);

		slice->stats.folded |= drop_if_rare(store, cell, &functions, level);
		slice->stats.lacks_callers |= cell->key.stack && dso_canonical(cell->key.dso) != dso;
	}
	map_deinit(&functions);
}

/* Removes the caller cells that have lost their code, as they count towards no function. */
static void remove_folded_callers(const struct store *store, struct slice *slice)
{
	const struct dso *const folded = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED);
	size_t kept = 0;

	vector_for_each(cell, &slice->cells)
		if (cell->key.role != CELL_OF_CALLER || cell->key.dso != folded)
			slice->cells.items[kept++] = *cell;
	slice->stats.lacks_callers |= kept < slice->cells.count;
	slice->cells.count = kept;
}

/* Returns about how many bytes are freed. */
static double fold_slice(const struct reclaim *reclaim, struct slice *slice, uint32_t level)
{
	struct store *const store = reclaim->store;
	const uint32_t stack_level_count = ARRAY_SIZE(stack_levels);
	const bool is_closed = slice->to_ns <= store->timeline.closed_ns;
	const size_t cells = slice->cells.count;
	const double freed = level && store->stacks.bytes ? fold_stacks(store, slice) : 0;

	if (level > stack_level_count && (slice->stats.was_split || slice_is_crowded(slice)))
		split_slice(reclaim, slice, UINT64_C(8) << (level - stack_level_count));
	if (level > stack_level_count)
		drop_rare(store, slice, level - stack_level_count);
	vector_for_each(cell, &slice->cells)
		if (!level)
			drop_unneeded(store, &cell->key, is_closed);
	remove_folded_callers(store, slice);
	slice_compact(slice);
	aggregate_cache_forget(reclaim->aggregates, slice);
	if (is_closed)
		slice->folds = level + 1;
	return freed + 2 * ((double)cells - (double)slice->cells.count) * (double)sizeof(struct cell);
}

/* Whether the slices that queries are showing have so few of the cells that folding them would gain little. */
static bool is_little_shown(const struct timeline *timeline, const struct retention *retentions, size_t count)
{
	size_t all = 0, asked_for = 0;

	vector_for_each(slice, &timeline->slices) {
		all += slice->cells.count;
		asked_for += slice_is_asked_for(slice, retentions, count) ? slice->cells.count : 0;
	}
	return 4 * asked_for < all;
}

bool fold(const struct reclaim *reclaim, uint32_t level, size_t excess, const struct retention *retentions,
          size_t count)
{
	struct store *const store = reclaim->store;
	const uint32_t lag = is_little_shown(&store->timeline, retentions, count) ? level : SHOWN_SLICE_LAG;
	double left = (double)excess;
	uint32_t prepared = 0;
	bool has_folded = false;

	vector_for_each(slice, &store->timeline.slices) {
		const uint32_t slice_level =
			slice_is_asked_for(slice, retentions, count) ? (uint32_t)minus_or_zero(level, lag) : level;
		const bool is_stack_level = slice_level && slice_level <= ARRAY_SIZE(stack_levels);

		if (left <= 0 || slice_level < slice->folds ||
		    (!slice_level && (level || !store->config.unasked_keys)) ||
		    (is_stack_level && !store->stacks.bytes))
			continue;
		if (slice_level && slice_level != prepared && store->stacks.bytes)
			prepare_stacks(store, prepared = slice_level);
		has_folded = true;
		left -= fold_slice(reclaim, slice, slice_level);
	}
	return has_folded;
}
