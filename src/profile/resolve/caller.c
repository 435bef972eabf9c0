#include "src/profile/resolve/caller.h"

#include "src/base/text.h"
#include "src/profile/resolve/mixed_stack.h"
#include "src/profile/resolve/unwound.h"
#include "symbols/dso/labels.h"

/* A frame's note caches a reason in its low bits. Above that, a kernel frame has its kind of wait, and others these. */
enum {
	NOTE_SHIFT = 5,
	NOTE_REASON = (1 << NOTE_SHIFT) - 1,
	NOTE_IS_EXAMINED = 1 << NOTE_SHIFT,
	NOTE_IS_WRAPPER = 2 << NOTE_SHIFT,
	NOTE_HAS_NO_TAIL_CALL = 4 << NOTE_SHIFT
};

_Static_assert(REASON_COUNT <= NOTE_REASON + 1 && WAIT_UNKNOWN << NOTE_SHIFT <= UINT8_MAX, "a note has room");

/* The innermost function that implies a kind decides it. Returns false while kernel symbols are loading. */
static bool classify(struct wait_frames *wait, struct frames *frames, const uint32_t *numbers, uint32_t count)
{
	enum wait_kind kind = WAIT_UNKNOWN;
	enum wait_reason reason = REASON_UNKNOWN;

	for (uint32_t depth = 0; depth < count; depth++) {
		struct frame *const frame = &frames->all.items[numbers[depth]];

		if (!frame->note) {
			const char *const name = frame_symbol_name(frame);

			if (dso_state(frame->dso) != DSO_LOADED && dso_kind(frame->dso) == DSO_KERNEL)
				return false;
			frame_set_note(frame, (uint8_t)(name ? wait_kind_of_function(name) << NOTE_SHIFT |
			                                                wait_reason_of_kernel_function(name)
			                                     : WAIT_UNKNOWN << NOTE_SHIFT | REASON_UNKNOWN));
		}
		kind = kind >= WAIT_OTHER ? MIN(kind, (enum wait_kind)(frame->note >> NOTE_SHIFT)) : kind;
		reason = MIN(reason, (enum wait_reason)(frame->note & NOTE_REASON));
	}
	wait->kind = kind;
	wait->of_kernel = reason;
	return true;
}

void wait_frames_classify(struct wait_frames *wait, struct frames *frames)
{
	if (wait->kernel_frames && classify(wait, frames, wait->kernel_frames->frames, wait->kernel_frames->depth))
		wait->kernel_frames = NULL;
}

static struct library_function function_at(const struct unwound *unwound, uint32_t depth)
{
	struct frame *const frame = unwound_frame(unwound, depth);

	if (!frame->note) {
		struct dso *const dso = dso_canonical(frame->dso);
		const struct sym_location sym = dso_resolve(dso, frame->offset);
		struct label_buffer buffer;
		const struct library_function function = library_function_of(dso_symbol_label(dso, &sym, &buffer));

		frame_set_note(frame, (uint8_t)(NOTE_IS_EXAMINED | (function.is_wrapper ? NOTE_IS_WRAPPER : 0) |
		                                function.reason));
	}
	return (struct library_function){ (enum wait_reason)(frame->note & NOTE_REASON),
		                          frame->note & NOTE_IS_WRAPPER || dso_is_c_runtime(frame->dso) };
}

/* Returns the depth of the first function from `first` on that is no wrapper, or `first` if there is none. */
static uint32_t skip_wrappers(const struct unwound *unwound, uint32_t first)
{
	for (uint32_t depth = first; depth < unwound->walk.depth; depth++)
		if (!function_at(unwound, depth).is_wrapper)
			return depth;
	for (uint32_t depth = unwound->walk.depth; depth-- > first;)
		if (!dso_is_c_runtime(unwound_frame(unwound, depth)->dso))
			return depth;
	return first;
}

