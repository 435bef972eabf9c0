#include "src/profile/resolve/callchain.h"

struct tracer {
	struct resolve_context context;
	struct walk walk;
	uint32_t kernel_depth;
	enum stack_end end;
	bool lacks_something; /* that a worker is reading */
	uint32_t numbers[MAX_STACK_DEPTH];
};

static enum stack_end lack(struct tracer *tracer)
{
	tracer->lacks_something = true;
	return STACK_DROPPED;
}

/* Each function has offsets of its own, so the stretch is one address. Unnamed code still has its frame pointers. */
static enum stack_end find_generated(struct tracer *tracer, uint64_t address, struct mapping *code)
{
	struct code_parts generated;
	const struct jit_part *likeliest = generated.parts;

	if (!resolve_generated(&tracer->context, address, tracer->context.entry->last_ns, &generated) &&
	    tracer->context.may_wait)
		return lack(tracer);
	for (size_t i = 1; i < generated.count; i++)
		likeliest = generated.parts[i].share > likeliest->share ? &generated.parts[i] : likeliest;
	*code = (struct mapping){
		.start = address, .end = address + 1, .bias = address - likeliest->offset, .dso = generated.dso
	};
	return STACK_COMPLETE;
}

static enum stack_end find_code(void *argument, uint64_t address, struct mapping *code)
{
	struct tracer *const tracer = argument;
	const struct resolve_context *const context = &tracer->context;
	const struct histogram_entry *const entry = context->entry;
	struct dso_cache *const dsos = context->resolver->store->dsos;
	struct mapping *const mapping = resolve_mapping(context, address);

	if (!mapping)
		return STACK_UNMAPPED;

	struct dso *const dso =
		dso_canonical(dso_cache_locate_user(dsos, mapping, address, entry->key.pid, entry->key.tid).dso);
	const bool needs_rules = entry->raw_stack->copied && (dso_is_c_runtime(dso) || !tracer->walk.stops_at_program);

	if (dso_is_generated(dso))
		return find_generated(tracer, address, code);
	if (dso_state(dso) != DSO_LOADED || (needs_rules && !dso_prepare(dso, SECTION_CFI)))
		return lack(tracer);
	*code = *mapping;
	code->dso = dso;
	return STACK_COMPLETE;
}

static void add_kernel_frames(struct tracer *tracer)
{
	const struct histogram_entry *const entry = tracer->context.entry;
	struct walk *const walk = &tracer->walk;

	for (; walk->depth < MIN(entry->raw_stack->kernel_depth, (uint32_t)MAX_STACK_DEPTH); walk->depth++) {
		const struct dso_offset location = dso_cache_locate_kernel(
			tracer->context.resolver->store->dsos, entry->raw_stack->words[walk->depth] - (walk->depth > 0),
			entry->last_ns, entry->last_ns);

		walk->numbers[walk->depth] = frames_intern(walk->frames, dso_canonical(location.dso), location.offset);
	}
	tracer->kernel_depth = walk->depth;
}

/* Fills in all but the frames' numbers, which need no clearing. */
static bool run(struct tracer *tracer, const struct resolve_context *context)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	const bool is_in_kernel = context->entry->key.mode == MODE_KERNEL;

	tracer->context = *context;
	tracer->walk = (struct walk){ .frames = &context->resolver->store->stacks.frames,
		                      .find_code = find_code,
		                      .context = tracer,
		                      .stops_at_program = raw_stack->is_top_only,
		                      .numbers = tracer->numbers };
	tracer->kernel_depth = 0;
	tracer->lacks_something = false;
	if (is_in_kernel)
		add_kernel_frames(tracer);
	tracer->end = raw_stack->registers.machine
	                      ? unwind_copy(&tracer->walk, &raw_stack->registers, raw_stack_memory(raw_stack),
	                                    raw_stack->copied, raw_stack->is_cut)
	                      : unwind_chain(&tracer->walk, raw_stack->words + raw_stack->kernel_depth,
	                                     raw_stack->user_depth, raw_stack->is_cut);
	tracer->lacks_something |= tracer->end == STACK_DROPPED;

	/* In the middle of an exec the registers are still those of a program that has gone. */
	if (tracer->end == STACK_UNMAPPED && is_in_kernel && tracer->walk.depth == tracer->kernel_depth &&
	    !raw_stack->copied && raw_stack->user_depth <= 1 && !context->process->unread && !context->process->doubted)
		tracer->end = STACK_COMPLETE;
	if (raw_stack->is_deferred)
		tracer->end = STACK_NOT_COPIED;
	return !tracer->lacks_something || !context->may_wait;
}

static struct frame *frame_at(const struct tracer *tracer, uint32_t depth)
{
	return &tracer->walk.frames->all.items[tracer->numbers[depth]];
}

