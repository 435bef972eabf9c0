#include "src/profile/resolve/callchain.h"

#include "src/profile/resolve/goroutine.h"
#include "src/profile/resolve/mixed_stack.h"
#include "src/profile/resolve/runtime_frames.h"

/* The state of unwinding one sample. */
struct callchain {
	struct resolve_context context;
	struct walk walk;
	uint32_t kernel_depth;
	enum stack_end end;
	bool is_pending;     /* a worker has yet to read something that the stack needs */
	struct dso *suspect; /* the first DSO in the stack that may hold an interpreter, or NULL */
	struct interpreted_stack interpreted;
	struct runtime_frames runtime;
	uint32_t numbers[MAX_STACK_DEPTH];
	uint64_t stack_pointers[MAX_STACK_DEPTH];
};

static enum stack_end set_pending(struct callchain *callchain)
{
	callchain->is_pending = true;
	return STACK_DROPPED;
}

/*
 * Each generated function has its own offsets, so the mapping covers one address. Code that has no name can still be
 * unwound by its frame pointers.
 */
static enum stack_end find_generated(struct callchain *callchain, uint64_t address, struct mapping *code)
{
	struct code_parts generated;
	const struct jit_part *likeliest = generated.parts;

	if (!resolve_generated(&callchain->context, address, callchain->context.entry->last_ns, &generated) &&
	    callchain->context.may_wait)
		return set_pending(callchain);
	for (size_t i = 1; i < generated.count; i++)
		likeliest = generated.parts[i].share > likeliest->share ? &generated.parts[i] : likeliest;
	*code = (struct mapping){
		.start = address, .end = address + 1, .bias = address - likeliest->offset, .dso = generated.dso
	};
	return STACK_COMPLETE;
}

static enum stack_end find_code(void *argument, uint64_t address, struct mapping *code)
{
	struct callchain *const callchain = argument;
	const struct resolve_context *const context = &callchain->context;
	const struct histogram_entry *const entry = context->entry;
	struct dso_cache *const dsos = context->resolver->store->dsos;
	struct mapping *const mapping = resolve_mapping(context, address);

	if (!mapping)
		return STACK_UNMAPPED;

	struct dso *const dso =
		dso_canonical(dso_cache_locate_user(dsos, mapping, address, entry->key.pid, entry->key.tid).dso);
	const bool needs_rules =
		entry->raw_stack->copied && (dso_is_c_runtime(dso) || !callchain->walk.stops_at_program);

	if (dso_is_generated(dso))
		return find_generated(callchain, address, code);
	if (dso_state(dso) != DSO_LOADED || (needs_rules && !dso_prepare(dso, SECTION_CFI)))
		return set_pending(callchain);
	if (!callchain->suspect && interpreted_suspects(context, dso))
		callchain->suspect = dso;
	*code = *mapping;
	code->dso = dso;
	return STACK_COMPLETE;
}

static bool step_runtime(void *argument, struct registers *registers, bool is_interrupted,
                         const struct stack_copy *copy, enum stack_end *end)
{
	struct callchain *const callchain = argument;

	return runtime_frames_step(&callchain->runtime, &callchain->walk, registers, is_interrupted, copy, end);
}

static void add_kernel_frames(struct callchain *callchain)
{
	const struct histogram_entry *const entry = callchain->context.entry;
	struct walk *const walk = &callchain->walk;

	for (; walk->depth < MIN(entry->raw_stack->kernel_depth, (uint32_t)MAX_STACK_DEPTH); walk->depth++) {
		const struct dso_offset location = dso_cache_locate_kernel(
			callchain->context.resolver->store->dsos,
			entry->raw_stack->words[walk->depth] - (walk->depth > 0), entry->last_ns, entry->last_ns);

		walk->numbers[walk->depth] = frames_intern(walk->frames, dso_canonical(location.dso), location.offset);
	}
	callchain->kernel_depth = walk->depth;
}

