#include "src/profile/reclaim/fold.h"

#include "src/profile/reclaim/fold_stacks.h"

enum {
	FIRST_LEVEL_FOR_THREADS = 2,
	FIRST_LEVEL_FOR_CODE = 3,
	LEVELS_WITH_TRUNK = 4,
	LEVELS_BEHIND = 3
};

/* Outer frames with so many samples stay at the first levels, and twice as many are needed at each level after. */
static const uint64_t stack_levels[] = { 2, 8, 32, 256, 4096 };

/* Those with a hundredth of all samples stay until the cells have little left to give, and with a quarter for good. */
static void prepare_stacks(struct store *store, uint32_t level)
{
	const uint32_t count = ARRAY_SIZE(stack_levels);

	fold_stacks_prepare(store, stack_levels[MIN(level, count) - 1] << minus_or_zero(level, count),
	                    level <= count + LEVELS_WITH_TRUNK ? 0.01 : 0.25);
}

static void drop_code(const struct store *store, struct cell_key *key)
{
	key->dso = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED);
	key->offset = 0;
}

/* Outside every function an offset stays, for the symbols that may yet come, unless none ever will. */
static void drop_address(struct cell_key *key)
{
	const enum dso_error error = dso_error(key->dso);
	const bool is_nameless = error == DSO_ERROR_ELSEWHERE || error == DSO_ERROR_UNPROVEN ||
	                         (dso_is_generated(key->dso) && !dso_resolve(key->dso, key->offset).symbol);

	key->offset = is_nameless ? 0 : dso_function_offset(key->dso, key->offset);
	key->is_coarse = true;
}

/* Until its slice is closed, a cell needs its CPU to be scaled by. */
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
 * Returns whether anything was lost. A hot function is in many rare cells if it has many stacks or threads, so code is
 * rare by the samples of its function. A caller's cell that has lost its code has no use.
 */
static bool drop_if_rare(struct store *store, struct cell *cell, struct map *functions, uint32_t level)
{
	const struct cell_key before = cell->key;
	const uint64_t samples = cell_samples(cell);
	const uint64_t few = level >= FIRST_LEVEL_FOR_CODE ? UINT64_C(1) << (level - FIRST_LEVEL_FOR_CODE) : 0;
	const bool wholly = samples <= few;

	if (!samples) /* it is what no sample stands for */
		return false;
	cell->key.dso = dso_canonical(cell->key.dso);
	if (samples <= UINT64_C(8) << level)
		drop_address(&cell->key);
	if (level >= FIRST_LEVEL_FOR_THREADS && samples <= UINT64_C(8) << level)
		cell->key.task = task_labels_fold(&store->task_labels, cell->key.task, wholly);
	if (wholly && *samples_of_function(functions, before) <= few)
		drop_code(store, &cell->key);
	if (wholly)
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

static void remove_useless(const struct store *store, struct slice *slice)
{
	const struct dso *const folded = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED);
	size_t kept = 0;

	vector_for_each(cell, &slice->cells)
		if (cell->key.role != CELL_OF_CALLER || cell->key.dso != folded)
			slice->cells.items[kept++] = *cell;
	slice->stats.lacks_callers |= kept < slice->cells.count;
	slice->cells.count = kept;
}

/* Returns the bytes that it has freed. */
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
	remove_useless(store, slice);
	slice_compact(slice);
	aggregate_cache_forget(reclaim->aggregates, slice);
	if (is_closed)
		slice->folds = level + 1;
	return freed + 2 * ((double)cells - (double)slice->cells.count) * (double)sizeof(struct cell);
}

/* Then folding it would gain little, and it is what somebody is looking at. */
static bool is_little_asked_for(const struct timeline *timeline, const struct retention *retentions, size_t count)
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
	const uint32_t behind = is_little_asked_for(&store->timeline, retentions, count) ? level : LEVELS_BEHIND;
	double left = (double)excess;
	uint32_t prepared = 0;
	bool has_begun = false;

	vector_for_each(slice, &store->timeline.slices) {
		const uint32_t own =
			slice_is_asked_for(slice, retentions, count) ? (uint32_t)minus_or_zero(level, behind) : level;
		const bool is_of_stacks = own && own <= ARRAY_SIZE(stack_levels);

		if (left <= 0 || own < slice->folds || (!own && (level || !store->config.unasked_keys)) ||
		    (is_of_stacks && !store->stacks.bytes))
			continue;
		if (own && own != prepared && store->stacks.bytes)
			prepare_stacks(store, prepared = own);
		has_begun = true;
		left -= fold_slice(reclaim, slice, own);
	}
	return has_begun;
}
