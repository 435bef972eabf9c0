#include "src/profile/inclusive.h"

/* Its place plus one. */
static uint32_t find_group(struct groups *groups, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct group *const group =
		groups_enter(groups, sieve_key(&groups->sieve, groups->query.keys, cell, sym), cell);

	return (uint32_t)map_index(&groups->rows, group) + 1;
}

/* A row that has no samples of its own takes its labels from a cell that is made up for it. 0 if it is in none. */
static uint32_t find_caller(struct groups *groups, struct cell_key caller, uint32_t number)
{
	const struct frame *const frame = &groups->sieve.profile->stacks.frames.all.items[number];
	const struct sym_location sym = dso_resolve_cached(frame->dso, frame->offset);

	caller.dso = frame->dso;
	caller.offset = frame->offset;
	caller.is_coarse = false;
	if (!sieve_passes_code(&groups->sieve, &caller, &sym) ||
	    (groups->query.zoom.is_of_frames && !sieve_in_zoom(&groups->sieve, KEYS_CODE, &caller, &sym)))
		return 0;
	return find_group(groups, &caller, &sym);
}

/* Without a branch: whether a function is on the stack twice cannot be predicted. */
static void include(struct group *group, uint64_t number, uint64_t count)
{
	group->inclusive += count & (0 - (uint64_t)(group->included != number));
	group->included = number;
}

/* Within one function only its innermost frame counts, so that its calls and its own time add up to the whole. */
void inclusive_add(struct groups *groups, const struct cell *cell, const struct sym_location *sym)
{
	const bool is_in_function = groups->query.zoom.is_of_frames;
	const struct stack *const stack = cell->key.stack;
	const uint64_t context = sieve_key(&groups->sieve, groups->query.keys & ~KEYS_CODE, &cell->key, NULL) | 1;
	const uint64_t number = ++groups->included_cells, count = cell->weight.sum;

	if (sym) {
		const uint32_t own = find_group(groups, &cell->key, sym);

		include(map_at(&groups->rows, own - 1), number, count);
	}
	if (!stack || (sym && is_in_function))
		return;
	while (groups->frames.count < groups->sieve.profile->stacks.frames.all.count)
		vector_push(&groups->frames, (struct known_frame){ 0 });

	/* What lies below a wait is the same for nearly all, and would head every table. */
	for (uint32_t depth = is_in_function ? 0 : stack->below; depth < stack->depth; depth++) {
		struct known_frame *const known = &groups->frames.items[stack->frames[depth]];

		if (known->context != context)
			*known = (struct known_frame){ context, find_caller(groups, cell->key, stack->frames[depth]) };
		if (!known->group)
			continue;
		include(map_at(&groups->rows, known->group - 1), number, count);
		if (is_in_function)
			return;
	}
}
