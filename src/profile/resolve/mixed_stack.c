#include "src/profile/resolve/mixed_stack.h"

#include "src/runtimes/registry.h"

struct merge {
	const struct resolve_context *context;
	const struct interpreted_stack *interpreted;
	const struct mixed_stack *native;
	struct frames *frames;
	uint8_t roles[MAX_STACK_DEPTH]; /* the enum native_role of the interpreter's own frames, and 0 for others */
	uint32_t next;                  /* the first native frame that has been neither added nor left out */
	uint32_t search;                /* the first native frame that may run the next frames of the language */
	uint32_t unordered_until;       /* the order of the two kinds of frame is not known before this native frame */
	uint32_t numbers[MAX_STACK_DEPTH], depth;
	uint32_t innermost;
	bool is_too_deep;
};

/* A frame caches its role in its `note`. Generated code may get its name later. */
static uint8_t role_of(const struct runtime *runtime, struct frame *frame)
{
	struct dso *const dso = dso_canonical(frame->dso);
	const bool is_generated = dso_is_generated(dso);

	if (!is_generated && runtime_of_dso(dso) != runtime)
		return 0;
	if (!frame->note) {
		const struct sym_location sym = dso_resolve(dso, frame->offset);

		if (!sym_is_named(&sym) && is_generated)
			return 0;
		frame_set_note(frame, sym_is_named(&sym)
		                              ? (uint8_t)runtime->ops->role_of(symtab_name(dso_symtab(dso), sym.symbol))
		                              : NATIVE_OTHER);
	}
	return is_generated && frame->note != NATIVE_TRAMPOLINE ? 0 : frame->note;
}

bool mixed_stack_is_own(const struct interpreted_stack *interpreted, struct frame *frame)
{
	return role_of(interpreted->interpreter->runtime, frame);
}

static struct frame *native_frame(const struct merge *merge, uint32_t index)
{
	return &merge->frames->all.items[merge->native->numbers[index]];
}

static void add(struct merge *merge, uint32_t number)
{
	merge->is_too_deep |= merge->depth == MAX_STACK_DEPTH;
	if (!merge->is_too_deep)
		merge->numbers[merge->depth++] = number;
}

static void add_native_until(struct merge *merge, uint32_t end)
{
	for (; merge->next < end; merge->next++)
		if (!merge->roles[merge->next] &&
		    (merge->innermost == UINT32_MAX || merge->next >= merge->unordered_until))
			add(merge, merge->native->numbers[merge->next]);
}

/* Returns the size of a native frame, or 0 if it is not known. */
static uint64_t size_of(const struct merge *merge, uint32_t index)
{
	const uint64_t *const pointers = merge->native->stack_pointers;

	return index + 1 < merge->native->depth && pointers[index] ? minus_or_zero(pointers[index + 1], pointers[index])
	                                                           : 0;
}

/* Returns the first native frame from `index` on with this role or, for 0, with any. The depth stands for none. */
static uint32_t find_role(const struct merge *merge, uint32_t index, uint8_t role)
{
	while (index < merge->native->depth && (role ? merge->roles[index] != role : !merge->roles[index]))
		index++;
	return index;
}

static uint32_t count_evaluators(const struct merge *merge)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < merge->native->depth; i++)
		count += merge->roles[i] == NATIVE_EVALUATES;
	return count;
}

/* In a stripped interpreter, the evaluator's cold part has no name. Its frames have the same size, though. */
static void find_unnamed_evaluators(struct merge *merge)
{
	const uint64_t size = size_of(merge, find_role(merge, 1, NATIVE_EVALUATES));

	for (uint32_t i = 0; size && i < merge->native->depth; i++)
		if (merge->roles[i] == NATIVE_OTHER && size_of(merge, i) == size)
			merge->roles[i] = NATIVE_EVALUATES;
}

/*
 * Without addresses, the boundaries are matched with the evaluator's frames one by one. An evaluator too many is the
 * innermost, which is just starting or ending. With too few, no native frame can be placed among the language's.
 */
static void match_by_count(struct merge *merge)
{
	const bool has_pointers = merge->native->depth && merge->native->stack_pointers[merge->native->depth - 1];
	uint32_t boundaries = 0;

	for (struct cursor frames = merge->interpreted->frames; frames.left;) {
		struct runtime_frame frame;

		cursor_read(&frames, &frame, sizeof(frame));
		if (frame.is_boundary && frame.code && has_pointers)
			return;
		boundaries += frame.is_boundary != 0;
	}
	if (count_evaluators(merge) < boundaries)
		find_unnamed_evaluators(merge);
	if (merge->native->end != STACK_COMPLETE || merge->interpreted->end != FRAMES_COMPLETE)
		return;

	const uint32_t evaluators = count_evaluators(merge);
	for (uint32_t surplus = boundaries; surplus < evaluators; surplus++)
		merge->search = find_role(merge, merge->search, NATIVE_EVALUATES) + 1;
	for (uint32_t i = 0; evaluators < boundaries && i < merge->native->depth; i++)
		merge->unordered_until = merge->roles[i] == NATIVE_EVALUATES ? i : merge->unordered_until;
}

