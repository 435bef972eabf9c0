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
	                    level <= count + LEVELS_KEEPING_HOT_FRAMES ? 0.01 : 0.25, NULL, NULL);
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
	if (key->attr >= WAIT_KIND_COUNT)
		key->attr = sample_attrs_without(&store->attrs, key->attr, !(needed & BIT(KEY_RESOURCE)),
		                                 !(needed & KEYS_WAKER));
}

struct group_samples {
	uint64_t id[4];
	uint64_t samples;
};

/* The samples of a slice, added up in groups of cells that lose their detail together. */
struct rarity {
	const struct store *store;
	struct map functions;
	struct map causes;     /* by task, function and attributes; empty unless the slice has durations */
	uint64_t timed_events; /* a mask of the events that have durations */
};

static uint64_t *samples_of_group(struct map *groups, struct cell_key key, const struct task_label *task, uint64_t attr)
{
	key.dso = dso_canonical(key.dso);
	drop_address(&key);

	const uint64_t id[] = { (uintptr_t)key.dso, key.offset, (uintptr_t)task, attr << 8 | key.event };
	return &((struct group_samples *)map_insert(groups, id, NULL))->samples;
}

static uint64_t *samples_of_function(struct rarity *rarity, struct cell_key key)
{
	return samples_of_group(&rarity->functions, key, NULL, 0);
}

static uint64_t *samples_of_cause(struct rarity *rarity, struct cell_key key)
{
	return samples_of_group(&rarity->causes, key, key.task,
	                        sample_attrs_canonical(&rarity->store->attrs, key.attr));
}

static bool is_timed(const struct rarity *rarity, const struct cell *cell)
{
	return rarity->timed_events >> cell->key.event & 1 && cell->key.role != CELL_OF_CALLER;
}

static void rarity_init(struct rarity *rarity, const struct store *store, const struct slice *slice, uint32_t level)
{
	*rarity = (struct rarity){ .store = store };
	map_init(&rarity->functions, offsetof(struct group_samples, samples), sizeof(struct group_samples));
	map_init(&rarity->causes, offsetof(struct group_samples, samples), sizeof(struct group_samples));
	vector_for_each(cell, &slice->cells)
		rarity->timed_events |= (uint64_t)(cell->key.role == CELL_OF_TIMING) << cell->key.event;
	vector_for_each(cell, &slice->cells) {
		if (level >= FIRST_LEVEL_FOR_CODE)
			*samples_of_function(rarity, cell->key) += cell_samples(cell);
		if (is_timed(rarity, cell))
			*samples_of_cause(rarity, cell->key) += cell_samples(cell);
	}
}

/*
 * Drops detail from a rare cell, and returns whether any was lost. A hot function is spread over many rare cells if it
 * has many stacks or threads, so code is dropped only if the whole function is rare. The durations of a row are in
 * other cells than its time, and must stay in the same row.
 */
static bool drop_if_rare(struct store *store, struct cell *cell, struct rarity *rarity, uint32_t level)
{
	const struct cell_key before = cell->key;
	const uint64_t samples = is_timed(rarity, cell) ? *samples_of_cause(rarity, before) : cell_samples(cell);
	const uint64_t rarest = level >= FIRST_LEVEL_FOR_CODE ? UINT64_C(1) << (level - FIRST_LEVEL_FOR_CODE) : 0;
	const bool is_rarest = samples <= rarest;

	if (!samples) /* an [unsampled] cell has no samples, but is not rare */
		return false;
	cell->key.dso = dso_canonical(cell->key.dso);
	if (samples <= UINT64_C(8) << level)
		drop_address(&cell->key);
	if (level >= FIRST_LEVEL_FOR_THREADS && samples <= UINT64_C(8) << level)
		cell->key.task = task_labels_fold(&store->task_labels, cell->key.task, is_rarest);
	if (is_rarest && *samples_of_function(rarity, before) <= rarest)
		drop_code(store, &cell->key);
	if (is_rarest)
		cell->key.attr = sample_attrs_fold(&store->attrs, cell->key.attr);
	return cell->key.task != before.task || cell->key.dso != dso_canonical(before.dso) ||
	       cell->key.is_coarse != before.is_coarse || cell->key.attr != before.attr;
}

static void drop_rare(struct store *store, struct slice *slice, uint32_t level)
{
	struct rarity rarity;

	rarity_init(&rarity, store, slice, level);
	vector_for_each(cell, &slice->cells) {
		const struct dso *const dso = dso_canonical(cell->key.dso);

		slice->stats.folded |= drop_if_rare(store, cell, &rarity, level);
		slice->stats.lacks_callers |= cell->key.stack && dso_canonical(cell->key.dso) != dso;
	}
	map_deinit(&rarity.functions);
	map_deinit(&rarity.causes);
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
