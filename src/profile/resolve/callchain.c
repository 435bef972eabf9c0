#include "src/profile/resolve/callchain.h"

#include "src/profile/resolve/mixed_stack.h"
#include "src/profile/resolve/unwound.h"

/*
 * With skid, the stack is taken a moment after the sampled address, and the sampled function may have called others by
 * then. Returns the number of frames up to and including that function, or 0 if it is not there.
 */
static uint32_t count_own_frames(struct unwound *unwound)
{
	enum {
		MAX_LATER_CALLS = 3
	};
	const struct resolve_context *const context = &unwound->context;
	struct code_parts own;

	resolve_address(context, context->entry->key.mode, context->entry->key.ip, context->entry->last_ns, &own);

	const struct dso *const dso = dso_canonical(own.dso);
	unwound->is_pending |= dso_state(dso) != DSO_LOADED;
	for (uint32_t depth = 0; depth < MIN(unwound->walk.depth, MAX_LATER_CALLS + 1U); depth++) {
		const struct frame *const frame = unwound_frame(unwound, depth);

		if (dso_is_generated(dso) ? dso_is_generated(frame->dso)
		                          : dso_canonical(frame->dso) == dso &&
		                                    symtab_find(dso_symtab(dso), frame->offset) ==
		                                            symtab_find(dso_symtab(dso), own.parts->offset))
			return depth + 1;
	}
	return 0;
}

/* If the interpreter was serving a C extension, the extension's frames become callees of the row's function. */
static bool resolve_mixed(struct unwound *unwound, uint32_t own, struct cell_key *key)
{
	const bool is_in_interpreter =
		mixed_stack_is_own(&unwound->interpreted, &(struct frame){ .dso = key->dso, .offset = key->offset });
	uint32_t innermost;

	if (!unwound_merge_interpreted(unwound, own, &innermost))
		return false;
	key->stack = is_in_interpreter ? unwound_split(unwound, innermost, key)
	                               : stacks_intern(&unwound->context.resolver->store->stacks, unwound->numbers,
	                                               unwound->walk.depth, 0, unwound->end);
	return true;
}

/*
 * A sample in a runtime's own code is in the row of the innermost function of its language. If the whole stack has
 * none, it keeps its native row.
 */
static void resolve_runtime_leaf(struct unwound *unwound, struct cell_key *key)
{
	struct store *const store = unwound->context.resolver->store;

	if (unwound->runtime.innermost != UINT32_MAX) {
		key->stack = unwound_split(unwound, unwound->runtime.innermost, key);
		return;
	}

	const uint32_t own = unwound->walk.depth && unwound_frame(unwound, 0)->dso == dso_canonical(key->dso) &&
	                     unwound_frame(unwound, 0)->offset == key->offset;
	key->stack = stacks_intern(&store->stacks, unwound->numbers + own, unwound->walk.depth - own, 0, unwound->end);
	if (unwound->end != STACK_COMPLETE && !own) {
		const struct dso_offset unknown =
			code_table_label(&store->config.runtimes->codes, unwound->runtime.interpreter, NULL);

		key->dso = unknown.dso;
		key->offset = unknown.offset;
	}
}

bool callchain_resolve(const struct resolve_context *context, struct cell_key *key)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct stacks *const stacks = &context->resolver->store->stacks;
	struct unwound unwound;

	if (!raw_stack || raw_stack->is_top_only) {
		key->stack = context->entry->key.lost_stack ? stacks_intern(stacks, NULL, 0, 0, STACK_DROPPED) : NULL;
		return !context->resolver->store->config.runtimes ||
		       (interpreted_resolve(context, key) && runtime_frames_resolve(context, key));
	}
	/* A chain of frame pointers has no stack for a runtime's unwinder, which then names only the sampled address.
	 */
	if (!raw_stack->registers.machine && !runtime_frames_resolve(context, key))
		return false;
	if (!unwound_init(&unwound, context, UNWIND_AS_STORED))
		return false;
	if (unwound.runtime.owns_leaf && context->entry->key.mode == MODE_USER) {
		resolve_runtime_leaf(&unwound, key);
		return true;
	}

	const uint32_t own = raw_stack->has_skid                     ? count_own_frames(&unwound)
	                     : context->entry->key.mode == MODE_USER ? unwound.walk.depth > 0
	                                                             : unwound.kernel_depth > 0;
	if (unwound.is_pending && context->may_wait)
		return false;
	if (raw_stack->has_skid && unwound.walk.depth && !own) {
		key->stack = stacks_intern(stacks, NULL, 0, 0, STACK_SKID);
		return interpreted_resolve(context, key);
	}
	if (interpreted_has_frames(&unwound.interpreted))
		return resolve_mixed(&unwound, own, key);
	key->stack = stacks_intern(stacks, unwound.numbers + own, unwound.walk.depth - own, 0, unwound.end);
	return true;
}
