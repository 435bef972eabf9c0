#include "src/runtimes/java/x86_code.h"

enum {
	WORD = 8,
	REX_B = 0x41,
	REX_W = 0x48,
	PUSH_RBP = 0x55,
	POP = 0x58,
	POP_RBP = 0x5d,
	MOV = 0x8b,
	RET = 0xc3,
	LEAVE = 0xc9,
	CALL = 0xe8,
	INDIRECT = 0xff,

	/* Operand bytes, to which the low bits of a register's number may be added. */
	ADD_TO_RSP = 0xc4,
	CALL_REGISTER = 0xd0,
	JUMP_REGISTER = 0xe0,
	RSP_FROM_REGISTER = 0xe0,
	SUBTRACT_FROM_RSP = 0xec,
	REGISTER_BITS = 7
};

/* The first bytes of an instruction, and its whole length. */
struct instruction {
	const char *start;
	size_t length;
};

/* What may come between the end of a frame and the return: a poll for a safepoint, or a check for an exception. */
static const struct instruction before_return[] = {
	{ "\x49\x3b\x67", 4 }, /* cmp rsp, [r15 + disp8] */
	{ "\x49\x3b\xa7", 7 }, /* cmp rsp, [r15 + disp32] */
	{ "\x4d\x8b\x57", 4 }, /* mov r10, [r15 + disp8] */
	{ "\x4d\x8b\x97", 7 }, /* mov r10, [r15 + disp32] */
	{ "\x49\xba", 10 },    /* mov r10, imm64 */
	{ "\x41\x85\x02", 3 }, /* test [r10], eax */
	{ "\x85\x05", 6 },     /* test [rip + disp32], eax */
	{ "\x49\x83\x7f", 5 }, /* cmp qword [r15 + disp8], imm8 */
	{ "\x49\x81\x7f", 8 }, /* cmp qword [r15 + disp8], imm32 */
	{ "\x0f\x87", 6 },     /* ja */
	{ "\x0f\x85", 6 },     /* jne */
};

static bool starts_with(struct cursor code, const char *bytes)
{
	return code.left >= strlen(bytes) && memcmp(code.next, bytes, strlen(bytes)) == 0;
}

static struct cursor from(struct cursor code, size_t offset)
{
	cursor_take(&code, offset);
	return code;
}

/* Returns the code from this many bytes before the pc on. */
static struct cursor back(const struct java_code *code, size_t distance)
{
	return from(cursor_over(code->bytes, sizeof(code->bytes)), JAVA_CODE_BEFORE - distance);
}

/* If the code starts by changing rsp by this amount, returns the length of that instruction, and else 0. */
static size_t match_change(struct cursor code, uint8_t operation, uint64_t amount)
{
	const bool is_short = starts_with(code, "\x48\x83"), is_long = starts_with(code, "\x48\x81");
	const size_t size = code.left;

	cursor_u16(&code);
	if ((!is_short && !is_long) || cursor_u8(&code) != operation ||
	    (is_short ? cursor_u8(&code) : cursor_u32(&code)) != amount || code.failed)
		return 0;
	return size - code.left;
}

/*
 * A prologue either pushes rbp, perhaps sets it, and subtracts the rest of the frame, or subtracts all of it and then
 * stores rbp.
 */
enum frame_state java_x86_prologue(struct cursor prologue, uint64_t offset, uint64_t frame_bytes)
{
	for (size_t at = 0; at < prologue.left; at++) {
		const struct cursor rest = from(prologue, at);
		const size_t whole = match_change(rest, SUBTRACT_FROM_RSP, frame_bytes - WORD);

		if (whole)
			return offset <= at ? FRAME_ABSENT : offset == at + whole ? FRAME_UNSAVED : FRAME_WHOLE;
		if (*rest.next != PUSH_RBP)
			continue;

		const size_t pushing = starts_with(rest, "\x55\x48\x8b\xec") ? 4 : 1;
		if (frame_bytes == UINT64_C(2) * WORD ||
		    match_change(from(rest, pushing), SUBTRACT_FROM_RSP, frame_bytes - UINT64_C(2) * WORD))
			return offset <= at ? FRAME_ABSENT : offset <= at + pushing ? FRAME_PUSHED : FRAME_WHOLE;
	}
	return FRAME_UNKNOWN;
}

static bool only_returns(struct cursor code)
{
	for (size_t i = 0; i < ARRAY_SIZE(before_return);) {
		if (starts_with(code, before_return[i].start)) {
			cursor_take(&code, before_return[i].length);
			i = 0;
		} else {
			i++;
		}
	}
	return cursor_u8(&code) == RET;
}

/* A method that passes an exception on takes its frame down as usual, and then jumps. */
enum frame_state java_x86_epilogue(const struct java_code *code, uint64_t frame_bytes)
{
	const uint64_t rest = frame_bytes - UINT64_C(2) * WORD;

