/* The decoders of V8's objects and frames, on made-up memory. Real builds of Node are in the live tests. */
#include "tests/unit/unit.h"

#include "src/base/text.h"
#include "src/runtimes/node/instructions.h"
#include "src/runtimes/node/positions.h"
#include "src/runtimes/node/v8_string.h"
#include "tests/unit/runtimes/made_up_v8.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)
#define CALLERS "serve:3 native (anonymous) cart.mjs:1:1 "

enum {
	VERSIONS = 3
};

static void append_name(const struct made_unwinder *unwinder, const struct runtime_frame *frame, char *text,
                        size_t size)
{
	for (struct cursor rest = cursor_over(unwinder->descriptions.items, unwinder->descriptions.count); rest.left;) {
		struct code_record record;
		struct code_info code = { 0 };

		cursor_read(&rest, &record, sizeof(record));

		const struct cursor description = cursor_split(&rest, record.header.size - sizeof(record));
		if (record.id != frame->code)
			continue;
		assert_true(unwinder_decode(description, &code));
		assert_string_equal(code.file, *code.file ? "/my shop/cart.mjs" : "");
		text_append(text, size, "%s:%d ", code.name, frame->position);
		code_info_deinit(&code);
		return;
	}
	text_append(text, size, "? ");
}

static void assert_stack(struct made_unwinder *unwinder, struct unwind_request request, enum unwind_end end,
                         const char *expected)
{
	struct cursor frames;
	char text[256] = "";

	assert_int_equal(made_unwind(unwinder, &request, true, &frames), end);
	while (frames.left) {
		struct runtime_frame frame;

		cursor_read(&frames, &frame, sizeof(frame));
		if (frame.is_boundary)
			text_append(text, sizeof(text), "native ");
		else
			append_name(unwinder, &frame, text, sizeof(text));
	}
	assert_string_equal(text, expected);
	if (end == UNWIND_LEFT)
		assert_int_equal(request.registers.pc, MADE_TEXT + 0x40);
}

static struct made_v8 *start(struct made_unwinder *unwinder, size_t version)
{
	struct made_v8 *const v8 = emalloc(sizeof(*v8));

	made_v8_init(v8, version);
	made_unwinder_init(unwinder, v8);
	return v8;
}

TEST(each_kind_of_frame_has_its_function_and_line)
{
	for (size_t version = 0; version < VERSIONS; version++) {
		struct made_unwinder unwinder;
		AUTO_FREE struct made_v8 *v8 = start(&unwinder, version);

		assert_stack(&unwinder, made_request(v8, v8->optimised + MADE_INLINED, 0, 4), UNWIND_LEFT,
		             "price:7 total:5 " CALLERS);
		assert_stack(&unwinder, made_request(v8, v8->optimised + MADE_INLINED - 1, 0, 4), UNWIND_LEFT,
		             "total:5 " CALLERS);
		made_unwinder_deinit(&unwinder);
	}
}

TEST(code_that_has_no_frame_keeps_its_caller)
{
	struct made_unwinder unwinder;
	AUTO_FREE struct made_v8 *v8 = start(&unwinder, 1);

	assert_stack(&unwinder, made_request(v8, v8->optimised + 1, 5, 12), UNWIND_LEFT, "total:4 " CALLERS);
	assert_stack(&unwinder, made_request(v8, v8->optimised + 2, 4, 12), UNWIND_LEFT, "total:4 " CALLERS);
	v8->stack[0] = v8->optimised + MADE_RETURN;
	assert_stack(&unwinder, made_request(v8, MADE_BUILTINS, 0, 4), UNWIND_LEFT, "total:5 " CALLERS);

	/* A return address that an earlier call has left is not that of this frame. */
	v8->stack[0] = v8->baseline + MADE_RETURN;
	assert_stack(&unwinder, made_request(v8, MADE_BUILTINS, 0, 4), UNWIND_LEFT, "total:0 " CALLERS);
	made_unwinder_deinit(&unwinder);
}

TEST(an_address_that_is_used_again_never_gives_the_old_or_the_new_name_wrongly)
{
	struct made_unwinder unwinder;
	AUTO_FREE struct made_v8 *v8 = start(&unwinder, 2);
	const struct unwind_request request = made_request(v8, v8->optimised + 8, 0, 4);
	uint64_t bytecode;

	assert_stack(&unwinder, request, UNWIND_LEFT, "total:5 " CALLERS);

	const uint64_t other = made_function(v8, "other", "function total", "price();", &bytecode);
	const uint64_t data[] = { 0, other, made_bytes(v8, "", 0) };
	made_set(v8, v8->optimised_code, v8->layout.at.code_data, made_array(v8, data, ARRAY_SIZE(data)));
	assert_stack(&unwinder, request, UNWIND_LEFT, "? " CALLERS);
	v8->stack[2] = made_closure(v8, other);
	assert_stack(&unwinder, request, UNWIND_LEFT, "other:5 " CALLERS);
	made_unwinder_deinit(&unwinder);
}

TEST(a_script_is_read_while_the_collector_moves_its_source)
{
	struct made_unwinder unwinder;
	AUTO_FREE struct made_v8 *v8 = start(&unwinder, 1);
	const uint64_t old = made_string(v8, MADE_SOURCE);

	made_set(v8, v8->script, V8_SCRIPT_SOURCE, old);
	made_set(v8, old, 0, made_string(v8, MADE_SOURCE) - 1);
	assert_stack(&unwinder, made_request(v8, v8->optimised + 8, 0, 4), UNWIND_LEFT, "total:5 " CALLERS);
	made_unwinder_deinit(&unwinder);
}