/* Initializes all of `callchain` except its arrays, which need no clearing. Returns false if the sample must wait. */
static bool unwind_sample(struct callchain *callchain, const struct resolve_context *context)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	const bool is_in_kernel = context->entry->key.mode == MODE_KERNEL;

	callchain->context = *context;
	if (!runtime_frames_begin(&callchain->runtime, &callchain->context, !raw_stack->is_top_only))
		return false;
	callchain->walk =
		(struct walk){ .frames = &context->resolver->store->stacks.frames,
		               .find_code = find_code,
		               .context = callchain,
		               .step_runtime = callchain->runtime.interpreter ? step_runtime : NULL,
		               .stops_at_program = raw_stack->is_top_only && !callchain->runtime.interpreter,
		               .chain = { raw_stack->words + raw_stack->kernel_depth, raw_stack->user_depth,
		                          raw_stack->kernel_depth + raw_stack->user_depth >= PERF_MAX_STACK_DEPTH },
		               .goroutine = goroutine_of_sample(context),
		               .numbers = callchain->numbers,
		               .stack_pointers = callchain->stack_pointers };
	callchain->suspect = NULL;
	callchain->kernel_depth = 0;
	callchain->is_pending = false;
	if (is_in_kernel)
		add_kernel_frames(callchain);
	callchain->end = raw_stack->registers.machine
	                         ? unwind_copy(&callchain->walk, &raw_stack->registers, raw_stack_memory(raw_stack),
	                                       raw_stack->copied, raw_stack->is_cut)
	                         : unwind_chain(&callchain->walk, raw_stack->words + raw_stack->kernel_depth,
	                                        raw_stack->user_depth, raw_stack->is_cut);
	callchain->is_pending |= callchain->end == STACK_DROPPED;
	if (callchain->walk.go_code)
		goroutine_expect(context, callchain->walk.go_code);

	/* In the middle of an exec, the user registers are still those of the old program. */
	if (callchain->end == STACK_UNMAPPED && is_in_kernel && callchain->walk.depth == callchain->kernel_depth &&
	    !raw_stack->copied && raw_stack->user_depth <= 1 && !context->process->needs_maps &&
	    !context->process->lost_records)
		callchain->end = STACK_COMPLETE;
	if (raw_stack->is_deferred)
		callchain->end = STACK_NOT_COPIED;
	if ((callchain->is_pending && context->may_wait) ||
	    !interpreted_find(context, callchain->suspect, &callchain->interpreted))
		return false;
	runtime_frames_end(&callchain->runtime);
	return true;
}

static struct frame *frame_at(const struct callchain *callchain, uint32_t depth)
{
	return &callchain->walk.frames->all.items[callchain->numbers[depth]];
}

/* Returns the frame's symbol name, or NULL. */
static const char *name_of(const struct frame *frame)
{
	const struct dso *const dso = dso_canonical(frame->dso);
	const struct symbol *const symbol = symtab_find(dso_symtab(dso), frame->offset);

	return symbol ? symtab_name(dso_symtab(dso), symbol) : NULL;
}

/*
 * With skid, the stack is taken a moment after the sampled address, and the sampled function may have called others by
 * then. Returns the number of frames up to and including that function, or 0 if it is not there.
 */
static uint32_t count_own_frames(struct callchain *callchain)
{
	enum {
		MAX_LATER_CALLS = 3
	};
	const struct resolve_context *const context = &callchain->context;
	struct code_parts own;

	resolve_address(context, context->entry->key.mode, context->entry->key.ip, context->entry->last_ns, &own);

	const struct dso *const dso = dso_canonical(own.dso);
	callchain->is_pending |= dso_state(dso) != DSO_LOADED;
	for (uint32_t depth = 0; depth < MIN(callchain->walk.depth, MAX_LATER_CALLS + 1U); depth++) {
		const struct frame *const frame = frame_at(callchain, depth);

		if (dso_is_generated(dso) ? dso_is_generated(frame->dso)
		                          : dso_canonical(frame->dso) == dso &&
		                                    symtab_find(dso_symtab(dso), frame->offset) ==
		                                            symtab_find(dso_symtab(dso), own.parts->offset))
			return depth + 1;
	}
	return 0;
}

/*
 * Merges in the interpreter's frames, and leaves out the first `skipped` native ones. Sets `innermost` to the depth of
 * the first of the interpreter's.
 */
static bool merge_interpreted(struct callchain *callchain, uint32_t skipped, uint32_t *innermost)
{
	const bool is_copy = callchain->context.entry->raw_stack->registers.machine;
	struct mixed_stack stack = { callchain->numbers, callchain->stack_pointers, callchain->walk.depth,
		                     callchain->end, 0 };

	memset(callchain->stack_pointers, 0, (is_copy ? callchain->kernel_depth : stack.depth) * sizeof(uint64_t));
	if (!mixed_stack_merge(&callchain->context, &callchain->interpreted, skipped, &stack))
		return false;
	callchain->walk.depth = stack.depth;
	callchain->end = stack.end;
	*innermost = stack.innermost;
	return true;
}

/* Moves the frame at this depth out of the stack and into the key, and returns the rest of the stack. */
static struct stack *split_at(struct callchain *callchain, uint32_t own, struct cell_key *key)
{
	const uint32_t others = callchain->walk.depth - 1;

