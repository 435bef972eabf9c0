#include "src/profile/inclusive.h"

#include "src/profile/sieve.h"

/* What a frame came to the last time. */
struct known_frame {
	uint64_t context; /* a hash of the keys that are not of code, which is never 0 */
	uint32_t group;   /* its place plus one; 0 for none */
};

struct includer {
	struct groups *groups;
	struct sieve sieve;
	struct known_frame *known; /* by number */
};

/* A row that has no samples of its own takes its labels from a cell that is made up for it. */
static uint32_t find_group(struct includer *includer, const struct cell *cell)
{
	const struct query *const query = includer->sieve.query;
	struct groups *const groups = includer->groups;
	const struct place place = image_find_place(image_original(cell->key.image), cell->key.offset);

	if (!sieve_passes_code(&includer->sieve, cell, &place) ||
	    (query->zoom.is_of_frames && !sieve_in_zoom(&includer->sieve, KEYS_CODE, cell, &place)))
		return 0;

	const struct row_id id = sieve_id(&includer->sieve, query->keys, cell, &place);
	struct group *const group =
		query->hides_callers ? map_find(&groups->rows, &id) : map_insert(&groups->rows, &id, NULL);

	if (!group)
		return 0;
	if (!group->latest) {
		struct cell *const made = ecalloc(1, sizeof(*made));

		made->key = cell->key;
		vector_push(&groups->made, made);
		group->latest = made;
		group->thread = (struct vote){ made, made->key.actor->labels.thread, 0 };
		group->dso = (struct vote){ made, place.dso_id, 0 };
		group->function.cell = made;
	}
	return (uint32_t)(((uintptr_t)group - (uintptr_t)groups->rows.entries) / groups->rows.entry_size) + 1;
}

static uint32_t group_of_frame(struct includer *includer, const struct cell *cell, uint32_t number, uint64_t context)
{
	struct known_frame *const known = &includer->known[number];

	if (known->context != context) {
		const struct frame *const frame = &includer->sieve.profile->stacks.frames.all.items[number];
		struct cell caller = *cell;

		caller.key.image = frame->image;
		caller.key.offset = frame->offset;
		caller.key.is_coarse = false;
		*known = (struct known_frame){ context, find_group(includer, &caller) };
	}
	return known->group;
}

/* Returns whether there is such a group. */
static bool include(struct groups *groups, uint32_t position, const struct cell *cell)
{
	struct group *const group = position ? map_at(&groups->rows, position - 1) : NULL;

	if (group && group->included != cell) {
		group->included = cell;
		group->inclusive += cell->weight.sum;
	}
	return group;
}

/* Within one function only its innermost frame counts, so that its calls and its own time add up to the whole. */
static void add_stack(struct includer *includer, const struct cell *cell)
{
	const struct query *const query = includer->sieve.query;
	const struct stack *const stack = cell->key.stack;
	const struct row_id others = sieve_id(&includer->sieve, query->keys & ~KEYS_CODE, cell, NULL);
	const uint64_t context = query->keys & ~KEYS_CODE ? hash_bytes(0, &others, sizeof(others)) | 1 : 1;

	if (include(includer->groups, find_group(includer, cell), cell) && query->zoom.is_of_frames)
		return;

	/* What lies below a wait is the same for nearly all, and would head every table. */
	for (uint32_t depth = stack && !query->zoom.is_of_frames ? stack->below : 0; stack && depth < stack->depth;
	     depth++)
		if (include(includer->groups, group_of_frame(includer, cell, stack->frames[depth], context), cell) &&
		    query->zoom.is_of_frames)
			return;
}

void inclusive_add(struct groups *groups, const struct profile *profile, const struct query *query)
{
	struct includer includer = { groups,
		                     { .profile = profile, .query = query },
		                     ecalloc(profile->stacks.frames.all.count + 1, sizeof(struct known_frame)) };

	vector_for_each(cell, &groups->traced)
		add_stack(&includer, *cell);
	sieve_deinit(&includer.sieve);
	free(includer.known);
}
