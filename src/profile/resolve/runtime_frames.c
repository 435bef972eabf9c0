#include "src/profile/resolve/runtime_frames.h"

static struct runtimes *runtimes_of(const struct resolve_context *context)
{
	return context->resolver->store->config.runtimes;
}

bool runtime_frames_begin(struct runtime_frames *frames, const struct resolve_context *context, bool is_whole)
{
	const struct runtimes *const runtimes = runtimes_of(context);
	const struct histogram_entry *const entry = context->entry;

	*frames = (struct runtime_frames){ .context = context,
		                           .sample = { entry->last_ns, entry->key.tid, entry->key.event },
		                           .is_whole = is_whole,
		                           .innermost = UINT32_MAX };
	if (!runtimes || !runtimes->is_enabled || !runtimes->interpreters.processes.count ||
	    context->process->program_ns > entry->last_ns)
		return true;

	const struct interpreter *const interpreter = interpreters_of_process(&runtimes->interpreters, entry->key.pid);
	if (!interpreter)
		return !context->may_wait || !interpreters_are_probing(&runtimes->interpreters, entry->key.pid);
	frames->interpreter = interpreter->runtime->ops->unwinder ? interpreter : NULL;
	return !frames->interpreter || !context->may_wait ||
	       !unwind_jobs_are_pending(&runtimes->unwinds, &frames->sample);
}

void runtime_frames_end(const struct runtime_frames *frames)
{
	if (frames->interpreter)
		unwind_jobs_release(&runtimes_of(frames->context)->unwinds, &frames->sample);
}

/* The part of the runtime's file is known by its offsets, as a runtime may map it a second time. */
static bool is_runtime_code(const struct runtime_frames *frames, uint64_t address)
{
	const struct runtime_instance *const instance = &frames->interpreter->instance;
	const struct mapping *const mapping = resolve_mapping(frames->context, address);

	return mapping && (dso_is_generated(mapping->dso) ||
	                   (address - mapping->bias - instance->code_offset < instance->code_size &&
	                    strcmp(dso_path(mapping->dso), frames->interpreter->path) == 0));
}

/* Returns STACK_COMPLETE, or else why the stack ends here. A native frame in code that is no file's is left out. */
static enum stack_end add_frame(struct runtime_frames *frames, struct walk *walk, const struct runtime_frame *frame)
{
	struct dso_offset location;

	if (frame->is_boundary) {
		const struct mapping *const mapping =
			frames->is_whole ? resolve_mapping(frames->context, frame->code) : NULL;

		return mapping && !dso_is_generated(mapping->dso) ? walk_add_frame(walk, frame->code) : STACK_COMPLETE;
	}
	if (walk->depth == MAX_STACK_DEPTH)
		return STACK_TOO_DEEP;
	code_table_find(&runtimes_of(frames->context)->codes, frames->interpreter, frame, false, &location);
	frames->innermost = MIN(frames->innermost, walk->depth);
	walk_append(walk, location.dso, location.offset);
	return STACK_COMPLETE;
}

static enum stack_end end_of(const struct runtime_frames *frames, const struct unwound_run *run)
{
	const struct raw_stack *const raw_stack = frames->context->entry->raw_stack;

	if (!frames->is_whole && frames->innermost != UINT32_MAX)
		return STACK_ABSENT;
	if (run->end == UNWIND_ENOUGH || run->end == UNWIND_NOT_COPIED)
		return run->end == UNWIND_ENOUGH || (raw_stack && raw_stack->is_cut) ? STACK_TOO_DEEP
		                                                                     : STACK_NOT_COPIED;
	return run->end == UNWIND_COMPLETE || (run->end == UNWIND_LEFT && run->next_sp > run->sp && run->next_pc)
	               ? STACK_COMPLETE
	               : STACK_UNREAD;
}

static enum stack_end add_run(struct runtime_frames *frames, struct walk *walk, const struct unwound_run *run)
{
	enum stack_end end = STACK_COMPLETE;

