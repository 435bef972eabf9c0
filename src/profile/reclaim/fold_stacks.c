#include "src/profile/reclaim/fold_stacks.h"

#include "src/base/cpus.h"

/* A slice gains at most one caller cell for every CELLS_PER_CALLER cells, but may always gain MIN_CALLER_LIMIT. */
enum {
	MIN_CALLER_LIMIT = 256,
	CELLS_PER_CALLER = 4
};

typedef VECTOR(struct stack *) stack_vector;

static uint32_t caller_count(const struct stack *stack)
{
	return (uint32_t)(stack->depth - stack->callee_depth);
}

/* Returns a frame's number, with `depth` counted from the outermost frame. */
static uint32_t outer_frame(const struct stack *stack, uint32_t depth)
{
	return stack->frames[stack->depth - 1 - depth];
}

/* Lists the stacks in use, and sets each one's samples, summed over all its cells. Returns the grand total. */
static uint64_t list_stacks(struct store *store, cell_weigher *weigh, const void *context, stack_vector *stacks)
{
	uint64_t all = 0;

	vector_for_each(slice, &store->timeline.slices)
		vector_for_each(cell, &slice->cells)
			if (cell->key.stack)
				cell->key.stack->samples = 0;
	vector_for_each(slice, &store->timeline.slices) {
		vector_for_each(cell, &slice->cells) {
			struct stack *const stack = cell->key.stack;
			const uint64_t samples = MAX(weigh ? weigh(context, slice, cell) : cell_samples(cell), 1);

			if (stack && !stack->samples)
				vector_push(stacks, stack);
			if (stack)
				stack->samples += samples;
			all += stack ? samples : 0;
		}
	}
	return all;
}

static int compare_from_outside(const void *left, const void *right)
{
	const struct stack *const a = *(struct stack *const *)left, *const b = *(struct stack *const *)right;

	for (uint32_t depth = 0; depth < MIN(caller_count(a), caller_count(b)); depth++)
		if (outer_frame(a, depth) != outer_frame(b, depth))
			return COMPARE(outer_frame(a, depth), outer_frame(b, depth));
	return COMPARE(caller_count(a), caller_count(b));
}

/* A range of the sorted stacks whose outermost `depth` frames are the same. */
struct subtree {
	size_t from, to;
	uint32_t depth;
};

/* Returns the end of the stacks that share their next frame with the subtree's first, and sums their samples. */
static size_t branch_end(struct stack *const *stacks, struct subtree tree, uint64_t *samples)
{
	size_t end = tree.from;

	for (*samples = 0;
	     end < tree.to && outer_frame(stacks[end], tree.depth) == outer_frame(stacks[tree.from], tree.depth); end++)
		*samples += stacks[end]->samples;
	return end;
}

void fold_stacks_prepare(struct store *store, uint64_t samples, double most_share, cell_weigher *weigh,
                         const void *context)
{
	stack_vector stacks = { 0 };
	VECTOR(struct subtree) pending = { 0 };
	const uint64_t least =
		MIN(samples, (uint64_t)((double)list_stacks(store, weigh, context, &stacks) * most_share));

	vector_sort(&stacks, compare_from_outside);
	for (vector_push(&pending, (struct subtree){ 0, stacks.count, 0 }); pending.count;) {
		struct subtree tree = pending.items[--pending.count];

		for (size_t i = tree.from; i < tree.to; i++)
			stacks.items[i]->common_depth = (uint16_t)tree.depth;
		while (tree.from < tree.to && caller_count(stacks.items[tree.from]) == tree.depth)
			tree.from++;
		for (size_t end; tree.from < tree.to; tree.from = end) {
			uint64_t branch_samples;

			end = branch_end(stacks.items, tree, &branch_samples);
			if (branch_samples >= least)
				vector_push(&pending, (struct subtree){ tree.from, end, tree.depth + 1 });
		}
	}
	vector_deinit(&pending);
	vector_deinit(&stacks);
}

/* A function, or a whole DSO. */
struct code {
	uint64_t id[2];
	struct dso *dso;
	uint64_t offset;
	size_t last_seen; /* the serial number of the last cell whose stack has it */
};

struct frame_codes {
	uint32_t function, dso; /* indexes into `codes` plus one; 0 until the frame is looked up */
};

struct fold_state {
	struct store *store;
	struct map codes;
	struct frame_codes *by_frame;
	struct map callers;    /* struct cell */
	uint32_t folded_frame; /* the number of the frame [folded] */
	size_t cell_serial;    /* the serial number of the cell that is being folded */
};

static uint32_t add_code(struct fold_state *state, uint64_t dso_id, uint64_t symbol_id, struct dso *dso,
                         uint64_t offset)
{
	struct code *const code = map_insert(&state->codes, (const uint64_t[]){ dso_id, symbol_id }, NULL);

	if (!code->dso) {
		code->dso = dso;
		code->offset = dso_function_offset(dso, offset);
	}
	return (uint32_t)map_index(&state->codes, code) + 1;
}

static struct frame_codes code_at(struct fold_state *state, struct dso *any, uint64_t offset)
{
	struct dso *const dso = dso_canonical(any);
	const struct sym_location sym = dso_resolve(dso, offset);
	const uint32_t function = add_code(state, sym.dso_id, sym.symbol_id, dso, offset);

