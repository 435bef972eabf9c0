#include "src/profile/aggregate/inclusive.h"

/* Its place plus one. */
static uint32_t find_group(struct aggregate *aggregate, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct aggregate_entry *const entry =
		aggregate_enter(aggregate, sieve_key(&aggregate->sieve, aggregate->query.keys, cell, sym), cell);

	return (uint32_t)map_index(&aggregate->rows, entry) + 1;
}

/* A row that has no samples of its own takes its labels from a cell that is made up for it. 0 if it is in none. */
static uint32_t find_caller(struct aggregate *aggregate, struct cell_key caller, uint32_t number)
{
	const struct frame *const frame = &aggregate->sieve.profile->stacks.frames.all.items[number];
	const struct sym_location sym = dso_resolve_cached(frame->dso, frame->offset);

	caller.dso = frame->dso;
	caller.offset = frame->offset;
	caller.is_coarse = false;
	if (!sieve_passes_code(&aggregate->sieve, &caller, &sym) ||
	    (aggregate->query.zoom.is_of_frames && !sieve_in_zoom(&aggregate->sieve, KEYS_CODE, &caller, &sym)))
		return 0;
	return find_group(aggregate, &caller, &sym);
}

/* Without a branch: whether a function is on the stack twice cannot be predicted. */
static void include(struct aggregate_entry *entry, uint64_t number, uint64_t count)
{
	entry->inclusive += count & (0 - (uint64_t)(entry->included != number));
	entry->included = number;
}

/* Within one function only its innermost frame counts, so that its calls and its own time add up to the whole. */
void inclusive_add(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym)
{
	const bool is_in_function = aggregate->query.zoom.is_of_frames;
	const struct stack *const stack = cell->key.stack;
	const uint64_t context = sieve_key(&aggregate->sieve, aggregate->query.keys & ~KEYS_CODE, &cell->key, NULL) | 1;
	const uint64_t number = ++aggregate->included_cells, count = cell->weight.sum;

	if (sym) {
		const uint32_t own = find_group(aggregate, &cell->key, sym);

		include(map_at(&aggregate->rows, own - 1), number, count);
	}
	if (!stack || (sym && is_in_function))
		return;
	while (aggregate->frames.count < aggregate->sieve.profile->stacks.frames.all.count)
		vector_push(&aggregate->frames, (struct known_frame){ 0 });

	/* What lies below a wait is the same for nearly all, and would head every table. */
	for (uint32_t depth = is_in_function ? 0 : stack->below; depth < stack->depth; depth++) {
		struct known_frame *const known = &aggregate->frames.items[stack->frames[depth]];

		if (known->context != context)
			*known = (struct known_frame){ context,
				                       find_caller(aggregate, cell->key, stack->frames[depth]) };
		if (!known->entry)
			continue;
		include(map_at(&aggregate->rows, known->entry - 1), number, count);
		if (is_in_function)
			return;
	}
}
