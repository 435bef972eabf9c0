/* The decoders of HotSpot's data and code, and whole walks through a made-up JVM. Real ones run in the live tests. */
#include "tests/unit/unit.h"

#include "src/base/text.h"
#include "src/runtimes/java/methods.h"
#include "src/runtimes/java/x86_code.h"
#include "tests/unit/runtimes/made_jvm.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)
#define CODE(before, after) code_of(BYTES(before), BYTES(after))
#define IN_COMPILED(offset) (MADE_COMPILED + MADE_CODE + (offset))
#define INLINED "com.shop.Cart.price:31 com.shop.Cart.total:20 com.shop.Cart.main:11 "

struct fixture {
	struct made_jvm jvm;
	struct remote *remote;
	void *state;
	byte_vector descriptions;
	struct error error;
	enum unwind_end end;
	char frames[256];
};

static void begin_batch(struct fixture *fixture)
{
	unwinder_begin_batch(fixture->remote, 1, 1, &fixture->descriptions);
	if (!fixture->state)
		fixture->state = java_ops.unwinder->create(fixture->remote, &fixture->jvm.instance, &fixture->error);
	if (fixture->state)
		java_ops.unwinder->begin(fixture->state);
}

static struct fixture *fixture_create(uint32_t version, enum java_field left_out)
{
	struct fixture *const fixture = ecalloc(1, sizeof(*fixture));

	made_jvm_init(&fixture->jvm, version, left_out);
	fixture->remote = remote_create(made_read, &fixture->jvm);
	return fixture;
}

static void fixture_destroy(struct fixture *fixture)
{
	if (fixture->state)
		java_ops.unwinder->destroy(fixture->state);
	remote_destroy(fixture->remote);
	vector_deinit(&fixture->descriptions);
	free(fixture);
}

static void append_frame(struct fixture *fixture, struct runtime_frame frame)
{
	struct code_info info = { 0 };

	for (struct cursor rest = cursor_over(fixture->descriptions.items, fixture->descriptions.count); rest.left;) {
		struct code_record record;

		cursor_read(&rest, &record, sizeof(record));

		const struct cursor description = cursor_split(&rest, record.header.size - sizeof(record));
		if (record.id == frame.code && !info.name)
			assert_true(java_ops.decode(description, &info));
	}
	if (info.name)
		assert_string_equal(info.file, "com/shop/Cart.java");
	text_append(fixture->frames, sizeof(fixture->frames), "%s:%d ", info.name ? info.name : "?", frame.position);
	code_info_deinit(&info);
}

/* Runs a batch of one request, and returns its frames as text. */
static const char *run(struct fixture *fixture, struct unwind_request request)
{
	struct cursor frames;

	begin_batch(fixture);
	assert_non_null(fixture->state);
	fixture->end = unwinder_run(fixture->remote, java_ops.unwinder, fixture->state, &request, true, &frames);
	if (fixture->end == UNWIND_LEFT)
		assert_int_equal(request.registers.pc, MADE_NATIVE_CALLER);
	for (*fixture->frames = '\0'; frames.left;) {
		struct runtime_frame frame;

		cursor_read(&frames, &frame, sizeof(frame));
		append_frame(fixture, frame);
	}
	return fixture->frames;
}

static const char *sample(struct fixture *fixture, uint64_t offset, uint64_t word)
{
	return run(fixture, made_request(&fixture->jvm, offset, word, now_ns()));
}

static struct java_code code_of(struct cursor before, struct cursor after)
{
	struct java_code code = { 0 };

	memcpy(code.bytes + JAVA_CODE_BEFORE - before.left, before.next, before.left);
	memcpy(code.bytes + JAVA_CODE_BEFORE, after.next, after.left);
	return code;
}

TEST(numbers_of_both_encodings_come_back)
{
	uint64_t seed = 1;

	for (uint32_t round = 0; round < 2000; round++) {
		const uint32_t excluded = round % 2, low = 192 - excluded;
		const uint32_t number = (uint32_t)random_below(&seed, UINT64_C(2) << random_below(&seed, 32));
		uint8_t bytes[5];
		size_t count = 0;
		uint32_t rest = number;

		for (; rest >= low && count < 4; rest = (rest - low) >> 6)
			bytes[count++] = (uint8_t)(192 + (rest - low) % 64);
		bytes[count++] = (uint8_t)(rest + excluded);

		struct cursor stream = cursor_over(bytes, count);
		assert_int_equal(java_stream_number(&stream, excluded ? 21 : 17), number);
		assert_true(!stream.left && !stream.failed);
	}
}

