#include "src/runtimes/java/interpreted.h"

/* The slots of a frame, in words below rbp. The bytecode pointer (bcp) is saved there before each call. */
enum {
	SLOT_CALLER_SP = 1,
	SLOT_METHOD = 3,
	SLOT_BCP_OF_JAVA_8 = 7,
	SLOT_BCP = 8
};

static const struct java_method *method_at(struct java_walk *walk, uint64_t address)
{
	return java_methods_find(&walk->jvm->methods, walk->reader, address, walk->times);
}

static bool has_pushed(const struct java_walk *walk, uint64_t slot)
{
	return walk->frame.fp - walk->frame.sp >= slot * WORD_BYTES;
}

static bool read_slot(struct java_walk *walk, uint64_t slot, uint64_t *word)
{
	return java_walk_read_stack(walk, walk->frame.fp - slot * WORD_BYTES, word);
}

/* An intrinsic such as Math.sin has called a stub. Without r13, only a caller that needs no stack pointer can be found.
 */
static bool step_intrinsic(struct java_walk *walk)
{
	struct java_frame caller;

	if (!java_walk_caller_at(walk, walk->frame.sp + WORD_BYTES, false, &caller))
		return false;

	const struct java_blob *const blob = java_walk_blob(walk, caller.pc);
	return blob && blob->kind == BLOB_INTERPRETER && java_walk_return(walk, caller);
}

/* On entry, rbx has the method and r13 the caller's stack pointer. An entry without a frame may reuse rbx. */
static bool step_before_frame(struct java_walk *walk, const struct java_entry *entry)
{
	const uint64_t *const registers = walk->registers;
	struct java_frame caller;

	if (!registers)
		return entry->frame_start == entry->end && step_intrinsic(walk);
	if (!walk->copy->size)
		return false;
	if (entry->frame_start != entry->end && !java_walk_add(walk, method_at(walk, registers[JAVA_RBX]), 0))
		return false;
	if (walk->frame.pc != entry->frame_start + 1)
		return java_walk_return_early(walk, registers[JAVA_R13]);
	return java_walk_caller_at(walk, walk->frame.sp + 2 * WORD_BYTES, true, &caller) &&
	       java_walk_return(walk, (struct java_frame){ caller.pc, registers[JAVA_R13], caller.fp });
}

/* The method is no longer known, so the sample is its caller's. */
static bool step_after_frame(struct java_walk *walk, const struct java_exit *exit)
{
	struct java_frame caller = { walk->registers[exit->pc_register], walk->registers[exit->sp_register],
		                     walk->frame.fp };

	if (!exit->is_known || (!exit->has_popped && !java_walk_read_stack(walk, walk->frame.sp, &caller.pc)))
		return false;
	caller.sp = MAX(caller.sp, walk->frame.sp);
	return java_walk_return(walk, caller);
}

static bool has_bcp(const struct java_method *method, uint64_t bcp)
{
	return bcp - method->bytecodes < method->code_size;
}

/*
 * The bcp of the running method is in r13. A saved one that lies outside the method shows that the frame is being
 * rewritten, or that another method has taken the address.
 */
static bool add_method(struct java_walk *walk)
{
	const uint64_t bcp_slot = walk->jvm->layout.version == 8 ? SLOT_BCP_OF_JAVA_8 : SLOT_BCP;
	uint64_t address = walk->registers ? walk->registers[JAVA_RBX] : 0, bcp;

	if (has_pushed(walk, SLOT_METHOD) && !read_slot(walk, SLOT_METHOD, &address))
		return false;

	const struct java_method *const method = method_at(walk, address);
	if (!method || !method->code_size || !has_pushed(walk, bcp_slot))
		return java_walk_add(walk, method, 0);
	if (walk->registers && has_bcp(method, walk->registers[JAVA_R13]))
		bcp = walk->registers[JAVA_R13];
	else if (!read_slot(walk, bcp_slot, &bcp))
		return false;
	return has_bcp(method, bcp) ? java_walk_add(walk, method, (int64_t)(bcp - method->bytecodes))
	                            : java_walk_add(walk, NULL, -1);
}

/* The caller's own stack pointer is kept in the frame, as an adapter and the callee's locals may have moved it. */
static bool step_in_frame(struct java_walk *walk)
{
	const bool is_being_built = walk->registers && walk->is_interrupted;
	struct java_frame caller;

	if (walk->frame.fp < walk->frame.sp || (!is_being_built && !has_pushed(walk, SLOT_METHOD)) ||
	    !add_method(walk) || !java_walk_caller_by_fp(walk, &caller))
		return false;
	if (is_being_built && !has_pushed(walk, SLOT_CALLER_SP))
		caller.sp = walk->registers[JAVA_R13];
	else if (!read_slot(walk, SLOT_CALLER_SP, &caller.sp))
		return false;
	return caller.sp > walk->frame.fp && java_walk_return(walk, caller);
}

bool java_step_interpreted(struct java_walk *walk)
{
	const uint64_t pc = walk->frame.pc;
	struct java_code code;
	struct java_exit exit;

	if (!java_entries_read(&walk->jvm->entries, walk->reader))
		return false;

	const struct java_entry *const entry = java_entries_find(&walk->jvm->entries, pc);
	if (entry && pc <= entry->frame_start + 1)
		return step_before_frame(walk, entry);
	if (!walk->is_interrupted || !walk->registers)
		return step_in_frame(walk);
	if (!java_walk_read_code(walk, pc, &code))
		return false;
	return java_x86_exit(&code, &exit) ? step_after_frame(walk, &exit) : step_in_frame(walk);
}
