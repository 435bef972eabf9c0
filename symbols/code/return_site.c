#include "symbols/code/return_site.h"

#include <string.h>

#include "src/base/cursor.h"

/* Returns the length of a call through a register or memory, whose ModR/M byte is at `operand`. */
static uint32_t indirect_call_length(const uint8_t *operand)
{
	const uint32_t mode = *operand >> 6, base = *operand & 7;
	const bool has_index = mode != 3 && base == 4;
	const bool is_absolute = !mode && (has_index ? operand[1] & 7U : base) == 5;

	return 2U + has_index + (mode == 1 ? 1U : mode == 2 || is_absolute ? 4U : 0U);
}

/* Prefixes make no difference to where a call ends. */
static bool ends_in_x86_call(const uint8_t *end)
{
	for (uint32_t length = 2; length <= 7; length++) {
		const uint8_t *const call = end - length;

		if (*call == 0xff && (call[1] >> 3 & 7) == 2 && indirect_call_length(call + 1) == length)
			return true;
	}
	return end[-5] == 0xe8;
}

/* Matches BL, or BLR with or without pointer authentication. */
static bool ends_in_arm64_call(const uint8_t *end)
{
	const uint32_t word = end[-4] | (uint32_t)end[-3] << 8 | (uint32_t)end[-2] << 16 | (uint32_t)end[-1] << 24;

	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

/* Matches rt_sigreturn, as C libraries and runtimes call it on x86-64. */
static bool starts_sigreturn(const uint8_t *code)
{
	static const uint8_t wide[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 },
			     narrow[] = { 0xb8, 15, 0, 0, 0, 0x0f, 0x05 };

	return memcmp(code, wide, sizeof(wide)) == 0 || memcmp(code, narrow, sizeof(narrow)) == 0;
}

enum return_site return_site_examine(struct code_reader *reader, uint64_t offset)
{
	uint8_t bytes[2 * CODE_WINDOW];
	uint8_t *const site = bytes + CODE_WINDOW;

	if (offset < CODE_WINDOW || !code_read(reader, offset - CODE_WINDOW, bytes) || !code_read(reader, offset, site))
		return reader->is_pending ? SITE_UNEXAMINED : SITE_UNREADABLE;
	if (reader->machine == MACHINE_X86_64 && starts_sigreturn(site))
		return SITE_SIGRETURN;
	return (reader->machine == MACHINE_ARM64 ? ends_in_arm64_call(site) : ends_in_x86_call(site)) ? SITE_AFTER_CALL
	                                                                                              : SITE_NO_CALL;
}

bool return_site_callee(struct code_reader *reader, uint64_t offset, uint64_t *target)
{
	const bool is_arm64 = reader->machine == MACHINE_ARM64;
	const uint64_t length = is_arm64 ? 4 : 5;
	uint8_t bytes[CODE_WINDOW];

	if (offset < length || !code_read(reader, offset - length, bytes))
		return false;

	struct cursor call = cursor_over(bytes + !is_arm64, sizeof(uint32_t));
	const uint32_t word = cursor_u32(&call);

	/* BL has a distance of 26 bits, in instructions from its own start. */
	*target = is_arm64 ? offset - length + (uint64_t)(int64_t)((int32_t)(word << 6) / 16)
	                   : offset + (uint64_t)(int64_t)(int32_t)word;
	return is_arm64 ? (word & 0xfc000000) == 0x94000000 : bytes[0] == 0xe8;
}