/* NULL if it has none. */
static const char *name_of(const struct frame *frame)
{
	const struct dso *const dso = dso_canonical(frame->dso);
	const struct symbol *const symbol = symtab_find(dso_symtab(dso), frame->offset);

	return symbol ? symtab_name(dso_symtab(dso), symbol) : NULL;
}

/*
 * How many frames lie at and below the sample's function, in a stack that was taken a moment later. By then the
 * function may have called others. 0 if it is not there.
 */
static uint32_t count_own_frames(struct tracer *tracer)
{
	enum {
		MAX_LATER_CALLS = 3
	};
	const struct resolve_context *const context = &tracer->context;
	struct code_parts own;

	resolve_address(context, context->entry->key.mode, context->entry->key.ip, context->entry->last_ns, &own);

	const struct dso *const dso = dso_canonical(own.dso);
	tracer->lacks_something |= dso_state(dso) != DSO_LOADED;
	for (uint32_t depth = 0; depth < MIN(tracer->walk.depth, MAX_LATER_CALLS + 1U); depth++) {
		const struct frame *const frame = frame_at(tracer, depth);

		if (dso_is_generated(dso) ? dso_is_generated(frame->dso)
		                          : dso_canonical(frame->dso) == dso &&
		                                    symtab_find(dso_symtab(dso), frame->offset) ==
		                                            symtab_find(dso_symtab(dso), own.parts->offset))
			return depth + 1;
	}
	return 0;
}

bool callchain_resolve(const struct resolve_context *context, struct stack **stack)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct stacks *const stacks = &context->resolver->store->stacks;
	struct tracer tracer;

	if (!raw_stack) {
		*stack = context->entry->key.lost_stack ? stacks_intern(stacks, NULL, 0, 0, STACK_DROPPED) : NULL;
		return true;
	}
	if (!run(&tracer, context))
		return false;

	const uint32_t own = raw_stack->has_skid                     ? count_own_frames(&tracer)
	                     : context->entry->key.mode == MODE_USER ? tracer.walk.depth > 0
	                                                             : tracer.kernel_depth > 0;
	if (tracer.lacks_something && context->may_wait)
		return false;
	*stack = raw_stack->has_skid && tracer.walk.depth && !own
	                 ? stacks_intern(stacks, NULL, 0, 0, STACK_SKID)
	                 : stacks_intern(stacks, tracer.numbers + own, tracer.walk.depth - own, 0, tracer.end);
	return true;
}

/* Each frame remembers what it tells. */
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
 * Nearly every thread blocks in the same few functions of the C library, so the one that waits is the first outside
 * it. A chain of frame pointers may have skipped that one. A kernel thread waits outside the scheduler.
 */
static uint32_t find_waiter(const struct tracer *tracer, enum wait_kind kind)
{
	const uint32_t depth = tracer->walk.depth;

	if (depth == tracer->kernel_depth) {
		for (uint32_t i = 0; i < depth; i++)
			if (!name_of(frame_at(tracer, i)) || !strstr(name_of(frame_at(tracer, i)), "schedule"))
				return i;
		return 0;
	}
	for (uint32_t i = tracer->kernel_depth;
	     kind != WAIT_CPU && tracer->context.entry->raw_stack->copied && i < depth; i++)
		if (!dso_is_c_runtime(frame_at(tracer, i)->dso))
			return i;
	return tracer->kernel_depth;
}

bool callchain_resolve_wait(const struct resolve_context *context, struct cell_key *key, struct stack **kernel_frames)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct stacks *const stacks = &context->resolver->store->stacks;
	struct tracer tracer;

	*kernel_frames = NULL;
	if (raw_stack && !run(&tracer, context))
		return false;
	if (!raw_stack || !tracer.walk.depth) {
		key->attr = key->attr ? key->attr : WAIT_UNKNOWN;
		key->dso = dso_cache_pseudo(context->resolver->store->dsos, PSEUDO_WAIT);
		key->stack = stacks_intern(stacks, NULL, 0, 0,
		                           raw_stack                        ? tracer.end
		                           : context->entry->key.lost_stack ? STACK_DROPPED
		                                                            : STACK_ABSENT);
		return true;
	}
	if (!key->attr)
		key->attr = callchain_wait_kind(&stacks->frames, tracer.numbers, tracer.kernel_depth);
	if (!key->attr)
		*kernel_frames = stacks_intern(stacks, tracer.numbers, tracer.kernel_depth, 0, STACK_ABSENT);

	const uint32_t own = find_waiter(&tracer, (enum wait_kind)key->attr), others = tracer.walk.depth - 1;
	key->dso = frame_at(&tracer, own)->dso;
	key->offset = frame_at(&tracer, own)->offset;
	memmove(tracer.numbers + own, tracer.numbers + own + 1, (others - own) * sizeof(*tracer.numbers));
	key->stack = raw_stack->is_top_only ? NULL : stacks_intern(stacks, tracer.numbers, others, own, tracer.end);
	return true;
}