TEST(a_line_table_may_go_backwards_and_a_cut_one_has_no_lines)
{
	/* Line 40 at bci 0, 42 at 9, and then 39 at 3. */
	const struct cursor table = BYTES("\xff\x00\x50\x4a\xff\x0b\x05\x00");
	java_line_vector lines = { 0 };

	java_lines_decode(table, 17, &lines);
	assert_int_equal(java_lines_find(&lines, 2), 40);
	assert_int_equal(java_lines_find(&lines, 8), 39);
	assert_int_equal(java_lines_find(&lines, 9), 42);
	vector_deinit(&lines);
	java_lines_decode(cursor_over(table.next, table.left - 1), 17, &lines);
	assert_int_equal(java_lines_find(&lines, 9), 0);
}

TEST(a_scope_cannot_be_its_own_caller)
{
	struct java_scope scope;

	assert_true(java_scope_decode(BYTES("\x00\x00\x01\x00"), 1, 17, &scope) && scope.bci == -1);
	assert_false(java_scope_decode(BYTES("\x00\x01\x01\x00"), 1, 17, &scope));
}

TEST(a_hidden_class_loses_its_address)
{
	char hidden[] = "com/shop/Cart$$Lambda+0x00007f12a4000c00", other[] = "a/B+0xygen";

	java_name_class(hidden);
	java_name_class(other);
	assert_string_equal(hidden, "com.shop.Cart$$Lambda");
	assert_string_equal(other, "a.B+0xygen");
}

TEST(a_prologue_that_stores_rbp_last)
{
	const struct cursor code = BYTES("\x48\x81\xec\x18\x00\x00\x00\x48\x89\x6c\x24\x10\x90");

	assert_int_equal(java_x86_prologue(code, 0, 32), FRAME_ABSENT);
	assert_int_equal(java_x86_prologue(code, 7, 32), FRAME_UNSAVED);
	assert_int_equal(java_x86_prologue(code, 12, 32), FRAME_WHOLE);
	assert_int_equal(java_x86_prologue(code, 7, 48), FRAME_UNKNOWN);
}

TEST(a_poll_is_in_the_epilogue_only_before_a_return)
{
	const struct java_code in_loop = CODE("", "\x41\x85\x02\x90"), last = CODE("", "\x41\x85\x02\xc3");
	const struct java_code rethrow = CODE("\x48\x83\xc4\x10\x5d", "\xe9");

	assert_int_equal(java_x86_epilogue(&in_loop, 32), FRAME_WHOLE);
	assert_int_equal(java_x86_epilogue(&last, 32), FRAME_ABSENT);
	assert_int_equal(java_x86_epilogue(&rethrow, 32), FRAME_ABSENT);
}

TEST(the_exit_of_the_interpreter_at_each_instruction)
{
	const struct java_code at_pop = CODE("\xc9", "\x41\x5d\x48\x8b\xe3\x41\xff\xe5");
	const struct java_code at_jump = CODE("\xc9\x41\x5d\x48\x8b\xe3", "\x41\xff\xe5");
	const struct java_code after = CODE("\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5", "\x90");
	struct java_exit exit;

	assert_true(java_x86_exit(&at_pop, &exit) && exit.is_known && !exit.has_popped && exit.sp_register == JAVA_RBX);
	assert_true(java_x86_exit(&at_jump, &exit) && exit.pc_register == JAVA_R13 && exit.sp_register == JAVA_RSP);
	assert_false(java_x86_exit(&after, &exit));
}

TEST(each_version_has_its_caller_at_each_instruction_of_a_compiled_method)
{
	static const uint32_t versions[] = { 8, 11, 17, 20, 21, 22, 23, 24, 25 };
	static const char entering[] = "com.shop.Cart.total:20 com.shop.Cart.main:11 ";
	static const char leaving[] = "com.shop.Cart.total:0 com.shop.Cart.main:11 ";
	static const struct {
		uint64_t offset, word;
		const char *frames;
	} cases[] = { { 0, WORD_RETURN, entering },
		      { AT_PUSH, WORD_RETURN, entering },
		      { AT_SUBTRACT, WORD_SAVED_FP, entering },
		      { AT_BODY, 0, INLINED },
		      { AT_POINT, 0, leaving },
		      { AT_POP, WORD_SAVED_FP, leaving },
		      { AT_POLL, WORD_RETURN, leaving },
		      { AT_RETURN, WORD_RETURN, leaving },
		      { AT_DEOPT_HANDLER, 0, INLINED } };

	for (size_t version = 0; version < ARRAY_SIZE(versions); version++) {
		struct fixture *const fixture = fixture_create(versions[version], JAVA_FIELD_COUNT);

		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			assert_string_equal(sample(fixture, IN_COMPILED(cases[i].offset), cases[i].word),
			                    cases[i].frames);
			assert_int_equal(fixture->end, UNWIND_LEFT);
		}
		fixture_destroy(fixture);
	}
}

