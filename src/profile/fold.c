#include "src/profile/fold.h"

#include "src/profile/keys.h"
#include "src/profile/ledger.h"
#include "src/profile/split.h"

enum {
	FIRST_LEVEL_FOR_THREADS = 2,
	FIRST_LEVEL_FOR_CODE = 3,
	LEVELS_BEHIND = 3
};

/* A stack with no more than so many samples keeps so many callers. */
static const struct {
	uint64_t samples;
	uint32_t callers;
} stack_levels[] = { { 1, 16 }, { 4, 8 }, { 16, 4 }, { 256, 1 }, { UINT64_MAX, 0 } };

/* A stack is in many cells, and rare only if they all are. */
static void count_stacks(struct profile *profile)
{
	vector_for_each(slice, &profile->timeline.slices)
		vector_for_each(cell, &slice->cells)
			if (cell->key.stack)
				cell->key.stack->samples = 0;
	vector_for_each(slice, &profile->timeline.slices)
		vector_for_each(cell, &slice->cells)
			if (cell->key.stack)
				cell->key.stack->samples += cell_samples(cell);
}

/* Returns the bytes that it has freed. */
static double shorten_rare_stacks(struct profile *profile, struct slice *slice, uint32_t level, double wanted)
{
	double freed = 0;

	vector_for_each(cell, &slice->cells) {
		struct stack *const stack = cell->key.stack;

		if (freed >= wanted || !stack || stack->samples > stack_levels[level].samples)
			continue;
		cell->key.stack = stacks_shorten(&profile->stacks, stack, stack_levels[level].callers);
		slice->account.folded |= cell->key.stack != stack;
		freed += (double)((size_t)(stack->depth - cell->key.stack->depth) * sizeof(*stack->frames) *
		                  cell_samples(cell)) /
		         (double)MAX(stack->samples, 1);
	}
	return freed;
}

static void drop_code(const struct profile *profile, struct cell_key *key)
{
	key->image = images_stand_in(profile->images, STAND_IN_FOLDED).image;
	key->offset = 0;
}

static void drop_address(struct cell_key *key)
{
	const uint64_t offset = jit_named_offset(key->image, key->offset);
	const bool is_nameless = (key->image->kind == IMAGE_JIT && offset < JIT_FIRST_OFFSET) ||
	                         key->image->trouble == TROUBLE_ELSEWHERE || key->image->trouble == TROUBLE_UNPROVEN;

	key->offset = is_nameless ? 0 : symtab_function_offset(&key->image->table, offset);
	key->is_coarse = true;
}

/* Until its slice is closed, a cell needs its CPU to be scaled by. */
static void drop_unneeded(struct profile *profile, struct cell_key *key, bool is_closed)
{
	const uint32_t needed = ~profile->config.unasked_keys;

	key->image = image_original(key->image);
	if (!(needed & KEYS_IN_FUNCTION))
		drop_address(key);
	if (!(needed & KEYS_SYMBOL))
		drop_code(profile, key);
	if (!(needed & (BIT(KEY_THREAD) | BIT(KEY_PROCESS))))
		key->actor = actors_fold(&profile->actors, key->actor, false);
	if (is_closed && !(needed & (BIT(KEY_CPU) | BIT(KEY_SOCKET))))
		key->cpu = 0;
}

/* Returns whether anything was lost. */
static bool drop_if_rare(struct profile *profile, struct cell *cell, uint32_t level)
{
	const struct cell_key before = cell->key;
	const uint64_t samples = cell_samples(cell);
	const bool wholly = level >= FIRST_LEVEL_FOR_CODE && samples <= UINT64_C(1) << (level - FIRST_LEVEL_FOR_CODE);

	cell->key.image = image_original(cell->key.image);
	if (samples <= UINT64_C(8) << level)
		drop_address(&cell->key);
	if (level >= FIRST_LEVEL_FOR_THREADS && samples <= UINT64_C(8) << level)
		cell->key.actor = actors_fold(&profile->actors, cell->key.actor, wholly);
	if (wholly)
		drop_code(profile, &cell->key);
	if (wholly && cell->key.detail)
		cell->key.detail = details_fold(&profile->details, cell->key.detail);
	return cell->key.actor != before.actor || cell->key.image != image_original(before.image) ||
	       cell->key.is_coarse != before.is_coarse || cell->key.detail != before.detail;
}

/* Returns the bytes that it has freed. */
static double fold_slice(struct profile *profile, struct slice *slice, uint32_t level, double wanted)
{
	const uint32_t stack_level_count = ARRAY_SIZE(stack_levels);
	const bool is_closed = slice->to_ns <= profile->timeline.closed_ns;
	const size_t cells = slice->cells.count;
	const double freed =
		level && level <= stack_level_count ? shorten_rare_stacks(profile, slice, level - 1, wanted) : 0;

	if (level > stack_level_count && (slice->account.was_split || slice_is_crowded(slice)))
		split_slice(profile, slice, UINT64_C(8) << (level - stack_level_count));
	vector_for_each(cell, &slice->cells) {
		if (!level)
			drop_unneeded(profile, &cell->key, is_closed);
		else if (level > stack_level_count)
			slice->account.folded |= drop_if_rare(profile, cell, level - stack_level_count);
	}
	slice_compact(slice);
	ledger_forget(profile->ledger, slice);
	if (is_closed && freed < wanted)
		slice->folds = level + 1;
	return freed + (double)(2 * minus_or_zero(cells, slice->cells.count) * sizeof(struct cell));
}

/* Then folding it would gain little, and it is what somebody is looking at. */
static bool is_little_asked_for(const struct timeline *timeline, const struct keep *keeps, size_t count)
{
	size_t all = 0, asked_for = 0;

	vector_for_each(slice, &timeline->slices) {
		all += slice->cells.count;
		asked_for += slice_is_asked_for(slice, keeps, count) ? slice->cells.count : 0;
	}
	return 4 * asked_for < all;
}

bool fold(struct profile *profile, uint32_t level, size_t excess, const struct keep *keeps, size_t count)
{
	const uint32_t behind = is_little_asked_for(&profile->timeline, keeps, count) ? level : LEVELS_BEHIND;
	double left = (double)excess;
	bool has_begun = false;

	vector_for_each(slice, &profile->timeline.slices) {
		const uint32_t own =
			slice_is_asked_for(slice, keeps, count) ? (uint32_t)minus_or_zero(level, behind) : level;
		const bool is_of_stacks = own && own <= ARRAY_SIZE(stack_levels);

		if (left <= 0 || own < slice->folds || (!own && (level || !profile->config.unasked_keys)) ||
		    (is_of_stacks && !profile->stacks.bytes))
			continue;
		if (!has_begun && profile->stacks.bytes)
			count_stacks(profile);
		has_begun = true;
		left -= fold_slice(profile, slice, own, left);
	}
	return has_begun;
}
