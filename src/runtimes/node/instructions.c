#include "src/runtimes/node/instructions.h"

enum return_place instructions_in_prologue(struct cursor code, size_t offset)
{
	static const uint8_t enter[] = { 0x55, 0x48, 0x89, 0xe5 }; /* push %rbp; mov %rsp,%rbp */
	const uint8_t *const found = code.left ? memmem(code.next, code.left, enter, sizeof(enter)) : NULL;

	/* Code for on-stack replacement has none, as it takes over a frame. */
	if (!found || offset >= (size_t)(found - code.next) + sizeof(enter))
		return RETURN_IN_FRAME;
	return offset <= (size_t)(found - code.next) ? RETURN_AT_SP : RETURN_ABOVE_SP;
}

enum effect {
	KEEPS,
	BRANCHES,
	RETURNS,
	POPS_TO_R9,
	POPS_TO_R10,
	PUSHES_ADDRESS
};

/* What follows the end of a frame. It drops the arguments, of which there may be more than the function declares. */
static const struct {
	uint8_t prefix[3], prefix_size, size;
	enum effect effect;
} epilogue[] = {
	{ { 0x48, 0x83 }, 2, 4, KEEPS },       /* cmp $count,%rcx */
	{ { 0x49, 0x83 }, 2, 4, KEEPS },       /* cmp $count,%r8 */
	{ { 0x48, 0x8d, 0x64 }, 3, 5, KEEPS }, /* lea size(%rsp,%rcx,8),%rsp */
	{ { 0x4a, 0x8d, 0x64 }, 3, 5, KEEPS },
	{ { 0x48, 0x8d, 0x24 }, 3, 4, KEEPS }, /* lea (%rsp,%rcx,8),%rsp */
	{ { 0x4a, 0x8d, 0x24 }, 3, 4, KEEPS },
	{ { 0x7f }, 1, 2, BRANCHES }, /* jg */
	{ { 0x7d }, 1, 2, BRANCHES }, /* jge */
	{ { 0x0f, 0x8f }, 2, 6, BRANCHES },
	{ { 0xc2 }, 1, 3, RETURNS },
	{ { 0xc3 }, 1, 1, RETURNS },
	{ { 0x41, 0x59 }, 2, 2, POPS_TO_R9 }, /* in Maglev's code */
	{ { 0x41, 0x51 }, 2, 2, PUSHES_ADDRESS },
	{ { 0x41, 0x5a }, 2, 2, POPS_TO_R10 }, /* in TurboFan's */
	{ { 0x41, 0x52 }, 2, 2, PUSHES_ADDRESS },
};

/* Follows an epilogue from after the end of its frame to the end of `code`. */
static enum return_place follow_epilogue(struct cursor code)
{
	enum return_place place = RETURN_AT_SP;
	bool has_branch = false;

	while (code.left) {
		size_t i = 0;

		while (i < ARRAY_SIZE(epilogue) &&
		       (code.left < epilogue[i].size ||
		        memcmp(code.next, epilogue[i].prefix, epilogue[i].prefix_size) != 0))
			i++;
		if (i == ARRAY_SIZE(epilogue) || (epilogue[i].effect == RETURNS && !has_branch))
			return RETURN_IN_FRAME;
		cursor_take(&code, epilogue[i].size);
		has_branch = epilogue[i].effect == BRANCHES;
		if (epilogue[i].effect == POPS_TO_R9 || epilogue[i].effect == POPS_TO_R10)
			place = epilogue[i].effect == POPS_TO_R9 ? RETURN_IN_R9 : RETURN_IN_R10;
		else if (epilogue[i].effect == PUSHES_ADDRESS)
			place = RETURN_AT_SP;
	}
	return place;
}

enum return_place instructions_in_epilogue(struct cursor code)
{
	static const uint8_t leave[] = { 0x48, 0x8b, 0xe5, 0x5d }; /* mov %rbp,%rsp; pop %rbp */

	for (size_t end = code.left; end >= sizeof(leave); end--)
		if (memcmp(code.next + end - sizeof(leave), leave, sizeof(leave)) == 0)
			return follow_epilogue(cursor_over(code.next + end, code.left - end));
	return RETURN_IN_FRAME;
}

bool instructions_end_in_call(const uint8_t code[CALL_BYTES])
{
	enum {
		DIRECT = 0xe8,
		INDIRECT = 0xff,
		OPERATION_MASK = 0x38,
		CALL = 0x10
	};
	const uint8_t *const end = code + CALL_BYTES;

	for (const uint8_t *at = end - 2; at > code; at--)
		if (*at == INDIRECT && (at[1] & OPERATION_MASK) == CALL)
			return true;
	return end[-5] == DIRECT;
}

bool instructions_are_exit(const uint8_t code[CALL_BYTES])
{
	return code[0] == 0x41 && code[1] == 0xff && (code[2] == 0x55 || code[2] == 0x95); /* call *offset(%r13) */
}