TEST(a_stack_ends_where_it_is_cut_or_has_no_return_address)
{
	struct fixture *const fixture = fixture_create(21, JAVA_FIELD_COUNT);
	struct unwind_request request = made_request(&fixture->jvm, IN_COMPILED(AT_BODY), 0, now_ns());

	request.copy.size = 0;
	assert_string_equal(run(fixture, request), "com.shop.Cart.price:31 com.shop.Cart.total:20 ");
	assert_int_equal(fixture->end, UNWIND_NOT_COPIED);
	made_word(&fixture->jvm, made_stack_word(WORD_RETURN), MADE_BASE + MADE_STUBS + MADE_CODE + 64);
	assert_string_equal(sample(fixture, IN_COMPILED(AT_BODY), 0), "com.shop.Cart.price:31 com.shop.Cart.total:20 ");
	assert_int_equal(fixture->end, UNWIND_STUCK);
	assert_string_equal(sample(fixture, MADE_HEAP_END, 0), "");
	assert_int_equal(fixture->end, UNWIND_FOREIGN);
	fixture_destroy(fixture);
}

TEST(code_and_methods_at_addresses_that_are_used_again)
{
	struct fixture *const fixture = fixture_create(17, JAVA_FIELD_COUNT);
	struct made_jvm *const jvm = &fixture->jvm;

	assert_string_equal(sample(fixture, IN_COMPILED(AT_BODY), 0), INLINED);

	/* A sample from between two batches may be of either. */
	made_put(jvm, jvm->class_name + made_offset(SYMBOL_BODY), "com/shop/Till", 13);
	made_set(jvm, made_blob_at(MADE_COMPILED), NMETHOD_COMPILE_ID, 8);
	assert_string_equal(run(fixture, made_request(jvm, IN_COMPILED(AT_BODY), 0, 1)), "");
	assert_string_equal(run(fixture, made_request(jvm, IN_COMPILED(AT_BODY), 0, now_ns() + SECOND / 100)),
	                    "com.shop.Till.price:31 com.shop.Till.total:20 com.shop.Till.main:11 ");
	fixture_destroy(fixture);
}

TEST(what_is_cached_serves_after_the_process_has_ended)
{
	struct fixture *const fixture = fixture_create(25, JAVA_FIELD_COUNT);

	assert_string_equal(sample(fixture, IN_COMPILED(AT_BODY), 0), INLINED);
	fixture->jvm.has_gone = true;
	assert_string_equal(sample(fixture, IN_COMPILED(AT_BODY), 0), INLINED);
	assert_int_equal(fixture->end, UNWIND_LEFT);
	fixture_destroy(fixture);
}

static void assert_refused(struct fixture *fixture, const char *message)
{
	begin_batch(fixture);
	assert_null(fixture->state);
	assert_string_equal(fixture->error.message, message);
	fixture_destroy(fixture);
}

TEST(an_unknown_jvm_is_refused_and_one_that_is_starting_is_tried_again)
{
	struct fixture *const newer = fixture_create(25, JAVA_FIELD_COUNT), *const starting = fixture_create(
										    25, JAVA_FIELD_COUNT);

	made_set(&newer->jvm, 0, VM_MAJOR_VERSION, 26);
	assert_refused(newer, "is Java 26, and ptop reads 8, 11, 17 and 20 to 25");
	assert_refused(fixture_create(21, NMETHOD_ORIGINAL_PC),
	               "is a build of Java 21 that does not describe its nmethod::_orig_pc_offset");
	made_set(&starting->jvm, 0, CODE_HEAPS, 0);
	assert_refused(starting, "");
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(numbers_of_both_encodings_come_back),
	          cmocka_unit_test(a_line_table_may_go_backwards_and_a_cut_one_has_no_lines),
	          cmocka_unit_test(a_scope_cannot_be_its_own_caller),
	          cmocka_unit_test(a_hidden_class_loses_its_address), cmocka_unit_test(a_prologue_that_stores_rbp_last),
	          cmocka_unit_test(a_poll_is_in_the_epilogue_only_before_a_return),
	          cmocka_unit_test(the_exit_of_the_interpreter_at_each_instruction),
	          cmocka_unit_test(each_version_has_its_caller_at_each_instruction_of_a_compiled_method),
	          cmocka_unit_test(a_stack_ends_where_it_is_cut_or_has_no_return_address),
	          cmocka_unit_test(code_and_methods_at_addresses_that_are_used_again),
	          cmocka_unit_test(what_is_cached_serves_after_the_process_has_ended),
	          cmocka_unit_test(an_unknown_jvm_is_refused_and_one_that_is_starting_is_tried_again));
}
