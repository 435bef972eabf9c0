#include "src/profile/reclaim/prune.h"

#define RESTED_NS (60 * SECOND)

static void keep_place(struct dso *dso, uint64_t offset)
{
	const struct dso *const canonical = dso_canonical(dso);
	const struct symbol *const symbol = canonical->wanted_symbols ? symtab_find(&canonical->table, offset) : NULL;

	if (symbol)
		canonical->wanted_symbols[symbol - canonical->table.symbols.items] = true;
}

void prune_symbols(struct profile *profile)
{
	if (profile_is_recorded(profile) || !dso_cache_begin_pruning(profile->dsos, profile->time_ns, RESTED_NS))
		return;
	vector_for_each(slice, &profile->timeline.slices)
		vector_for_each(cell, &slice->cells)
			keep_place(cell->key.dso, cell->key.offset);
	vector_for_each(frame, &profile->stacks.frames.all)
		if (frame->dso)
			keep_place(frame->dso, frame->offset);
	dso_cache_finish_pruning(profile->dsos);
}
