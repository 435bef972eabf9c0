#include "src/profile/resolve/unwound.h"

#include "src/profile/resolve/goroutine.h"
#include "src/profile/resolve/mixed_stack.h"
#include "src/profile/resolve/reader_frames.h"

static enum stack_end set_pending(struct unwound *unwound)
{
	unwound->is_pending = true;
	return STACK_DROPPED;
}

/*
 * Each generated function has its own offsets, so the mapping covers one address. Code that has no name can still be
 * unwound by its frame pointers.
 */
static enum stack_end find_generated(struct unwound *unwound, uint64_t address, struct mapping *code)
{
	struct code_parts generated;
	const struct jit_part *likeliest = generated.parts;

	if (!resolve_generated(&unwound->context, address, unwound->context.entry->last_ns, &generated) &&
	    unwound->context.may_wait)
		return set_pending(unwound);
	for (size_t i = 1; i < generated.count; i++)
		likeliest = generated.parts[i].share > likeliest->share ? &generated.parts[i] : likeliest;
	*code = (struct mapping){
		.start = address, .end = address + 1, .bias = address - likeliest->offset, .dso = generated.dso
	};
	return STACK_COMPLETE;
}

static enum stack_end find_code(void *argument, uint64_t address, struct mapping *code)
{
	struct unwound *const unwound = argument;
	const struct resolve_context *const context = &unwound->context;
	const struct histogram_entry *const entry = context->entry;
	struct dso_cache *const dsos = context->resolver->store->dsos;
	struct mapping *const mapping = resolve_mapping(context, address);

	if (!mapping)
		return STACK_UNMAPPED;

	struct dso *const dso =
		dso_canonical(dso_cache_locate_user(dsos, mapping, address, entry->key.pid, entry->key.tid).dso);
	const bool needs_rules = entry->raw_stack->copied && (dso_is_c_runtime(dso) || !unwound->walk.stops_at_program);

	if (dso_is_generated(dso))
		return find_generated(unwound, address, code);
	if (dso_state(dso) != DSO_LOADED || (needs_rules && !dso_prepare(dso, SECTION_CFI)))
		return set_pending(unwound);
	if (!unwound->suspect && interpreted_suspects(context, dso))
		unwound->suspect = dso;
	*code = *mapping;
	code->dso = dso;
	return STACK_COMPLETE;
}

static bool step_runtime(void *argument, struct registers *registers, bool is_interrupted,
                         const struct stack_copy *copy, enum stack_end *end)
{
	struct unwound *const unwound = argument;

	return runtime_frames_step(&unwound->runtime, &unwound->walk, registers, is_interrupted, copy, end);
}

static void add_kernel_frames(struct unwound *unwound)
{
	const struct histogram_entry *const entry = unwound->context.entry;
	struct walk *const walk = &unwound->walk;

	for (; walk->depth < MIN(entry->raw_stack->kernel_depth, (uint32_t)MAX_STACK_DEPTH); walk->depth++) {
		const struct dso_offset location = dso_cache_locate_kernel(
			unwound->context.resolver->store->dsos,
			entry->raw_stack->words[walk->depth] - (walk->depth > 0), entry->last_ns, entry->last_ns);

		walk->numbers[walk->depth] = frames_intern(walk->frames, dso_canonical(location.dso), location.offset);
	}
	unwound->kernel_depth = walk->depth;
}

static enum stack_end add_user_frames(struct unwound *unwound)
{
	const struct resolve_context *const context = &unwound->context;
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct rule_cache *const rules = context->resolver->store->config.reader_rules;
	struct walk *const walk = &unwound->walk;

	if (raw_stack->is_unwound)
		return reader_frames_add(rules, context->process->pid, raw_stack, walk);
	if (!raw_stack->registers.machine)
		return unwind_chain(walk, raw_stack->words + raw_stack->kernel_depth, raw_stack->user_depth,
		                    raw_stack->is_cut);

