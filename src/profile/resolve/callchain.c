#include "src/profile/resolve/callchain.h"

#include "src/profile/resolve/sample.h"

struct tracer {
	struct resolve_context tracing;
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
	const struct resolve_context *const tracing = &tracer->tracing;
	struct jit_part parts[MAX_JIT_PARTS] = { { 0, 1 } };
	const bool is_current = resolve_prepare_jit(tracing->profile, tracing->process, tracing->entry);

	if (!is_current && tracing->may_wait)
		return lack(tracer);

	const size_t count = is_current ? jit_locate(tracing->process->jit, address, tracing->entry->last_ns,
	                                             tracing->entry->last_ns, parts)
	                                : 1;
	size_t likeliest = 0;

	for (size_t i = 1; i < count; i++)
		likeliest = parts[i].share > parts[likeliest].share ? i : likeliest;
	*code = (struct mapping){ address, address + 1,           address - parts[likeliest].offset,
		                  0,       tracing->process->jit, false };
	return STACK_COMPLETE;
}

static enum stack_end find_code(void *context, uint64_t address, struct mapping *code)
{
	struct tracer *const tracer = context;
	const struct resolve_context *const tracing = &tracer->tracing;
	const struct histogram_entry *const entry = tracing->entry;
	struct dso_cache *const dsos = tracing->profile->dsos;
	struct mapping *const mapping = resolve_mapping(tracing->profile, tracing->process, entry, address);

	if (!mapping)
		return STACK_UNMAPPED;

	struct dso *const dso =
		dso_canonical(dso_cache_locate_user(dsos, mapping, address, entry->key.pid, entry->key.tid).dso);
	const bool needs_rules = entry->raw_stack->copied && (dso->is_runtime || !tracer->walk.stops_at_program);

	if (dso->kind == DSO_JIT)
		return find_generated(tracer, address, code);
	if (dso->state != DSO_SETTLED || (needs_rules && !dso_cache_prepare_cfi(dsos, dso)))
		return lack(tracer);
	*code = *mapping;
	code->dso = dso;
	return STACK_COMPLETE;
}

static enum code_read read_code(void *context, struct dso *dso, uint64_t offset, uint8_t *bytes)
{
	struct tracer *const tracer = context;
	const enum code_read result = dso_cache_read_code(tracer->tracing.profile->dsos, dso, offset, bytes);

	tracer->lacks_something |= result == CODE_PENDING;
	return result;
}

static void add_kernel_frames(struct tracer *tracer)
{
	const struct histogram_entry *const entry = tracer->tracing.entry;
	struct walk *const walk = &tracer->walk;

	for (; walk->depth < MIN(entry->raw_stack->kernel_depth, (uint32_t)MAX_STACK_DEPTH); walk->depth++) {
		const struct dso_offset location = dso_cache_locate_kernel(
			tracer->tracing.profile->dsos, entry->raw_stack->words[walk->depth] - (walk->depth > 0),
			entry->last_ns, entry->last_ns);

		walk->numbers[walk->depth] = frames_intern(walk->frames, dso_canonical(location.dso), location.offset);
	}
	tracer->kernel_depth = walk->depth;
}