	if (code->bytes[JAVA_CODE_BEFORE] == POP_RBP)
		return FRAME_PUSHED;
	if (code->bytes[JAVA_CODE_BEFORE - 1] == POP_RBP &&
	    (match_change(back(code, 5), ADD_TO_RSP, rest) == 4 || match_change(back(code, 8), ADD_TO_RSP, rest) == 7))
		return FRAME_ABSENT;
	return only_returns(back(code, 0)) ? FRAME_ABSENT : FRAME_WHOLE;
}

static uint8_t dwarf_number(uint8_t operand, bool is_extended)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return is_extended ? (uint8_t)(ARRAY_SIZE(numbers) + (operand & REGISTER_BITS))
	                   : numbers[operand & REGISTER_BITS];
}

/* The sequence is: leave; pop A; mov rsp, B; in some versions a few instructions more; jmp A. */
static bool match_exit(const struct java_code *code, size_t distance, struct java_exit *exit)
{
	struct cursor rest = back(code, distance);

	if (cursor_u8(&rest) != LEAVE)
		return false;

	const bool is_extended = starts_with(rest, "\x41") && cursor_u8(&rest);
	const uint8_t pop = cursor_u8(&rest), prefix = cursor_u8(&rest), move = cursor_u8(&rest);
	const uint8_t source = cursor_u8(&rest);
	if ((pop & ~REGISTER_BITS) != POP || (prefix & ~1) != REX_W || move != MOV ||
	    (source & ~REGISTER_BITS) != RSP_FROM_REGISTER)
		return false;

	const uint8_t jump[] = { REX_B, INDIRECT, (uint8_t)(JUMP_REGISTER | (pop & REGISTER_BITS)) };
	const uint8_t *const pc = code->bytes + JAVA_CODE_BEFORE;
	const uint8_t *const found = memmem(rest.next, MIN(rest.left, (size_t)JAVA_CODE_BEFORE), jump + !is_extended,
	                                    sizeof(jump) - !is_extended);
	*exit = (struct java_exit){ found, distance > 1, dwarf_number(pop, is_extended),
		                    pc < rest.next ? dwarf_number(source, prefix & 1) : JAVA_RSP };
	return found ? pc <= found : pc <= rest.next;
}

bool java_x86_exit(const struct java_code *code, struct java_exit *exit)
{
	for (size_t distance = 1; distance <= JAVA_CODE_BEFORE; distance++)
		if (match_exit(code, distance, exit))
			return true;
	return false;
}

/* A call that is out of reach is: mov r10, imm64; call r10. */
bool java_x86_follows_call(const struct java_code *code, uint64_t pc, uint64_t *target)
{
	struct cursor near = back(code, 5), far = back(code, 11), indirect = back(code, 2);

	*target = 0;
	if (starts_with(back(code, 13), "\x49\xba") && starts_with(back(code, 3), "\x41\xff\xd2")) {
		*target = cursor_u64(&far);
		return true;
	}
	if (cursor_u8(&near) == CALL) {
		*target = pc + (uint64_t)(int64_t)cursor_s32(&near);
		return true;
	}
	return cursor_u8(&indirect) == INDIRECT && (cursor_u8(&indirect) & ~REGISTER_BITS) == CALL_REGISTER;
}

static bool take_pop(struct cursor *code)
{
	cursor_take(code, starts_with(*code, "\x41"));
	return (cursor_u8(code) & ~REGISTER_BITS) == POP;
}

bool java_x86_pops_arguments(const struct java_code *code)
{
	struct cursor rest = back(code, 0);
	const bool has_first = take_pop(&rest);

	return has_first && take_pop(&rest);
}

bool java_x86_is_at_edge(const struct java_code *code)
{
	return code->bytes[JAVA_CODE_BEFORE] == PUSH_RBP || code->bytes[JAVA_CODE_BEFORE] == RET;
}

static const uint8_t *search(struct cursor code, const char *bytes)
{
	return code.left ? memmem(code.next, code.left, bytes, strlen(bytes)) : NULL;
}

/* The sequence is: push rax; push rbp; mov rbp, rsp; push r13. */
size_t java_x86_frame_start(struct cursor entry)
{
	const uint8_t *const found = search(entry, "\x50\x55\x48\x8b\xec\x41\x55");

	return found ? (size_t)(found + 1 - entry.next) : entry.left;
}

/* The sequence is: push rbp; mov rbp, rsp. A byte that only looks like a return errs on the safe side. */
bool java_x86_has_entered(struct cursor code)
{
	const uint8_t *const last_return = code.left ? memrchr(code.next, RET, code.left) : NULL;

	return search(from(code, last_return ? (size_t)(last_return - code.next) : 0), "\x55\x48\x8b\xec");
}

/* The sequence is "pop rax; mov r13, rsp", or "lea r13, [rsp + 8]". */
bool java_x86_has_saved_sp(struct cursor adapter)
{
	return search(adapter, "\x58\x4c\x8b\xec") || search(adapter, "\x4c\x8d\x6c\x24\x08");
}