/* Returns the native frame that runs the frames up to a boundary with this address, which may be 0. */
static uint32_t find_evaluator(const struct merge *merge, uint64_t address)
{
	const struct mixed_stack *const native = merge->native;

	for (uint32_t i = merge->search; address && i < native->depth; i++)
		if (merge->roles[i] && address - native->stack_pointers[i] < size_of(merge, i))
			return i;

	const uint32_t named = find_role(merge, merge->search, NATIVE_EVALUATES);
	if (named < native->depth || (native->end != STACK_COMPLETE && merge->interpreted->frames.left))
		return named;
	return merge->search ? merge->search - 1 : find_role(merge, 0, 0);
}

static void add_interpreted(struct merge *merge, struct dso_offset location)
{
	merge->innermost = MIN(merge->innermost, merge->depth);
	add(merge, frames_intern(merge->frames, location.dso, location.offset));
}

/* Adds the frames up to the next boundary, after the native frames that they have called. */
static bool add_run(struct merge *merge, struct cursor *frames)
{
	struct code_table *const codes = &merge->context->resolver->store->config.runtimes->codes;
	struct runtime_frame frame = { 0 };
	struct dso_offset location;

	for (struct cursor ahead = *frames; ahead.left && !frame.is_boundary;)
		cursor_read(&ahead, &frame, sizeof(frame));

	const uint32_t evaluator = find_evaluator(merge, frame.is_boundary ? frame.code : 0);
	add_native_until(merge, evaluator);
	merge->search = MAX(merge->search, MIN(evaluator + 1, merge->native->depth));
	while (frames->left) {
		cursor_read(frames, &frame, sizeof(frame));
		if (frame.is_boundary)
			break;

		const enum code_lookup lookup = code_table_find(codes, merge->interpreted->interpreter, &frame,
		                                                merge->context->may_wait, &location);
		if (lookup == LOOKUP_PENDING)
			return false;
		if (lookup == LOOKUP_FOUND)
			add_interpreted(merge, location);
	}
	return true;
}

/* A program that has the interpreter linked in keeps its own frames, beyond the outermost call into the interpreter. */
static void add_outermost(struct merge *merge)
{
	for (uint32_t i = merge->native->depth; i > merge->search; i--) {
		if (merge->roles[i - 1] > NATIVE_OTHER ||
		    (merge->roles[i - 1] && runtime_of_path(dso_name(native_frame(merge, i - 1)->dso))))
			break;
		merge->roles[i - 1] = 0;
	}
	add_native_until(merge, merge->native->depth);
}

bool mixed_stack_merge(const struct resolve_context *context, const struct interpreted_stack *interpreted,
                       uint32_t skipped, struct mixed_stack *stack)
{
	struct store *const store = context->resolver->store;
	struct cursor frames = interpreted->frames;
	struct merge merge; /* the arrays need no clearing */

	merge.context = context;
	merge.interpreted = interpreted;
	merge.native = stack;
	merge.frames = &store->stacks.frames;
	merge.next = skipped;
	merge.search = merge.unordered_until = merge.depth = 0;
	merge.innermost = UINT32_MAX;
	merge.is_too_deep = false;
	for (uint32_t i = 0; i < stack->depth; i++)
		merge.roles[i] = role_of(interpreted->interpreter->runtime, native_frame(&merge, i));
	match_by_count(&merge);
	while (frames.left)
		if (!add_run(&merge, &frames))
			return false;
	if (merge.innermost == UINT32_MAX) {
		add_native_until(&merge, find_role(&merge, 0, 0));
		add_interpreted(&merge,
		                code_table_label(&store->config.runtimes->codes, interpreted->interpreter, NULL));
	}
	if (interpreted->end == FRAMES_COMPLETE)
		add_outermost(&merge);
	else
		stack->end = interpreted->end == FRAMES_CUT ? STACK_TOO_DEEP : STACK_UNREAD;
	stack->end = merge.is_too_deep ? STACK_TOO_DEEP : stack->end;
	stack->depth = merge.depth;
	stack->innermost = MIN(merge.innermost, merge.depth - 1);
	memcpy(stack->numbers, merge.numbers, merge.depth * sizeof(*merge.numbers));
	return true;
}