	const enum stack_end end = unwind_copy(walk, &raw_stack->registers, raw_stack_memory(raw_stack),
	                                       raw_stack->copied, raw_stack->is_cut);
	if (end == STACK_COMPLETE && rules && !raw_stack->is_top_only && !walk->step_runtime &&
	    context->entry->kind <= ENTRY_SWITCH_SAMPLE && context->process->program_ns <= context->entry->last_ns)
		reader_frames_share_rules(rules, context->process->pid, raw_stack, walk, unwound->kernel_depth);
	return end;
}

static bool must_wait(const struct unwound *unwound)
{
	const struct resolve_context *const context = &unwound->context;

	if (context->may_wait)
		return unwound->is_pending;
	return unwound->end == STACK_DROPPED && !unwound->runtime.is_pending && resolve_may_wait_for_files(context);
}

/* The arrays need no clearing. */
bool unwound_init(struct unwound *unwound, const struct resolve_context *context, enum unwind_extent extent)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	const bool is_in_kernel = context->entry->key.mode == MODE_KERNEL;

	unwound->context = *context;
	if (!runtime_frames_begin(&unwound->runtime, &unwound->context,
	                          !raw_stack->is_top_only || extent != UNWIND_AS_STORED))
		return false;
	unwound->walk =
		(struct walk){ .frames = &context->resolver->store->stacks.frames,
		               .find_code = find_code,
		               .context = unwound,
		               .step_runtime = unwound->runtime.interpreter ? step_runtime : NULL,
		               .stops_at_program =
		                       raw_stack->is_top_only && !unwound->runtime.interpreter && extent != UNWIND_ALL,
		               .chain = { raw_stack->words + raw_stack->kernel_depth, raw_stack->user_depth,
		                          raw_stack->kernel_depth + raw_stack->user_depth >= PERF_MAX_STACK_DEPTH },
		               .goroutine = goroutine_of_sample(context),
		               .numbers = unwound->numbers,
		               .stack_pointers = unwound->stack_pointers };
	unwound->suspect = NULL;
	unwound->kernel_depth = 0;
	unwound->is_pending = false;
	if (is_in_kernel)
		add_kernel_frames(unwound);
	unwound->end = add_user_frames(unwound);
	unwound->is_pending |= unwound->end == STACK_DROPPED;
	if (unwound->walk.go_code)
		goroutine_expect(context, unwound->walk.go_code);

	/* In the middle of an exec, the user registers are still those of the old program. */
	if (unwound->end == STACK_UNMAPPED && is_in_kernel && unwound->walk.depth == unwound->kernel_depth &&
	    !raw_stack->copied && raw_stack->user_depth <= 1 && !context->process->needs_maps &&
	    !context->process->lost_records)
		unwound->end = STACK_COMPLETE;
	if (raw_stack->is_deferred)
		unwound->end = STACK_NOT_COPIED;
	if (must_wait(unwound) || !interpreted_find(context, unwound->suspect, &unwound->interpreted))
		return false;
	runtime_frames_end(&unwound->runtime);
	return true;
}

bool unwound_merge_interpreted(struct unwound *unwound, uint32_t skipped, uint32_t *innermost)
{
	const bool is_copy = unwound->context.entry->raw_stack->registers.machine;
	struct mixed_stack stack = { unwound->numbers, unwound->stack_pointers, unwound->walk.depth, unwound->end, 0 };

	memset(unwound->stack_pointers, 0, (is_copy ? unwound->kernel_depth : stack.depth) * sizeof(uint64_t));
	if (!mixed_stack_merge(&unwound->context, &unwound->interpreted, skipped, &stack))
		return false;
	unwound->walk.depth = stack.depth;
	unwound->end = stack.end;
	*innermost = stack.innermost;
	return true;
}

struct stack *unwound_split(struct unwound *unwound, uint32_t own, struct cell_key *key)
{
	const uint32_t others = unwound->walk.depth - 1;

	key->dso = unwound_frame(unwound, own)->dso;
	key->offset = unwound_frame(unwound, own)->offset;
	if (unwound->context.entry->raw_stack->is_top_only)
		return NULL;
	memmove(unwound->numbers + own, unwound->numbers + own + 1, (others - own) * sizeof(*unwound->numbers));
	return stacks_intern(&unwound->context.resolver->store->stacks, unwound->numbers, others, own, unwound->end);
}
