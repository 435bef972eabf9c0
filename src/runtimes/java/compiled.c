#include "src/runtimes/java/compiled.h"

#include "src/runtimes/java/points.h"

enum {
	MAX_PROLOGUE_BYTES = 256,
	MAX_OSR_PROLOGUE_BYTES = 64
};

/* The methods of compiled code stay loaded for as long as it can run, so each is looked up only once. */
static const struct java_method *method_of(struct java_walk *walk, struct java_metadata *entry)
{
	if (!entry->method)
		entry->method = java_methods_find(&walk->jvm->methods, walk->reader, entry->address, walk->times);
	return entry->method;
}

static bool add_scopes(struct java_walk *walk, struct java_blob *blob, const struct java_point *point)
{
	const struct cursor scopes = cursor_over(blob->scopes.items, blob->scopes.count);
	struct java_scope scope = { .caller = point->scope };

	while (scope.caller) {
		if (!java_scope_decode(scopes, scope.caller, walk->jvm->layout.version, &scope) ||
		    scope.method > blob->metadata.count)
			return false;
		if (!java_walk_add(walk, method_of(walk, &blob->metadata.items[scope.method - 1]), MAX(scope.bci, 0)))
			return false;
	}
	return true;
}

static enum frame_state state_in_prologue(const struct java_walk *walk, const struct java_blob *blob, uint64_t start,
                                          uint64_t size)
{
	return java_x86_prologue(java_walk_bytes(walk, start, MIN(size, (uint64_t)MAX_PROLOGUE_BYTES)),
	                         walk->frame.pc - start, blob->frame_bytes);
}

/* Code for on-stack replacement (OSR) has a second prologue, at which the interpreter enters it. */
static enum frame_state state_of(const struct java_walk *walk, const struct java_blob *blob)
{
	const uint64_t pc = walk->frame.pc;
	struct java_code code;

	if (!walk->is_interrupted)
		return FRAME_WHOLE;
	if (pc < blob->frame_complete)
		return state_in_prologue(walk, blob, blob->code, blob->frame_complete - blob->code);
	if (blob->osr_entry > blob->code && pc - blob->osr_entry < MAX_OSR_PROLOGUE_BYTES) {
		const enum frame_state state = state_in_prologue(walk, blob, blob->osr_entry, MAX_OSR_PROLOGUE_BYTES);

		if (state != FRAME_WHOLE && state != FRAME_UNKNOWN)
			return state;
	}
	return java_walk_read_code(walk, pc, &code) ? java_x86_epilogue(&code, blob->frame_bytes) : FRAME_UNKNOWN;
}

static bool is_at_point(const struct java_walk *walk, const struct java_blob *blob)
{
	return !walk->is_interrupted && java_blob_has_point(blob, walk->frame.pc);
}

static const struct java_point *point_of(const struct java_walk *walk, struct java_blob *blob)
{
	bool is_new;

	if (is_at_point(walk, blob) || !blob->points.count)
		return java_blob_point(blob, walk->frame.pc);

	struct java_sampled_point *const sampled =
		java_blobs_sampled_point(&walk->jvm->blobs, blob, walk->frame.pc, &is_new);
	if (is_new)
		sampled->point = java_point_ahead(blob, java_walk_bytes(walk, blob->code, blob->end - blob->code),
		                                  walk->frame.pc);
	return sampled->point;
}

/* The prologue and the epilogue are the compiled method's own. */
static bool add_methods(struct java_walk *walk, struct java_blob *blob, enum frame_state state)
{
	const bool is_entering = walk->frame.pc < blob->frame_complete;
	const struct java_point *const point =
		!is_entering && (state == FRAME_WHOLE || state == FRAME_UNKNOWN) ? point_of(walk, blob) : NULL;

	return point ? add_scopes(walk, blob, point)
	             : java_walk_add(walk, method_of(walk, &blob->own), is_entering ? 0 : -1);
}

/* When a method is deoptimized, the return addresses into it are replaced, and its frames keep the true ones. */
static bool restore_pc(struct java_walk *walk, const struct java_blob *blob)
{
	uint64_t *const pc = &walk->frame.pc;

	if (*pc != blob->deopt_handlers[0] && *pc != blob->deopt_handlers[1])
		return true;
	walk->is_interrupted = false;
	return java_walk_read_stack(walk, walk->frame.sp + blob->original_pc_offset, pc) && *pc >= blob->code &&
	       *pc < blob->end;
}

/* A call of an interpreted method first goes to a stub at the end of the calling code. */
static void leave_call_stub(struct java_walk *walk, const struct java_blob *blob)
{
	uint64_t top;

	if (walk->is_interrupted && blob->stubs && walk->frame.pc >= blob->stubs &&
	    stack_read(walk->copy, walk->frame.sp, &top) && top > blob->code && top <= blob->stubs)
		java_walk_return(walk, (struct java_frame){ top, walk->frame.sp + WORD_BYTES, walk->frame.fp });
}

/* Only calls without a point can have arguments below the frame. */
static void skip_arguments(struct java_walk *walk, const struct java_blob *blob)
{
	struct java_code code;

	if (!walk->is_interrupted && !is_at_point(walk, blob) && java_walk_read_code(walk, walk->frame.pc, &code) &&
	    java_x86_pops_arguments(&code))
		walk->frame.sp += 2 * WORD_BYTES;
}

bool java_step_compiled(struct java_walk *walk, struct java_blob *blob)
{
	struct java_frame caller;

	if (!restore_pc(walk, blob))
		return false;
	leave_call_stub(walk, blob);
	skip_arguments(walk, blob);

	const enum frame_state state = state_of(walk, blob);
	const uint64_t size = state == FRAME_ABSENT   ? WORD_BYTES
	                      : state == FRAME_PUSHED ? 2 * WORD_BYTES
	                                              : blob->frame_bytes;
	return add_methods(walk, blob, state) && state != FRAME_UNKNOWN && size &&
	       java_walk_caller_at(walk, walk->frame.sp + size, state == FRAME_PUSHED || state == FRAME_WHOLE,
	                           &caller) &&
	       java_walk_return(walk, caller);
}