	key->dso = frame_at(callchain, own)->dso;
	key->offset = frame_at(callchain, own)->offset;
	if (callchain->context.entry->raw_stack->is_top_only)
		return NULL;
	memmove(callchain->numbers + own, callchain->numbers + own + 1, (others - own) * sizeof(*callchain->numbers));
	return stacks_intern(&callchain->context.resolver->store->stacks, callchain->numbers, others, own,
	                     callchain->end);
}

/* If the interpreter was serving a C extension, the extension's frames become callees of the row's function. */
static bool resolve_mixed(struct callchain *callchain, uint32_t own, struct cell_key *key)
{
	const bool is_in_interpreter =
		mixed_stack_is_own(&callchain->interpreted, &(struct frame){ .dso = key->dso, .offset = key->offset });
	uint32_t innermost;

	if (!merge_interpreted(callchain, own, &innermost))
		return false;
	key->stack = is_in_interpreter ? split_at(callchain, innermost, key)
	                               : stacks_intern(&callchain->context.resolver->store->stacks, callchain->numbers,
	                                               callchain->walk.depth, 0, callchain->end);
	return true;
}

/*
 * A sample in a runtime's own code is in the row of the innermost function of its language. If the whole stack has
 * none, it keeps its native row.
 */
static void resolve_runtime_leaf(struct callchain *callchain, struct cell_key *key)
{
	struct store *const store = callchain->context.resolver->store;

	if (callchain->runtime.innermost != UINT32_MAX) {
		key->stack = split_at(callchain, callchain->runtime.innermost, key);
		return;
	}

	const uint32_t own = callchain->walk.depth && frame_at(callchain, 0)->dso == dso_canonical(key->dso) &&
	                     frame_at(callchain, 0)->offset == key->offset;
	key->stack =
		stacks_intern(&store->stacks, callchain->numbers + own, callchain->walk.depth - own, 0, callchain->end);
	if (callchain->end != STACK_COMPLETE && !own) {
		const struct dso_offset unknown =
			code_table_label(&store->config.runtimes->codes, callchain->runtime.interpreter, NULL);

		key->dso = unknown.dso;
		key->offset = unknown.offset;
	}
}

bool callchain_resolve(const struct resolve_context *context, struct cell_key *key)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct stacks *const stacks = &context->resolver->store->stacks;
	struct callchain callchain;

	if (!raw_stack || raw_stack->is_top_only) {
		key->stack = context->entry->key.lost_stack ? stacks_intern(stacks, NULL, 0, 0, STACK_DROPPED) : NULL;
		return !context->resolver->store->config.runtimes ||
		       (interpreted_resolve(context, key) && runtime_frames_resolve(context, key));
	}
	/* A chain of frame pointers has no stack for a runtime's unwinder, which then names only the sampled address.
	 */
	if (!raw_stack->registers.machine && !runtime_frames_resolve(context, key))
		return false;
	if (!unwind_sample(&callchain, context))
		return false;
	if (callchain.runtime.owns_leaf && context->entry->key.mode == MODE_USER) {
		resolve_runtime_leaf(&callchain, key);
		return true;
	}

	const uint32_t own = raw_stack->has_skid                     ? count_own_frames(&callchain)
	                     : context->entry->key.mode == MODE_USER ? callchain.walk.depth > 0
	                                                             : callchain.kernel_depth > 0;
	if (callchain.is_pending && context->may_wait)
		return false;
	if (raw_stack->has_skid && callchain.walk.depth && !own) {
		key->stack = stacks_intern(stacks, NULL, 0, 0, STACK_SKID);
		return interpreted_resolve(context, key);
	}
	if (interpreted_has_frames(&callchain.interpreted))
		return resolve_mixed(&callchain, own, key);
	key->stack = stacks_intern(stacks, callchain.numbers + own, callchain.walk.depth - own, 0, callchain.end);
	return true;
}

/* Each frame caches its kind of wait in its `note`. */
enum wait_kind callchain_wait_kind(struct frames *frames, const uint32_t *numbers, uint32_t count)
{
	enum wait_kind kind = WAIT_UNKNOWN;

	for (uint32_t depth = 0; depth < count && kind >= WAIT_OTHER; depth++) {
		struct frame *const frame = &frames->all.items[numbers[depth]];

		if (dso_state(frame->dso) != DSO_LOADED && dso_kind(frame->dso) == DSO_KERNEL)
			return WAIT_NONE;
		if (!frame->note)
			frame_set_note(frame, (uint8_t)(name_of(frame) ? wait_kind_of_function(name_of(frame))
			                                               : WAIT_UNKNOWN));
		kind = MIN(kind, (enum wait_kind)frame->note);
	}
	return kind;
}

