#include "src/runtimes/java/stubs.h"

enum {
	MAX_PUSHED_WORDS = 16,
	SEARCHED_BYTES = 256,
	MAX_STUB_FRAME_BYTES = 4096
};

static bool leave(struct java_walk *walk, struct java_frame caller)
{
	if (java_blobs_cover(&walk->jvm->blobs, caller.pc))
		return false;
	walk->frame = caller;
	return java_walk_end(walk, UNWIND_LEFT);
}

/* The stub that guards the entry of a compiled method pushes a word of ones before it builds its frame. */
static bool caller_by_fp(struct java_walk *walk, struct java_frame *caller)
{
	if (walk->frame.fp - walk->frame.sp >= MAX_STUB_FRAME_BYTES || !java_walk_caller_by_fp(walk, caller))
		return false;
	if (caller->pc != UINT64_MAX)
		return true;
	caller->sp += WORD_BYTES;
	return java_walk_read_stack(walk, caller->sp - WORD_BYTES, &caller->pc);
}

bool java_step_to_native(struct java_walk *walk)
{
	struct java_frame caller;

	return java_walk_caller_by_fp(walk, &caller) && leave(walk, caller);
}

/* A native method may end by jumping to such a stub, which then returns to Java. */
static bool step_for_native(struct java_walk *walk)
{
	struct java_frame caller;

	return java_walk_caller_at(walk, walk->frame.sp + WORD_BYTES, false, &caller) &&
	       (java_walk_return(walk, caller) || leave(walk, caller));
}

/* While an adapter has the JVM correct its caller's call, r13 points at the return address. */
static bool step_adapter(struct java_walk *walk, const struct java_blob *blob)
{
	const uint64_t size = walk->frame.pc - blob->code;
	struct java_frame caller;

	if (!walk->registers)
		return false;

	const uint64_t r13 = walk->registers[JAVA_R13];
	if (!walk->is_interrupted)
		return java_walk_caller_at(walk, r13 + WORD_BYTES, false, &caller) && java_walk_return(walk, caller);

	const struct cursor before = java_walk_bytes(walk, blob->code, size);
	return before.left == size && java_walk_return_early(walk, java_x86_has_saved_sp(before) ? r13 : 0);
}

/* The return address of a poll is the poll itself. One in an epilogue has no scope, and no frame either. */
static bool step_safepoint(struct java_walk *walk, const struct java_blob *blob)
{
	struct java_frame caller;

	if (walk->is_interrupted || !java_walk_caller_at(walk, walk->frame.sp + blob->frame_bytes, true, &caller))
		return false;
	if (java_walk_return(walk, caller))
		return true;

	const struct java_blob *const polling = java_walk_blob(walk, caller.pc);
	if (!polling || polling->kind != BLOB_COMPILED)
		return false;
	walk->frame = caller;
	walk->registers = NULL;
	walk->is_interrupted = true;
	return true;
}

/* Goes on to this caller only if its call leads into the stub, since a stack is full of old return addresses. */
static bool return_if_called(struct java_walk *walk, const struct java_blob *blob, struct java_frame caller)
{
	struct java_code code;
	uint64_t target;

	return java_blobs_cover(&walk->jvm->blobs, caller.pc) && java_walk_read_code(walk, caller.pc, &code) &&
	       java_x86_follows_call(&code, caller.pc, &target) && target >= blob->code && target < blob->end &&
	       java_walk_return(walk, caller);
}

static bool try_frame_size(struct java_walk *walk, const struct java_blob *blob, uint64_t size, bool has_saved_fp)
{
	struct java_frame caller;

	return java_walk_caller_at(walk, walk->frame.sp + size, has_saved_fp, &caller) &&
	       return_if_called(walk, blob, caller);
}

/* Whether rbp cannot be left over from a caller. */
static bool has_own_fp(const struct java_walk *walk, const struct java_blob *blob, struct java_frame caller)
{
	const uint64_t before = MIN(walk->frame.pc - blob->code, (uint64_t)SEARCHED_BYTES);

	return walk->frame.fp == walk->frame.sp || caller.sp == walk->frame.sp + blob->frame_bytes ||
	       (walk->frame.pc < walk->jvm->call_stub_return &&
	        walk->jvm->call_stub_return - walk->frame.pc < SEARCHED_BYTES &&
	        java_x86_has_entered(java_walk_bytes(walk, walk->frame.pc - before, before)));
}

/*
 * Nothing describes a stub at each instruction. Most have a frame that rbp points into, some one of a fixed size, and
 * the rest push at most a few registers. One that native code has called is not a part of any Java method.
 */
static bool step_interrupted(struct java_walk *walk, const struct java_blob *blob)
{
	struct java_frame caller;
	struct java_code code;

	if (!java_walk_read_code(walk, walk->frame.pc, &code))
		return false;
	if (java_x86_is_at_edge(&code) && java_walk_caller_at(walk, walk->frame.sp + WORD_BYTES, false, &caller) &&
	    java_walk_return(walk, caller))
		return true;

	const bool has_fp = caller_by_fp(walk, &caller);
	if (has_fp && has_own_fp(walk, blob, caller))
		return java_walk_return(walk, caller) || leave(walk, caller);
	if ((has_fp && return_if_called(walk, blob, caller)) ||
	    (blob->frame_bytes && walk->frame.pc != blob->code && try_frame_size(walk, blob, blob->frame_bytes, true)))
		return true;
	for (uint64_t words = 1; words <= MAX_PUSHED_WORDS; words++)
		if (try_frame_size(walk, blob, words * WORD_BYTES, false))
			return true;
	return java_walk_end(walk, has_fp && !blob->frame_bytes && !java_blobs_cover(&walk->jvm->blobs, caller.pc)
	                                   ? UNWIND_FOREIGN
	                                   : UNWIND_STUCK);
}

/* A stub that makes a call has a frame: of its stated size, or else one that rbp points into. */
static bool step_calling(struct java_walk *walk, const struct java_blob *blob)
{
	struct java_frame caller;

	if (blob->frame_bytes) {
		if (!java_walk_caller_at(walk, walk->frame.sp + blob->frame_bytes, true, &caller))
			return false;
		if (java_walk_return(walk, caller))
			return true;
	}
	if (!caller_by_fp(walk, &caller))
		return false;
	return blob->frame_bytes ? return_if_called(walk, blob, caller)
	                         : java_walk_return(walk, caller) || leave(walk, caller);
}

bool java_step_stub(struct java_walk *walk, const struct java_blob *blob)
{
	switch (blob->kind) {
	case BLOB_DISPATCH:
		return walk->is_interrupted && java_walk_return_early(walk, 0);
	case BLOB_LINKER:
		return walk->is_interrupted && walk->registers &&
		       java_walk_return_early(walk, walk->registers[JAVA_R13]);
	case BLOB_FOR_NATIVE:
		return step_for_native(walk);
	case BLOB_ADAPTER:
		return step_adapter(walk, blob);
	case BLOB_SAFEPOINT:
		return step_safepoint(walk, blob);
	default:
		return walk->is_interrupted ? step_interrupted(walk, blob) : step_calling(walk, blob);
	}
}
