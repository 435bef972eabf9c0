#include "src/profile/pruning.h"

#define RESTED_NS (60 * SECOND)

static void keep_place(struct image *image, uint64_t offset)
{
	const struct image *const original = image_original(image);
	const struct symbol *const symbol = original->wanted_symbols ? symtab_find(&original->table, offset) : NULL;

	if (symbol)
		original->wanted_symbols[symbol - original->table.symbols.items] = true;
}

void pruning_run(struct profile *profile)
{
	if (profile_is_recorded(profile) || !images_begin_pruning(profile->images, profile->time_ns, RESTED_NS))
		return;
	vector_for_each(slice, &profile->timeline.slices)
		vector_for_each(cell, &slice->cells)
			keep_place(cell->key.image, cell->key.offset);
	vector_for_each(frame, &profile->stacks.frames.all)
		if (frame->image)
			keep_place(frame->image, frame->offset);
	images_finish_pruning(profile->images);
}
