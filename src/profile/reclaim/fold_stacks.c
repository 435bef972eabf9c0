#include "src/profile/reclaim/fold_stacks.h"

#include "src/base/cpus.h"

/* A slice gains at most so many caller cells, or one for every few of its cells if that is more. */
enum {
	LEAST_CALLERS = 256,
	CELLS_PER_CALLER = 4
};

typedef VECTOR(struct stack *) stack_vector;

static uint32_t callers_of(const struct stack *stack)
{
	return (uint32_t)(stack->depth - stack->below);
}

/* Counted from the outermost. */
static uint32_t outer_frame(const struct stack *stack, uint32_t depth)
{
	return stack->frames[stack->depth - 1 - depth];
}

/* A stack is in many cells, and rare only if they all are. Returns the samples of all. */
static uint64_t list_stacks(struct store *store, stack_vector *stacks)
{
	uint64_t all = 0;

	vector_for_each(slice, &store->timeline.slices)
		vector_for_each(cell, &slice->cells)
			if (cell->key.stack)
				cell->key.stack->samples = 0;
	vector_for_each(slice, &store->timeline.slices) {
		vector_for_each(cell, &slice->cells) {
			struct stack *const stack = cell->key.stack;
			const uint64_t samples = MAX(cell_samples(cell), 1);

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

	for (uint32_t depth = 0; depth < MIN(callers_of(a), callers_of(b)); depth++)
		if (outer_frame(a, depth) != outer_frame(b, depth))
			return COMPARE(outer_frame(a, depth), outer_frame(b, depth));
	return COMPARE(callers_of(a), callers_of(b));
}

/* Sorted stacks that have their outer frames in common, as far as `depth`. */
struct subtree {
	size_t from, to;
	uint32_t depth;
};

/* The stacks from the first of the subtree that also share its next frame. */
static size_t branch_end(struct stack *const *stacks, struct subtree tree, uint64_t *samples)
{
	size_t end = tree.from;

	for (*samples = 0;
	     end < tree.to && outer_frame(stacks[end], tree.depth) == outer_frame(stacks[tree.from], tree.depth); end++)
		*samples += stacks[end]->samples;
	return end;
}

void fold_stacks_prepare(struct store *store, uint64_t samples, double most_share)
{
	stack_vector stacks = { 0 };
	VECTOR(struct subtree) open = { 0 };
	const uint64_t least = MIN(samples, (uint64_t)((double)list_stacks(store, &stacks) * most_share));

	vector_sort(&stacks, compare_from_outside);
	for (vector_push(&open, (struct subtree){ 0, stacks.count, 0 }); open.count;) {
		struct subtree tree = open.items[--open.count];

		for (size_t i = tree.from; i < tree.to; i++)
			stacks.items[i]->common = (uint16_t)tree.depth;
		while (tree.from < tree.to && callers_of(stacks.items[tree.from]) == tree.depth)
			tree.from++;
		for (size_t end; tree.from < tree.to; tree.from = end) {
			uint64_t of_branch;

			end = branch_end(stacks.items, tree, &of_branch);
			if (of_branch >= least)
				vector_push(&open, (struct subtree){ tree.from, end, tree.depth + 1 });
		}
	}
	vector_deinit(&open);
	vector_deinit(&stacks);
}

/* A function or a DSO, and the last cell on whose stack it was met. */
struct code {
	uint64_t id[2];
	struct dso *dso;
	uint64_t offset;
	size_t met;
};

struct known_code {
	uint32_t function, dso; /* their indexes in `codes` plus one; 0 until the frame has been looked up */
};

struct folder {
	struct store *store;
	struct map codes;
	struct known_code *of_frames;
	struct map callers; /* struct cell */
	uint32_t marker;    /* the frame [folded] */
	size_t cells;       /* that have been folded */
};

static uint32_t add_code(struct folder *folder, uint64_t dso_id, uint64_t symbol_id, struct dso *dso, uint64_t offset)
{
	struct code *const code = map_insert(&folder->codes, (const uint64_t[]){ dso_id, symbol_id }, NULL);

	if (!code->dso) {
		code->dso = dso;
		code->offset = dso_function_offset(dso, offset);
	}
	return (uint32_t)map_index(&folder->codes, code) + 1;
}

static struct known_code code_at(struct folder *folder, struct dso *any, uint64_t offset)
{
	struct dso *const dso = dso_canonical(any);
	const struct sym_location sym = dso_resolve(dso, offset);
	const uint32_t function = add_code(folder, sym.dso_id, sym.symbol_id, dso, offset);

	return (struct known_code){ function, add_code(folder, sym.dso_id, UINT64_MAX, dso, offset) };
}

static struct known_code code_of_frame(struct folder *folder, uint32_t number)
{
	const struct frame *const frame = &folder->store->stacks.frames.all.items[number];

	if (!folder->of_frames[number].function)
		folder->of_frames[number] = code_at(folder, frame->dso, frame->offset);
	return folder->of_frames[number];
}

/* Returns whether that is the first time for the cell in hand. */
static bool meet(struct folder *folder, uint32_t index)
{
	struct code *const code = map_at(&folder->codes, index - 1);
	const bool is_first = code->met != folder->cells;

	code->met = folder->cells;
	return is_first;
}

/* A function that is still on the stack, or has the sample itself, needs no cell. */
static void add_callers(struct folder *folder, const struct cell *cell)
{
	const struct stack *const stack = cell->key.stack;
	const struct known_code own = code_at(folder, cell->key.dso, cell->key.offset);
	struct cell_key key = cell->key;

	folder->cells++;
	meet(folder, own.function);
	meet(folder, own.dso);
	key.stack = NULL;
	key.role = CELL_OF_CALLER;
	key.is_coarse = true;
	for (uint32_t depth = 0; depth < callers_of(stack) && outer_frame(stack, depth) != folder->marker; depth++) {
		const struct known_code known = code_of_frame(folder, outer_frame(stack, depth));
		const struct code *const function = map_at(&folder->codes, known.function - 1);

		key.counts_for_dso = meet(folder, known.dso);
		key.dso = function->dso;
		key.offset = function->offset;
		if (meet(folder, known.function) && depth >= stack->common)
			weight_add(&((struct cell *)map_insert(&folder->callers, &key, NULL))->weight, &cell->weight);
	}
}

static void merge_threads(struct folder *folder)
{
	struct map merged;

	map_init(&merged, sizeof(struct cell_key), sizeof(struct cell));
	map_for_each(struct cell, cell, &folder->callers) {
		struct cell_key key = cell->key;

		key.task = task_labels_fold(&folder->store->task_labels, key.task, false);
		key.cpu = NO_CPU;
		weight_add(&((struct cell *)map_insert(&merged, &key, NULL))->weight, &cell->weight);
	}
	map_deinit(&folder->callers);
	folder->callers = merged;
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE(cell_samples(b), cell_samples(a));
}

/* If there are too many, their threads go first, and then the rarest. */
static void keep_callers(struct folder *folder, struct slice *slice)
{
	const size_t first = slice->cells.count, most = MAX((size_t)LEAST_CALLERS, first / CELLS_PER_CALLER);

	if (folder->callers.count > most)
		merge_threads(folder);
	map_for_each(const struct cell, cell, &folder->callers)
		vector_push(&slice->cells, *cell);
	if (folder->callers.count <= most)
		return;
	qsort(slice->cells.items + first, folder->callers.count, sizeof(struct cell), compare_samples);
	slice->cells.count = first + most;
	slice->stats.lacks_callers = true;
}

static struct stack *fold_stack(struct folder *folder, const struct stack *stack)
{
	uint32_t frames[MAX_STACK_DEPTH + 1] = { folder->marker };

	memcpy(frames + 1, stack->frames + stack->depth - stack->common, stack->common * sizeof(*frames));
	return stacks_intern(&folder->store->stacks, frames, stack->common + 1U, 0,
	                     stack->end == STACK_COMPLETE ? STACK_FOLDED : stack_end_of(stack));
}

double fold_stacks(struct store *store, struct slice *slice)
{
	struct frames *const frames = &store->stacks.frames;
	struct folder folder = { .store = store,
		                 .marker = frames_intern(frames, dso_cache_pseudo(store->dsos, PSEUDO_FOLDED), 0) };
	double freed = 0;

	folder.of_frames = ecalloc(frames->all.count, sizeof(*folder.of_frames));
	map_init(&folder.codes, offsetof(struct code, dso), sizeof(struct code));
	map_init(&folder.callers, sizeof(struct cell_key), sizeof(struct cell));
	vector_for_each(cell, &slice->cells) {
		const struct stack *const stack = cell->key.stack;

		if (!stack || stack->common >= callers_of(stack) || outer_frame(stack, stack->common) == folder.marker)
			continue;
		add_callers(&folder, cell);
		cell->key.stack = fold_stack(&folder, stack);
		freed += (double)(stack_bytes(stack) * cell_samples(cell)) / (double)MAX(stack->samples, 1);
		slice->stats.folded = true;
	}
	keep_callers(&folder, slice);
	map_deinit(&folder.callers);
	map_deinit(&folder.codes);
	free(folder.of_frames);
	return freed;
}
