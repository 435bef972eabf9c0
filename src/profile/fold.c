#include "src/profile/fold.h"

enum {
	FIRST_LEVEL_FOR_CODE = 3
};

/* Returns whether a table could tell the difference. */
static bool fold_cell(struct cell *cell, struct actors *actors, const struct images *images, uint32_t level)
{
	struct cell_key *const key = &cell->key;

	key->image = image_original(key->image);
	key->offset = key->image->kind == IMAGE_JIT ? 0 : symtab_function_offset(&key->image->table, key->offset);
	if (!level || cell->weight.samples > UINT64_C(8) << level)
		return false;

	const bool wholly =
		level >= FIRST_LEVEL_FOR_CODE && cell->weight.samples <= UINT64_C(1) << (level - FIRST_LEVEL_FOR_CODE);
	key->actor = actors_fold(actors, key->actor, wholly);
	if (wholly) {
		key->image = images_stand_in(images, STAND_IN_FOLDED).image;
		key->offset = 0;
	}
	return true;
}

void fold(struct timeline *timeline, struct actors *actors, const struct images *images, uint32_t level)
{
	vector_for_each(slice, &timeline->slices) {
		vector_for_each(cell, &slice->cells)
			slice->account.folded |= fold_cell(cell, actors, images, level);
		slice_compact(slice);
	}
}