/* A kernel thread waits in its first function outside the scheduler. */
static uint32_t skip_scheduler(const struct unwound *unwound)
{
	for (uint32_t depth = 0; depth < unwound->walk.depth; depth++) {
		const char *const name = frame_symbol_name(unwound_frame(unwound, depth));

		if (!name || !strstr(name, "schedule"))
			return depth;
	}
	return 0;
}

/*
 * A preempted thread is where a sample would be. A frame-pointer chain may have skipped the caller of the C library, so
 * there the first user frame is taken.
 */
static uint32_t find_own(const struct unwound *unwound, bool is_preempted)
{
	const uint32_t innermost = unwound->runtime.innermost;

	if (unwound->walk.depth == unwound->kernel_depth)
		return skip_scheduler(unwound);
	if (is_preempted)
		return innermost != UINT32_MAX && unwound->runtime.owns_leaf ? innermost : unwound->kernel_depth;
	if (innermost != UINT32_MAX)
		return skip_wrappers(unwound, innermost);
	return unwound->context.entry->raw_stack->copied ? skip_wrappers(unwound, unwound->kernel_depth)
	                                                 : unwound->kernel_depth;
}

/* An outer function knows better what it makes of an inner one: Java's monitors are made of condition variables. */
static void note_library(const struct unwound *unwound, uint32_t first, uint32_t last, struct wait_frames *wait)
{
	for (uint32_t depth = first; depth <= last && depth < unwound->walk.depth; depth++) {
		const enum wait_reason reason = function_at(unwound, depth).reason;

		wait->of_library = reason ? reason : wait->of_library;
	}
}

static void insert_frame(struct walk *walk, uint32_t depth, struct dso_offset location)
{
	memmove(walk->numbers + depth + 1, walk->numbers + depth, (walk->depth++ - depth) * sizeof(*walk->numbers));
	walk->numbers[depth] = frames_intern(walk->frames, location.dso, location.offset);
}

/* Whether this is the start of one of the program's own functions, and not of a stub or a wrapper. */
static bool starts_function(struct dso *dso, uint64_t offset)
{
	const struct sym_location sym = dso_resolve(dso, offset);
	struct label_buffer buffer;
	const char *const name = dso_symbol_label(dso, &sym, &buffer);

	return sym_is_named(&sym) && dso_function_offset(dso, offset) == offset && !strstr(name, "@plt") &&
	       !text_starts_with(name, "__x86_") && !library_function_of(name).is_wrapper;
}

/*
 * A function that ends by unlocking jumps into the library, and so has no frame. Its caller's call instruction still
 * names it, though not its line. Returns false while a worker reads that instruction.
 */
static bool restore_tail_caller(struct unwound *unwound, uint32_t own, struct cell_key *key)
{
	struct frame *const frame = unwound_frame(unwound, own);
	struct dso *const dso = dso_canonical(frame->dso);
	const struct frame *const callee = unwound_frame(unwound, own - 1);
	struct code_reader reader = { dso_read_code, dso, unwound->context.entry->raw_stack->registers.machine, false };
	uint64_t target;

	if (frame->note & NOTE_HAS_NO_TAIL_CALL || dso_kind(dso) != DSO_FILE || unwound->walk.depth == MAX_STACK_DEPTH)
		return true;
	if (return_site_callee(&reader, frame->offset + 1, &target) && starts_function(dso, target) &&
	    (dso_canonical(callee->dso) != dso || dso_function_offset(dso, callee->offset) != target)) {
		insert_frame(&unwound->walk, own, (struct dso_offset){ dso, target });
		key->is_coarse = true;
	} else if (!reader.is_pending) {
		frame_set_note(frame, frame->note | NOTE_HAS_NO_TAIL_CALL);
	}
	return !reader.is_pending || !resolve_may_wait_for_files(&unwound->context);
}

/* Puts a frame for the global lock below the function that waits for it. Returns that function's new depth. */
static uint32_t add_lock_frame(struct unwound *unwound, uint32_t own)
{
	const struct interpreter *const interpreter = unwound->interpreted.interpreter;
	const struct dso_offset lock = code_table_label(&unwound->context.resolver->store->config.runtimes->codes,
	                                                interpreter, interpreter->runtime->ops->lock_label);

	if (unwound->walk.depth == MAX_STACK_DEPTH)
		return own;
	insert_frame(&unwound->walk, own, lock);
	return own + 1;
}