	for (struct cursor rest = cursor_over(run->frames.items, run->frames.count);
	     rest.left && end == STACK_COMPLETE;) {
		struct runtime_frame frame;

		cursor_read(&rest, &frame, sizeof(frame));
		end = add_frame(frames, walk, &frame);
	}
	return end == STACK_COMPLETE ? end_of(frames, run) : end;
}

bool runtime_frames_step(struct runtime_frames *frames, struct walk *walk, struct registers *registers,
                         bool is_interrupted, const struct stack_copy *copy, enum stack_end *end)
{
	const struct resolve_context *const context = frames->context;
	const struct machine_info machine = machine_info(registers->machine);
	struct unwind_jobs *const jobs = &runtimes_of(context)->unwinds;

	if (registers->machine != MACHINE_HOST || !is_runtime_code(frames, registers->pc - !is_interrupted))
		return false;

	const struct unwind_request request = { *registers, *copy, is_interrupted, context->entry->last_ns };
	const struct unwound_run *const run = unwind_jobs_find(jobs, &frames->sample, &request);
	if (run && run->end == UNWIND_FOREIGN)
		return false;
	frames->owns_leaf |= is_interrupted && registers->values[machine.sp] == copy->address;
	if (!run && context->may_wait)
		unwind_jobs_ask(jobs, frames->interpreter, context->entry->key.pid, &frames->sample, &request,
		                frames->is_whole);
	frames->is_pending |= !run;
	*end = run ? add_run(frames, walk, run) : STACK_DROPPED;
	registers->pc = *end == STACK_COMPLETE && run->end == UNWIND_LEFT ? run->next_pc : 0;
	if (registers->pc) {
		registers->values[machine.sp] = run->next_sp;
		registers->values[machine.fp] = run->next_fp;
	}
	return true;
}

/* Code of the runtime that no function of the language has called, as far as can be seen, keeps its native row. */
static __attribute__((noinline)) bool find_innermost(struct runtime_frames *frames, struct cell_key *key)
{
	const struct resolve_context *const context = frames->context;
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	const bool has_top = raw_stack && raw_stack->registers.machine == MACHINE_HOST && !raw_stack->has_skid &&
	                     !raw_stack->is_unwound;
	struct registers registers = has_top ? raw_stack->registers : (struct registers){ .machine = MACHINE_HOST };
	const struct stack_copy copy = { has_top ? raw_stack_memory(raw_stack) : NULL,
		                         registers.values[machine_info(MACHINE_HOST).sp],
		                         has_top ? raw_stack->copied : 0, sizeof(uint64_t), 0 };
	uint32_t numbers[MAX_STACK_DEPTH];
	struct walk walk = { .frames = &context->resolver->store->stacks.frames, .numbers = numbers };
	enum stack_end end;

	registers.pc = context->entry->key.ip;
	if (!runtime_frames_step(frames, &walk, &registers, true, &copy, &end))
		return true;
	if (frames->is_pending && context->may_wait)
		return false;
	runtime_frames_end(frames);
	if (walk.depth || end != STACK_COMPLETE) {
		const struct dso_offset unknown =
			walk.depth ? (struct dso_offset){ 0 }
				   : code_table_label(&runtimes_of(context)->codes, frames->interpreter, NULL);

		key->dso = walk.depth ? walk.frames->all.items[numbers[0]].dso : unknown.dso;
		key->offset = walk.depth ? walk.frames->all.items[numbers[0]].offset : unknown.offset;
	}
	return true;
}

/* Every native sample comes here, so the large stack frame of find_innermost is kept out of it. */
bool runtime_frames_resolve(const struct resolve_context *context, struct cell_key *key)
{
	struct runtime_frames frames;

	return context->entry->key.mode != MODE_USER ||
	       (runtime_frames_begin(&frames, context, false) && (!frames.interpreter || find_innermost(&frames, key)));
}
