#include "src/profile/resolve/interpreted.h"

#include "src/runtimes/registry.h"

bool interpreted_suspects(const struct resolve_context *context, struct dso *dso)
{
	const struct runtimes *const runtimes = context->resolver->store->config.runtimes;
	const struct runtime *const runtime = runtimes && runtimes->is_enabled ? runtime_of_dso(dso) : NULL;

	return runtime && runtime->ops;
}

static void read_record(const struct runtimes *runtimes, const struct raw_stack *raw_stack,
                        struct interpreted_stack *stack)
{
	struct cursor bytes = raw_stack_frames(raw_stack);
	struct frames_record record;

	cursor_read(&bytes, &record, sizeof(record));
	if (interpreters_is_go(&runtimes->interpreters, record.instance))
		return;
	*stack = (struct interpreted_stack){
		.interpreter = interpreters_of_number(&runtimes->interpreters, record.instance),
		.end = (enum frames_end)MIN(record.end, (uint32_t)FRAMES_BROKEN),
		.lock = record.lock,
	};

	/* A thread that is entering or leaving the interpreter may have a boundary and no frame. */
	for (struct cursor rest = bytes; rest.left && !stack->frames.left;) {
		struct runtime_frame frame;

		cursor_read(&rest, &frame, sizeof(frame));
		stack->frames = frame.is_boundary ? stack->frames : bytes;
	}
}

bool interpreted_find(const struct resolve_context *context, struct dso *suspect, struct interpreted_stack *stack)
{
	struct runtimes *const runtimes = context->resolver->store->config.runtimes;
	const struct histogram_entry *const entry = context->entry;

	*stack = (struct interpreted_stack){ .end = FRAMES_BROKEN };
	if (suspect && dso_state(suspect) != DSO_LOADED)
		return !context->may_wait;
	if (entry->raw_stack && entry->raw_stack->frames_bytes && runtimes && runtimes->is_enabled)
		read_record(runtimes, entry->raw_stack, stack);
	if (stack->interpreter || !suspect || runtimes->frameless_events & EVENT_BIT(entry->key.event) ||
	    context->process->program_ns > entry->last_ns)
		return true;
	interpreters_expect(&runtimes->interpreters, entry->key.pid, suspect, runtime_of_dso(suspect));
	if (runtime_of_dso(suspect)->ops->unwinder)
		return true;
	*stack = (struct interpreted_stack){ .interpreter =
		                                     interpreters_of_process(&runtimes->interpreters, entry->key.pid),
		                             .end = FRAMES_BROKEN };
	return !context->may_wait || !interpreters_are_probing(&runtimes->interpreters, entry->key.pid);
}

bool interpreted_take_innermost(const struct resolve_context *context, const struct interpreted_stack *stack,
                                struct cell_key *key)
{
	struct code_table *const codes = &context->resolver->store->config.runtimes->codes;
	enum code_lookup lookup = LOOKUP_HIDDEN;
	struct dso_offset found;

	for (struct cursor frames = stack->frames; frames.left && lookup == LOOKUP_HIDDEN;) {
		struct runtime_frame frame;

		cursor_read(&frames, &frame, sizeof(frame));
		if (!frame.is_boundary)
			lookup = code_table_find(codes, stack->interpreter, &frame, context->may_wait, &found);
	}
	if (lookup == LOOKUP_PENDING)
		return false;
	if (lookup == LOOKUP_HIDDEN)
		found = code_table_label(codes, stack->interpreter, NULL);
	key->dso = found.dso;
	key->offset = found.offset;
	return true;
}

/* A DSO that has yet to be loaded may hold the interpreter whatever its name, if the sample has frames. */
bool interpreted_resolve(const struct resolve_context *context, struct cell_key *key)
{
	struct dso *const dso = dso_canonical(key->dso);
	struct interpreted_stack stack;

	if (!interpreted_suspects(context, dso))
		return !context->entry->raw_stack || !context->entry->raw_stack->frames_bytes ||
		       dso_state(dso) == DSO_LOADED || !context->may_wait;
	return interpreted_find(context, dso, &stack) &&
	       (!interpreted_has_frames(&stack) || interpreted_take_innermost(context, &stack, key));
}

/* The first argument of the futex call tells, so a stripped interpreter needs no symbols for it. */
bool interpreted_waits_for_lock(const struct interpreted_stack *stack, const struct raw_stack *raw_stack)
{
	const struct registers *const registers = &raw_stack->registers;

	return stack->interpreter && stack->lock && registers->machine == MACHINE_HOST &&
	       registers->values[machine_info(MACHINE_HOST).argument] - stack->lock <
	               stack->interpreter->runtime->ops->lock_bytes;
}