TEST(a_process_that_has_ended_is_named_from_the_cache)
{
	struct made_unwinder unwinder;
	AUTO_FREE struct made_v8 *v8 = start(&unwinder, 0);
	const struct unwind_request request = made_request(v8, v8->optimised + MADE_INLINED, 0, 4);

	assert_stack(&unwinder, request, UNWIND_LEFT, "price:7 total:5 " CALLERS);
	v8->has_gone = true;
	assert_stack(&unwinder, request, UNWIND_LEFT, "price:7 total:5 " CALLERS);
	made_unwinder_deinit(&unwinder);
}

TEST(a_broken_chain_of_frames_ends_the_stack)
{
	struct made_unwinder unwinder;
	AUTO_FREE struct made_v8 *v8 = start(&unwinder, 1);
	struct unwind_request request = made_request(v8, v8->optimised + 8, 0, 4);

	request.copy.size = 13 * (uint64_t)V8_WORD;
	assert_stack(&unwinder, request, UNWIND_NOT_COPIED, "total:5 serve:3 ");
	v8->stack[12] = made_slot(4);
	assert_stack(&unwinder, made_request(v8, v8->optimised + 8, 0, 4), UNWIND_STUCK, "total:5 serve:3 ");
	made_unwinder_deinit(&unwinder);
}

TEST(strings_are_read_in_each_representation)
{
	struct made_unwinder unwinder;
	AUTO_FREE struct made_v8 *v8 = start(&unwinder, 1);
	AUTO_FREE struct v8_heap *heap = ecalloc(1, sizeof(*heap));
	const uint16_t wide[] = { 0x20ac, 0xd83d, 0xde00, 0xd800 };
	const uint64_t halves[] = { made_string(v8, "gr\xf6\xdf"),
		                    made_string_of(v8, TYPE_TWO_BYTE, 4, wide, sizeof(wide)) };
	const uint64_t cons = made_string_of(v8, TYPE_CONS, 8, halves, sizeof(halves)),
		       parent[] = { cons, made_smi(3) };
	const uint64_t sliced = made_string_of(v8, TYPE_SLICED, 2, parent, sizeof(parent)),
		       too_long = made_string_of(v8, TYPE_SLICED, 6, parent, sizeof(parent)),
		       circle = made_string_of(v8, TYPE_CONS, 8, halves, sizeof(halves));

	made_set(v8, circle, V8_ARRAY_DATA, circle);
	heap->layout = v8->layout;
	heap->remote = unwinder.remote;
	heap_begin_batch(heap);
	unwinder_begin_batch(unwinder.remote, 1, 1, &unwinder.descriptions);
	assert_new_string_equal(string_text(heap, cons), "größ€😀\uFFFD");
	assert_new_string_equal(string_text(heap, sliced), "ß€");
	assert_null(string_text(heap, too_long));
	assert_null(string_text(heap, circle));
	assert_null(string_text(heap, v8->script));
	made_unwinder_deinit(&unwinder);
}

TEST(a_table_that_does_not_fit_gives_no_positions)
{
	const struct bytecode_sizes sizes = { 5, { 1, 1, 1, 1, 2, 1, 1, 1, 1, 3, 1, 1, 1, 1, 5 } };
	position_vector positions = { 0 };

	positions_decode(BYTES("\x02\x04\x02\x84"), false, &positions);
	assert_int_equal(positions.count, 0);

	/* A narrow, a wide and an extra wide bytecode, and a last one. */
	positions_decode_baseline(BYTES("\x08\x04\x04\x04\x04"), BYTES("\4a\0\4aa\1\4aaaa\4a"), &sizes, &positions);
	assert_null(positions_find(&positions, 7));
	assert_int_equal(positions_find(&positions, 15)->position.offset, 2);
	assert_int_equal(positions_find(&positions, 20)->position.offset, 12);
	positions.count = 0;
	positions_decode_baseline(BYTES("\x08\x04"), BYTES("\4a\4a"), &sizes, &positions);
	assert_int_equal(positions_find(&positions, 8)->position.offset, NO_POSITION);
	vector_deinit(&positions);
}

TEST(an_epilogue_tells_where_the_return_address_is)
{
	/* The frame's end, cmp, jg, ret $16; pop %r10, lea, push %r10, ret; and other code. */
	static const char code[] =
		"\x48\x8b\xe5\x5d\x48\x83\xf9\x02\x7f\x03\xc2\x10\x00\x41\x5a\x48\x8d\x24\xcc\x41\x52\xc3\x90";
	static const struct {
		size_t offset;
		enum return_place place;
	} expected[] = { { 3, RETURN_IN_FRAME }, { 4, RETURN_AT_SP },   { 10, RETURN_AT_SP }, { 13, RETURN_AT_SP },
		         { 15, RETURN_IN_R10 },  { 19, RETURN_IN_R10 }, { 21, RETURN_AT_SP }, { 22, RETURN_IN_FRAME } };

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_int_equal(instructions_in_epilogue(cursor_over(code, expected[i].offset)), expected[i].place);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(each_kind_of_frame_has_its_function_and_line),
	          cmocka_unit_test(code_that_has_no_frame_keeps_its_caller),
	          cmocka_unit_test(an_address_that_is_used_again_never_gives_the_old_or_the_new_name_wrongly),
	          cmocka_unit_test(a_script_is_read_while_the_collector_moves_its_source),
	          cmocka_unit_test(a_process_that_has_ended_is_named_from_the_cache),
	          cmocka_unit_test(a_broken_chain_of_frames_ends_the_stack),
	          cmocka_unit_test(strings_are_read_in_each_representation),
	          cmocka_unit_test(a_table_that_does_not_fit_gives_no_positions),
	          cmocka_unit_test(an_epilogue_tells_where_the_return_address_is));
}
