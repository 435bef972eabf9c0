#include "src/runtimes/java/walk.h"

/* An address this far above the stack pointer is taken for a wrong one, not for a part of the stack. */
#define MAX_FRAME_BYTES MIB

/* The caches are emptied between walks long before this, so it only stops one walk through made-up code. */
#define MAX_WALK_BYTES (96 * MIB)

bool java_walk_end(struct java_walk *walk, enum unwind_end end)
{
	walk->end = end;
	return false;
}

bool java_walk_read_stack(struct java_walk *walk, uint64_t address, uint64_t *word)
{
	return stack_read(walk->copy, address, word) ||
	       java_walk_end(walk, address - walk->frame.sp < MAX_FRAME_BYTES ? UNWIND_NOT_COPIED : UNWIND_STUCK);
}

struct java_blob *java_walk_blob(const struct java_walk *walk, uint64_t address)
{
	struct jvm *const jvm = walk->jvm;

	return jvm->blobs.bytes + jvm->methods.bytes < MAX_WALK_BYTES
	               ? java_blobs_find(&jvm->blobs, walk->reader, address, walk->times)
	               : NULL;
}

struct cursor java_walk_bytes(const struct java_walk *walk, uint64_t address, uint64_t size)
{
	struct java_blob *const blob = java_walk_blob(walk, address);

	return blob ? java_blobs_bytes(&walk->jvm->blobs, walk->reader, blob, address, size) : cursor_over(NULL, 0);
}

/* What lies outside the blob's code reads as zeros. */
bool java_walk_read_code(const struct java_walk *walk, uint64_t pc, struct java_code *code)
{
	const struct java_blob *const blob = java_walk_blob(walk, pc);
	const size_t before = blob ? (size_t)MIN(pc - blob->code, (uint64_t)JAVA_CODE_BEFORE) : 0;
	struct cursor bytes = java_walk_bytes(walk, pc - before, before + JAVA_CODE_AFTER);

	*code = (struct java_code){ 0 };
	if (!bytes.left)
		return false;
	cursor_read(&bytes, code->bytes + JAVA_CODE_BEFORE - before, bytes.left);
	return true;
}

bool java_walk_add(struct java_walk *walk, const struct java_method *method, int64_t bci)
{
	const uint32_t line = method && bci >= 0 ? java_lines_find(&method->lines, (uint32_t)bci) : 0;

	return unwinder_add_function(walk->reader.remote, method ? &method->function : NULL, line) ||
	       java_walk_end(walk, UNWIND_ENOUGH);
}

/*
 * The interpreter pushes its return addresses itself. The barrier below the frames of a virtual thread that are still
 * in the heap follows no call, so a stack ends there.
 */
bool java_walk_is_return(const struct java_walk *walk, uint64_t pc)
{
	const struct java_blob *const blob = java_walk_blob(walk, pc);
	struct java_code code;
	uint64_t target;

	return blob &&
	       (pc == walk->jvm->call_stub_return || blob->kind == BLOB_INTERPRETER || java_blob_has_point(blob, pc) ||
	        pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1] ||
	        (java_walk_read_code(walk, pc, &code) && java_x86_follows_call(&code, pc, &target)));
}

bool java_walk_return(struct java_walk *walk, struct java_frame caller)
{
	if (caller.sp - walk->frame.sp > MAX_FRAME_BYTES || !java_walk_is_return(walk, caller.pc))
		return false;
	walk->frame = caller;
	walk->registers = NULL;
	walk->is_interrupted = false;
	return true;
}

bool java_walk_caller_at(struct java_walk *walk, uint64_t end, bool has_saved_fp, struct java_frame *caller)
{
	*caller = (struct java_frame){ 0, end, walk->frame.fp };
	return java_walk_read_stack(walk, end - WORD_BYTES, &caller->pc) &&
	       (!has_saved_fp || java_walk_read_stack(walk, end - 2 * WORD_BYTES, &caller->fp));
}

bool java_walk_caller_by_fp(struct java_walk *walk, struct java_frame *caller)
{
	return walk->frame.fp >= walk->frame.sp && walk->frame.fp % WORD_BYTES == 0 &&
	       java_walk_caller_at(walk, walk->frame.fp + 2 * WORD_BYTES, true, caller);
}

/* A `caller_sp` of 0 means that the stack has not been moved. It may be below the top by the arguments just popped. */
bool java_walk_return_early(struct java_walk *walk, uint64_t caller_sp)
{
	const struct java_frame frame = walk->frame;
	uint64_t top;

	if (!java_walk_read_stack(walk, frame.sp, &top))
		return false;
	return java_walk_return(walk, (struct java_frame){ top, MAX(caller_sp, frame.sp + WORD_BYTES), frame.fp }) ||
	       (walk->registers && walk->is_interrupted &&
	        java_walk_return(walk,
	                         (struct java_frame){ walk->registers[JAVA_RAX], MAX(caller_sp, frame.sp), frame.fp }));
}