/* Fills in all but the frames' numbers, which need no clearing. */
static bool run(struct tracer *tracer, const struct resolve_context *tracing)
{
	const struct raw_stack *const raw_stack = tracing->entry->raw_stack;
	const bool is_in_kernel = tracing->entry->key.mode == MODE_KERNEL;

	tracer->tracing = *tracing;
	tracer->walk = (struct walk){ .frames = &tracing->profile->stacks.frames,
		                      .find_code = find_code,
		                      .read_code = read_code,
		                      .context = tracer,
		                      .stops_at_program = raw_stack->is_peek,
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

	/* In the middle of an exec the registers are still those of a program that has gone. */
	if (tracer->end == STACK_UNMAPPED && is_in_kernel && tracer->walk.depth == tracer->kernel_depth &&
	    !raw_stack->copied && raw_stack->user_depth <= 1 && !tracing->process->unread && !tracing->process->doubted)
		tracer->end = STACK_COMPLETE;
	if (raw_stack->is_deferred)
		tracer->end = STACK_NOT_COPIED;
	return !tracer->lacks_something || !tracing->may_wait;
}

static struct frame *frame_at(const struct tracer *tracer, uint32_t depth)
{
	return &tracer->walk.frames->all.items[tracer->numbers[depth]];
}

/* NULL if it has none. */
static const char *name_of(const struct frame *frame)
{
	const struct dso *const dso = dso_canonical(frame->dso);
	const struct symbol *const symbol = symtab_find(&dso->table, frame->offset);

	return symbol ? symtab_name(&dso->table, symbol) : NULL;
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
	const struct resolve_context *const tracing = &tracer->tracing;
	const struct dso_offset location = resolve_address(tracing->profile, tracing->process, tracing->entry);
	const struct dso *const dso = dso_canonical(location.dso);

	tracer->lacks_something |= dso->state != DSO_SETTLED;
	for (uint32_t depth = 0; depth < MIN(tracer->walk.depth, MAX_LATER_CALLS + 1U); depth++) {
		const struct frame *const frame = frame_at(tracer, depth);

		if (dso->kind == DSO_JIT
		            ? frame->dso->kind == DSO_JIT
		            : dso_canonical(frame->dso) == dso && symtab_find(&dso->table, frame->offset) ==
		                                                          symtab_find(&dso->table, location.offset))
			return depth + 1;
	}
	return 0;
}

bool callchain_resolve(const struct resolve_context *tracing, struct stack **stack)
{
	const struct raw_stack *const raw_stack = tracing->entry->raw_stack;
	struct stacks *const stacks = &tracing->profile->stacks;
	struct tracer tracer;

	if (!raw_stack) {
		*stack = tracing->entry->key.lost_stack ? stacks_intern(stacks, NULL, 0, 0, STACK_DROPPED) : NULL;
		return true;
	}
	if (!run(&tracer, tracing))
		return false;

	const uint32_t own = raw_stack->has_skid                     ? count_own_frames(&tracer)
	                     : tracing->entry->key.mode == MODE_USER ? tracer.walk.depth > 0
	                                                             : tracer.kernel_depth > 0;
	if (tracer.lacks_something && tracing->may_wait)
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

		if (frame->dso->state != DSO_SETTLED && frame->dso->kind == DSO_KERNEL)
			return WAIT_NONE;
		if (!frame->note)
			frame->note = (uint8_t)(name_of(frame) ? wait_kind_of_function(name_of(frame)) : WAIT_UNKNOWN);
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
	     kind != WAIT_CPU && tracer->tracing.entry->raw_stack->copied && i < depth; i++)
		if (!frame_at(tracer, i)->dso->is_runtime)
			return i;
	return tracer->kernel_depth;
}

bool callchain_resolve_wait(const struct resolve_context *tracing, struct cell_key *key, struct stack **kernel_frames)
{
	const struct raw_stack *const raw_stack = tracing->entry->raw_stack;
	struct stacks *const stacks = &tracing->profile->stacks;
	struct tracer tracer;

	*kernel_frames = NULL;
	if (raw_stack && !run(&tracer, tracing))
		return false;
	if (!raw_stack || !tracer.walk.depth) {
		key->wait = key->wait ? key->wait : WAIT_UNKNOWN;
		key->dso = dso_cache_pseudo(tracing->profile->dsos, PSEUDO_WAIT).dso;
		key->stack = stacks_intern(stacks, NULL, 0, 0,
		                           raw_stack                        ? tracer.end
		                           : tracing->entry->key.lost_stack ? STACK_DROPPED
		                                                            : STACK_ABSENT);
		return true;
	}
	if (!key->wait)
		key->wait = callchain_wait_kind(&stacks->frames, tracer.numbers, tracer.kernel_depth) & WAIT_BITS;
	if (!key->wait)
		*kernel_frames = stacks_intern(stacks, tracer.numbers, tracer.kernel_depth, 0, STACK_ABSENT);

	const uint32_t own = find_waiter(&tracer, (enum wait_kind)key->wait), others = tracer.walk.depth - 1;
	key->dso = frame_at(&tracer, own)->dso;
	key->offset = frame_at(&tracer, own)->offset;
	memmove(tracer.numbers + own, tracer.numbers + own + 1, (others - own) * sizeof(*tracer.numbers));
	key->stack = raw_stack->is_peek ? NULL : stacks_intern(stacks, tracer.numbers, others, own, tracer.end);
	return true;
}