	return (struct frame_codes){ function, add_code(state, sym.dso_id, UINT64_MAX, dso, offset) };
}

static struct frame_codes code_of_frame(struct fold_state *state, uint32_t number)
{
	const struct frame *const frame = &state->store->stacks.frames.all.items[number];

	if (!state->by_frame[number].function)
		state->by_frame[number] = code_at(state, frame->dso, frame->offset);
	return state->by_frame[number];
}

/* Marks a function or DSO as seen on the current cell's stack. Returns whether this is the first time. */
static bool mark_seen(struct fold_state *state, uint32_t index)
{
	struct code *const code = map_at(&state->codes, index - 1);
	const bool is_first = code->last_seen != state->cell_serial;

	code->last_seen = state->cell_serial;
	return is_first;
}

/*
 * Adds a caller cell for each function that the cell's stack loses. A function that stays on the stack, or is the
 * sampled one, needs none.
 */
static void add_callers(struct fold_state *state, const struct cell *cell)
{
	const struct stack *const stack = cell->key.stack;
	const struct frame_codes own = code_at(state, cell->key.dso, cell->key.offset);
	struct cell_key key = cell->key;

	state->cell_serial++;
	mark_seen(state, own.function);
	mark_seen(state, own.dso);
	key.stack = NULL;
	key.role = CELL_OF_CALLER;
	key.is_coarse = true;
	for (uint32_t depth = 0; depth < caller_count(stack) && outer_frame(stack, depth) != state->folded_frame;
	     depth++) {
		const struct frame_codes codes = code_of_frame(state, outer_frame(stack, depth));
		const struct code *const function = map_at(&state->codes, codes.function - 1);

		key.counts_for_dso = mark_seen(state, codes.dso);
		key.dso = function->dso;
		key.offset = function->offset;
		if (mark_seen(state, codes.function) && depth >= stack->common_depth)
			weight_add(&((struct cell *)map_insert(&state->callers, &key, NULL))->weight, &cell->weight);
	}
}

static void merge_threads(struct fold_state *state)
{
	struct map merged;

	map_init(&merged, sizeof(struct cell_key), sizeof(struct cell));
	map_for_each(struct cell, cell, &state->callers) {
		struct cell_key key = cell->key;

		key.task = task_labels_fold(&state->store->task_labels, key.task, false);
		key.cpu = NO_CPU;
		weight_add(&((struct cell *)map_insert(&merged, &key, NULL))->weight, &cell->weight);
	}
	map_deinit(&state->callers);
	state->callers = merged;
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE(cell_samples(b), cell_samples(a));
}

/* Appends the caller cells to the slice. If there are too many, it merges their threads, then drops the rarest. */
static void append_callers(struct fold_state *state, struct slice *slice)
{
	const size_t first = slice->cells.count, most = MAX((size_t)MIN_CALLER_LIMIT, first / CELLS_PER_CALLER);

	if (state->callers.count > most)
		merge_threads(state);
	map_for_each(const struct cell, cell, &state->callers)
		vector_push(&slice->cells, *cell);
	if (state->callers.count <= most)
		return;
	qsort(slice->cells.items + first, state->callers.count, sizeof(struct cell), compare_samples);
	slice->cells.count = first + most;
	slice->stats.lacks_callers = true;
}

static struct stack *fold_stack(struct fold_state *state, const struct stack *stack)
{
	uint32_t frames[MAX_STACK_DEPTH + 1] = { state->folded_frame };

	memcpy(frames + 1, stack->frames + stack->depth - stack->common_depth, stack->common_depth * sizeof(*frames));
	return stacks_intern(&state->store->stacks, frames, stack->common_depth + 1U, 0,
	                     stack->end == STACK_COMPLETE ? STACK_FOLDED : stack_end_of(stack));
}

double fold_stacks(struct store *store, struct slice *slice)
{
	struct frames *const frames = &store->stacks.frames;
	struct fold_state state = { .store = store,
		                    .folded_frame =
		                            frames_intern(frames, dso_cache_pseudo(store->dsos, PSEUDO_FOLDED), 0) };
	double freed = 0;

	state.by_frame = ecalloc(frames->all.count, sizeof(*state.by_frame));
	map_init(&state.codes, offsetof(struct code, dso), sizeof(struct code));
	map_init(&state.callers, sizeof(struct cell_key), sizeof(struct cell));
	vector_for_each(cell, &slice->cells) {
		const struct stack *const stack = cell->key.stack;

		if (!stack || stack->common_depth >= caller_count(stack) ||
		    outer_frame(stack, stack->common_depth) == state.folded_frame)
			continue;
		if (cell->key.role != CELL_OF_WAKER)
			add_callers(&state, cell);
		cell->key.stack = fold_stack(&state, stack);
		freed += (double)(stack_bytes(stack) * cell_samples(cell)) / (double)MAX(stack->samples, 1);
		slice->stats.folded = true;
	}
	append_callers(&state, slice);
	map_deinit(&state.callers);
	map_deinit(&state.codes);
	free(state.by_frame);
	return freed;
}
