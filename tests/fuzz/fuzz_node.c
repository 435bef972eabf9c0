/*
 * Fuzzes the unwinder of V8's frames and its decoders. The input picks a version and the registers, and then has
 * changes to a made-up process. The stack is unwound before, between and after them, so the caches meet the changes
 * too.
 */
#include "tests/fuzz/fuzz.h"

#include "src/runtimes/node/instructions.h"
#include "src/runtimes/node/positions.h"
#include "tests/unit/runtimes/made_up_v8.h"

enum change {
	CHANGE_WORD,
	CHANGE_TO_POINTER,
	CHANGE_TO_SMI,
	CHANGE_AND_UNWIND,
	CHANGE_COUNT
};

enum {
	MAX_CHANGES = 64
};

static void check_positions(position_vector *positions)
{
	for (size_t i = 1; i < positions->count; i++)
		REQUIRE(positions->items[i - 1].start <= positions->items[i].start);
	vector_deinit(positions);
}

static void decode(struct cursor input)
{
	const struct bytecode_sizes sizes = { 6, { 1, 1, 1, 1, 2, 0, 1, 1, 1, 1, 3, 0, 1, 1, 1, 1, 5, 0 } };
	position_vector positions = { 0 };

	instructions_in_prologue(input, input.left / 2);
	instructions_in_epilogue(input);
	positions_decode(input, input.left % 2, &positions);
	check_positions(&positions);

	const struct cursor table = cursor_split(&input, input.left / 2);
	positions_decode_baseline(table, input, &sizes, &positions);
	check_positions(&positions);
}

static void unwind(struct made_unwinder *unwinder, struct unwind_request request, bool is_whole)
{
	const uint8_t sp = machine_info(MACHINE_X86_64).sp;
	const uint64_t before = request.registers.values[sp];
	struct cursor frames;

	if (made_unwind(unwinder, &request, is_whole, &frames) == UNWIND_LEFT)
		REQUIRE(request.registers.values[sp] > before);
	REQUIRE(frames.left <= MAX_RUNTIME_FRAMES * sizeof(struct runtime_frame));
}

void fuzz_one(UNUSED const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	AUTO_FREE struct made_v8 *v8 = emalloc(sizeof(*v8));
	struct made_unwinder unwinder;

	decode(input);
	made_v8_init(v8, cursor_u8(&input) % 3U);
	made_unwinder_init(&unwinder, v8);

	const uint8_t offset = cursor_u8(&input), slot = cursor_u8(&input), flags = cursor_u8(&input);
	const uint64_t places[] = { v8->optimised, v8->baseline, MADE_BUILTINS, MADE_BASE };
	struct unwind_request request = made_request(v8, places[flags / 8 % 4] + offset, slot % 8U, 4 + slot / 8U);
	request.is_interrupted = flags & 1;
	unwind(&unwinder, request, flags & 2);
	for (size_t i = 0; i < MAX_CHANGES && input.left; i++) {
		const size_t index = cursor_u16(&input) % (v8->used + MADE_STACK_WORDS);
		const enum change change = cursor_u8(&input) % CHANGE_COUNT;
		const uint64_t value = cursor_u64(&input);

		*(index < v8->used ? &v8->words[index] : &v8->stack[index - v8->used]) =
			change == CHANGE_TO_POINTER ? MADE_BASE + value % v8->used * V8_WORD + 1
			: change == CHANGE_TO_SMI   ? value << 32
						    : value;
		if (change == CHANGE_AND_UNWIND)
			unwind(&unwinder, request, flags & 2);
	}
	v8->has_gone = flags & 4;
	unwind(&unwinder, request, flags & 2);
	made_unwinder_deinit(&unwinder);
}
