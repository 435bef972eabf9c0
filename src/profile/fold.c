#include "src/profile/fold.h"

#include "src/profile/keys.h"

enum {
	FIRST_LEVEL_FOR_CODE = 3
};

static void drop_code(const struct profile *profile, struct cell_key *key)
{
	key->image = images_stand_in(profile->images, STAND_IN_FOLDED).image;
	key->offset = 0;
}

/* Until its slice is closed, a cell needs its CPU to be scaled by. */
static void drop_unneeded(struct profile *profile, struct cell_key *key, bool is_closed)
{
	const uint32_t needed = ~profile->config.unasked_keys;

	key->image = image_original(key->image);
	key->offset = jit_named_offset(key->image, key->offset);
	key->offset = key->image->kind == IMAGE_JIT && key->offset < JIT_FIRST_OFFSET
	                      ? 0
	                      : symtab_function_offset(&key->image->table, key->offset);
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
	const uint64_t samples = cell->weight.samples;
	const bool wholly = level >= FIRST_LEVEL_FOR_CODE && samples <= UINT64_C(1) << (level - FIRST_LEVEL_FOR_CODE);

	if (samples <= UINT64_C(8) << level)
		cell->key.actor = actors_fold(&profile->actors, cell->key.actor, wholly);
	if (wholly)
		drop_code(profile, &cell->key);
	return cell->key.actor != before.actor || cell->key.image != before.image;
}

void fold(struct profile *profile, uint32_t level)
{
	vector_for_each(slice, &profile->timeline.slices) {
		vector_for_each(cell, &slice->cells) {
			if (level)
				slice->account.folded |= drop_if_rare(profile, cell, level);
			else
				drop_unneeded(profile, &cell->key, slice->to_ns <= profile->timeline.closed_ns);
		}
		slice_compact(slice);
	}
}