/* The caller is the innermost function of the interpreter's language, whatever native code that has called. */
static bool resolve_mixed(struct unwound *unwound, uint32_t own, struct cell_key *key, struct wait_frames *wait)
{
	const bool stays_native = wait->kind == WAIT_CPU && own < unwound->walk.depth &&
	                          !mixed_stack_is_own(&unwound->interpreted, unwound_frame(unwound, own));
	uint32_t innermost;

	if (!unwound_merge_interpreted(unwound, 0, &innermost))
		return false;
	note_library(unwound, innermost, innermost, wait);
	if (wait->kind == WAIT_GIL)
		innermost = add_lock_frame(unwound, innermost);
	key->stack = unwound_split(unwound, stays_native ? own : innermost, key);
	return true;
}

/* Unwinding needs a file's rules, so it goes beyond the program's first frame only if that is a wrapper. */
static bool unwind(struct unwound *unwound, const struct resolve_context *context, bool is_preempted)
{
	if (!unwound_init(unwound, context, is_preempted ? UNWIND_AS_STORED : UNWIND_ALL_OF_RUNTIMES))
		return false;

	const uint32_t depth = unwound->walk.depth;
	const bool ends_in_wrapper = !is_preempted && unwound->walk.stops_at_program && depth > unwound->kernel_depth &&
	                             !dso_is_c_runtime(unwound_frame(unwound, depth - 1)->dso) &&
	                             function_at(unwound, depth - 1).is_wrapper;
	return !ends_in_wrapper || unwound_init(unwound, context, UNWIND_ALL);
}

bool caller_resolve(const struct resolve_context *context, struct cell_key *key, struct wait_frames *wait)
{
	const struct raw_stack *const raw_stack = context->entry->raw_stack;
	struct stacks *const stacks = &context->resolver->store->stacks;
	struct wait_frames found = wait ? *wait : (struct wait_frames){ .kind = WAIT_OTHER };
	const bool is_preempted = found.kind == WAIT_CPU;
	struct unwound unwound;

	if (raw_stack && !unwind(&unwound, context, is_preempted))
		return false;
	if (wait && raw_stack && !is_preempted && interpreted_waits_for_lock(&unwound.interpreted, raw_stack))
		found.kind = WAIT_GIL;
	if (!raw_stack || !(unwound.walk.depth || interpreted_has_frames(&unwound.interpreted))) {
		found.kind = found.kind ? found.kind : WAIT_UNKNOWN;
		key->dso = dso_cache_pseudo(context->resolver->store->dsos, wait ? PSEUDO_WAIT : PSEUDO_UNKNOWN);
		key->stack = stacks_intern(stacks, NULL, 0, 0,
		                           raw_stack                        ? unwound.end
		                           : context->entry->key.lost_stack ? STACK_DROPPED
		                                                            : STACK_ABSENT);
	} else {
		const uint32_t first = unwound.kernel_depth, own = find_own(&unwound, is_preempted);

		if (!found.kind && !classify(&found, &stacks->frames, unwound.numbers, first))
			found.kernel_frames = stacks_intern(stacks, unwound.numbers, first, 0, STACK_ABSENT);
		note_library(&unwound, first, own, &found);
		found.is_in_libc = first < unwound.walk.depth && dso_is_c_runtime(unwound_frame(&unwound, first)->dso);
		found.is_in_runtime = unwound.runtime.innermost != UINT32_MAX;
		if (own > first && !found.is_in_runtime && !interpreted_has_frames(&unwound.interpreted) &&
		    !restore_tail_caller(&unwound, own, key))
			return false;
		if (!interpreted_has_frames(&unwound.interpreted))
			key->stack = unwound_split(&unwound, own, key);
		else if (!resolve_mixed(&unwound, own, key, &found))
			return false;
	}
	if (wait)
		*wait = found;
	return true;
}