/*
 * Returns the depth of the function that waits. Nearly every thread blocks in the same few functions of the C library,
 * so this is the first function outside that library. A frame-pointer chain may have skipped that function, so there
 * the first user frame is taken. For a kernel thread it is the first function outside the scheduler.
 */
static uint32_t find_waiter(const struct callchain *callchain, enum wait_kind kind)
{
	const uint32_t depth = callchain->walk.depth;

	if (depth == callchain->kernel_depth) {
		for (uint32_t i = 0; i < depth; i++)
			if (!name_of(frame_at(callchain, i)) || !strstr(name_of(frame_at(callchain, i)), "schedule"))
				return i;
		return 0;
	}
	for (uint32_t i = callchain->kernel_depth;
	     kind != WAIT_CPU && callchain->context.entry->raw_stack->copied && i < depth; i++)
		if (!dso_is_c_runtime(frame_at(callchain, i)->dso))
			return i;
	return callchain->kernel_depth;
}

/* Puts a frame for the global lock below the function that waits for it. Returns that function's new depth. */
static uint32_t add_lock_frame(struct callchain *callchain, uint32_t own)
{
	const struct interpreter *const interpreter = callchain->interpreted.interpreter;
	const struct dso_offset lock = code_table_label(&callchain->context.resolver->store->config.runtimes->codes,
	                                                interpreter, interpreter->runtime->ops->lock_label);
	struct walk *const walk = &callchain->walk;

	if (walk->depth == MAX_STACK_DEPTH)
		return own;
	memmove(walk->numbers + own + 1, walk->numbers + own, (walk->depth++ - own) * sizeof(*walk->numbers));
	walk->numbers[own] = frames_intern(walk->frames, lock.dso, lock.offset);
	return own + 1;
}

/*
 * A blocked thread waits in the innermost function of its language, whatever native code that has called. A preempted
 * one is where a sample would be.
 */
static bool resolve_mixed_wait(struct callchain *callchain, uint32_t own, struct cell_key *key)
{
	const bool stays_native = key->attr == WAIT_CPU && own < callchain->walk.depth &&
	                          !mixed_stack_is_own(&callchain->interpreted, frame_at(callchain, own));
	uint32_t innermost;

	if (!merge_interpreted(callchain, 0, &innermost))
		return false;
	if (key->attr == WAIT_GIL)
		innermost = add_lock_frame(callchain, innermost);
	key->stack = split_at(callchain, stays_native ? own : innermost, key);
	return true;
}

bool callchain_resolve_wait(const struct resolve_context *context, struct cell_key *key, struct stack **kernel_frames)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct stacks *const stacks = &context->resolver->store->stacks;
	struct callchain callchain;

	*kernel_frames = NULL;
	if (raw_stack && !unwind_sample(&callchain, context))
		return false;
	if (raw_stack && key->attr != WAIT_CPU && interpreted_waits_for_lock(&callchain.interpreted, raw_stack))
		key->attr = WAIT_GIL;
	if (!raw_stack || !(callchain.walk.depth || interpreted_has_frames(&callchain.interpreted))) {
		key->attr = key->attr ? key->attr : WAIT_UNKNOWN;
		key->dso = dso_cache_pseudo(context->resolver->store->dsos, PSEUDO_WAIT);
		key->stack = stacks_intern(stacks, NULL, 0, 0,
		                           raw_stack                        ? callchain.end
		                           : context->entry->key.lost_stack ? STACK_DROPPED
		                                                            : STACK_ABSENT);
		return true;
	}
	if (!key->attr)
		key->attr = callchain_wait_kind(&stacks->frames, callchain.numbers, callchain.kernel_depth);
	if (!key->attr)
		*kernel_frames = stacks_intern(stacks, callchain.numbers, callchain.kernel_depth, 0, STACK_ABSENT);

	const bool is_in_runtime =
		callchain.runtime.innermost != UINT32_MAX && (key->attr != WAIT_CPU || callchain.runtime.owns_leaf);
	const uint32_t own =
		is_in_runtime ? callchain.runtime.innermost : find_waiter(&callchain, (enum wait_kind)key->attr);
	if (!interpreted_has_frames(&callchain.interpreted)) {
		key->stack = split_at(&callchain, own, key);
		return true;
	}
	if (resolve_mixed_wait(&callchain, own, key))
		return true;
	*kernel_frames = NULL;
	return false;
}
