/* The walk of CPython's frames, its line tables, and the names that come from the source. */
#include "tests/unit/unit.h"

#include "src/runtimes/python/code.h"
#include "src/runtimes/python/scopes.h"
#include "tests/unit/runtimes/python_memory.h"

#define FOR_EACH_VERSION(minor) for (uint32_t minor = FIRST_MINOR; (minor) <= LAST_MINOR; (minor)++)

struct process {
	struct python_memory *memory;
	struct remote *remote;
	byte_vector descriptions; /* of all walks so far */
	struct frames_record record;
	uint32_t frames;
};

static struct process start(uint32_t minor)
{
	struct python_memory *const memory = new_python(minor);

	return (struct process){ .memory = memory, .remote = remote_create(read_python, memory) };
}

static void stop(struct process *process)
{
	remote_destroy(process->remote);
	vector_deinit(&process->descriptions);
	free(process->memory);
}

static uint32_t line_at(const struct code_info *code, uint32_t position)
{
	for (size_t i = 0; i < code->lines.count; i++)
		if (position < code->lines.items[i].end)
			return code->lines.items[i].line;
	return 0;
}

static void print_frame(const struct process *process, const struct runtime_frame *frame, FILE *out)
{
	for (struct cursor all = cursor_over(process->descriptions.items, process->descriptions.count); all.left;) {
		uint64_t id;
		const struct cursor description = next_description(&all, &id);
		struct code_info code = { 0 };

		if (id != frame->code)
			continue;
		assert_true(python_decode(description, &code));
		fprintf(out, "%s %s:%u;", code.name, code.file, line_at(&code, (uint32_t)frame->position));
		code_info_deinit(&code);
		return;
	}
	assert_int_equal(frame->code, 0);
	fputs("?;", out);
}

/* Returns the functions of the stack as text, innermost first. */
static char *walk(struct process *process, bool is_whole)
{
	struct cursor frames = walk_python(process->remote, process->memory, is_whole, &process->descriptions);
	char *text;
	size_t size;
	FILE *const out = open_memstream(&text, &size);

	cursor_read(&frames, &process->record, sizeof(process->record));
	for (process->frames = 0; frames.left;) {
		struct runtime_frame frame;

		cursor_read(&frames, &frame, sizeof(frame));
		process->frames += !frame.is_boundary;
		if (!frame.is_boundary)
			print_frame(process, &frame, out);
	}
	fclose(out);
	return text;
}

TEST(the_sampled_thread_is_found_among_others_and_its_frames_have_their_lines)
{
	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;
		const uint64_t outer = new_frame(memory, 0, new_code(memory, "serve", "app.py", 10), 6);
		const uint64_t other = new_frame(memory, 0, new_code(memory, "other", "app.py", 50), 0);

		new_thread(memory, PYTHON_PID, other);
		new_thread(memory, PYTHON_TID, new_frame(memory, outer, new_code(memory, "add", "cart.py", 3), 2));
		new_thread(memory, PYTHON_TID + 1, other);
		assert_new_string_equal(walk(&process, true), "add cart.py:3;serve app.py:12;");
		assert_int_equal(process.record.end, FRAMES_COMPLETE);
		assert_new_string_equal(walk(&process, false), "add cart.py:3;");
		stop(&process);
	}
}

TEST(a_thread_outside_the_interpreter_has_no_frames)
{
	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;

		new_thread(memory, PYTHON_PID, new_frame(memory, 0, new_code(memory, "other", "app.py", 1), 0));
		assert_new_string_equal(walk(&process, true), "");
		assert_int_equal(process.record.end, FRAMES_COMPLETE);
		stop(&process);
	}
}

/* The thread's state is remembered, and another thread may get its memory. */
TEST(a_thread_state_that_has_changed_hands_is_not_taken)
{
	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;
		const uint64_t frame = new_frame(memory, 0, new_code(memory, "first", "a.py", 1), 0);
		const uint32_t used = memory->used;

		new_thread(memory, PYTHON_TID, frame);
		assert_new_string_equal(walk(&process, true), "first a.py:1;");
		memory->used = used;
		put(memory, memory->interpreter + memory->layout.at.interpreter_threads, 0, 8);
		new_thread(memory, PYTHON_TID + 1, frame);
		new_thread(memory, PYTHON_TID, new_frame(memory, 0, new_code(memory, "second", "a.py", 5), 0));
		assert_new_string_equal(walk(&process, true), "second a.py:5;");
		stop(&process);
	}
}

TEST(new_code_at_the_addresses_of_freed_code_has_its_own_name)
{
	static const char *const names[] = { "a", "b", "a_name_that_is_longer_than_all_that_is_hashed_1",
		                             "a_name_that_is_longer_than_all_that_is_hashed_2" };

	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;
		const uint64_t code = MEMORY_START + MEMORY_BYTES / 2;

		new_thread(memory, PYTHON_TID, new_frame(memory, 0, code, 0));
		for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
			const char *const name = names[i / 2], *const file = i % 2 ? "y.py" : "x.py";
			AUTO_FREE char *expected = easprintf("%s %s:1;", name, file);

			memory->used = MEMORY_BYTES / 2;
			assert_int_equal(new_code(memory, name, file, 1), code);
			assert_new_string_equal(walk(&process, true), expected);
		}
		stop(&process);
	}
}

TEST(code_is_not_described_with_every_sample)
{
	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;

		new_thread(memory, PYTHON_TID, new_frame(memory, 0, new_code(memory, "loop", "a.py", 1), 0));
		free(walk(&process, true));

		const size_t once = process.descriptions.count;
		for (uint32_t i = 0; i < 100; i++)
			free(walk(&process, true));
		assert_in_range(process.descriptions.count, once, 10 * once);
		stop(&process);
	}
}

TEST(circles_end_at_the_limits)
{
	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;
		const uint64_t frame = new_frame(memory, 0, new_code(memory, "loop", "a.py", 1), 0);
		const uint64_t stranger = new_thread(memory, PYTHON_TID + 1, frame);

		put(memory, stranger + memory->layout.at.thread_next, stranger, 8);
		assert_new_string_equal(walk(&process, true), "");
		assert_int_equal(process.record.end, FRAMES_BROKEN);

		put(memory, frame + memory->layout.at.frame_previous, frame, 8);
		new_thread(memory, PYTHON_TID, frame);
		free(walk(&process, true));
		assert_int_equal(process.record.end, FRAMES_CUT);
		assert_int_equal(process.frames, 512);
		stop(&process);
	}
}

TEST(what_is_no_code_has_no_name_and_an_unreadable_frame_breaks_the_stack)
{
	FOR_EACH_VERSION(minor) {
		struct process process = start(minor);
		struct python_memory *const memory = process.memory;
		const uint64_t outer = new_frame(memory, 0x1000, new_code(memory, "outer", "a.py", 1), 0);
		const uint64_t other = new_code(memory, "no_code", "a.py", 1);

		put(memory, other + PYTHON_OBJECT_TYPE, allocate(memory, 32), 8);
		new_thread(memory, PYTHON_TID, new_frame(memory, new_frame(memory, outer, 0x2000, 0), other, 0));
		assert_new_string_equal(walk(&process, true), "?;?;outer a.py:1;");
		assert_int_equal(process.record.end, FRAMES_BROKEN);
		stop(&process);
	}
}

static struct code_info decode(struct python_code header, const void *name, const void *table)
{
	byte_vector bytes = { 0 };
	struct code_info code = { 0 };

	header.file_width = header.file_bytes = 1;
	vector_append(&bytes, (const uint8_t *)&header, sizeof(header));
	vector_append(&bytes, (const uint8_t *)name, header.name_bytes);
	vector_push(&bytes, 'f');
	vector_append(&bytes, (const uint8_t *)table, header.lines_bytes);
	assert_true(python_decode(cursor_over(bytes.items, bytes.count), &code));
	vector_deinit(&bytes);
	return code;
}

static void assert_lines(enum python_lines format, const char *table, size_t size, const char *expected)
{
	const struct python_code header = { .first_line = 1,
		                            .name_bytes = 1,
		                            .name_width = 1,
		                            .lines_bytes = (uint16_t)size,
		                            .lines = (uint8_t)format,
		                            .has_all_lines = true };
	struct code_info code = decode(header, "f", table);
	char text[256] = "";

	for (size_t i = 0; i < code.lines.count; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%u@%u ",
		         i ? code.lines.items[i - 1].end : 0, code.lines.items[i].line);
	assert_string_equal(text, expected);
	code_info_deinit(&code);
}

#define ASSERT_LINES(format, table, expected) assert_lines(format, table, sizeof(table) - 1, expected)

/*
 * The tables are those that CPython makes for this function, and the lines are those of dis.findlinestarts.
 *
 *     def f(n):
 *         while n:
 *             n -= 1
 *         (300 empty lines)
 *         return n
 */
TEST(line_tables_decode_as_cpython_decodes_them)
{
	ASSERT_LINES(PYTHON_LNOTAB, "\x00\x01\x04\x01\x0a\x7f\x00\x7f\x00\x2f", "0@2 4@3 14@304 "); /* 3.9 */
	ASSERT_LINES(PYTHON_LINETABLE, "\x04\x01\x08\x01\x04\xff\x00\x7f\x00\x7f\x04\x30",
	             "0@2 4@3 12@2 16@304 "); /* 3.10 */
	ASSERT_LINES(PYTHON_LOCATIONS,
	             "\x80\x00\xd8\x0a\x0b\xf0\x00\x01\x05\x0f\xd8\x08\x09\x88\x51\x89\x06\x88\x01\xf0\x03\x00\x0b\x0c"
	             "\xf0\x00\x01\x05\x0f\xf0\x5c\x09\x00\x0c\x0d\x80\x48",
	             "0@1 2@2 6@3 16@2 20@304 "); /* 3.11 */
	ASSERT_LINES(PYTHON_LOCATIONS,
	             "\x80\x00\xdf\x0a\x0b\xd8\x08\x09\x88\x51\x8d\x06\x8a\x01\xf0\x5a\x09\x00\x0c\x0d\x80\x48",
	             "0@1 2@2 18@3 40@304 "); /* 3.14 */
}

TEST(names_of_every_width_become_utf8)
{
	static const struct {
		const char *stored, *expected;
		uint8_t width, bytes;
	} names[] = {
		{ "gr\xf6\xdf", "größ", 1, 4 },
		{ "\x08\x54\xa1\x8b", "合计", 2, 4 },
		{ "\x00\x00\x02\x00", "𠀀", 4, 4 },
		{ "a\x00\xff\xdc", "a\xff", 2, 4 }, /* a byte that Python could not decode */
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct python_code header = { .name_bytes = names[i].bytes, .name_width = names[i].width };
		struct code_info code = decode(header, names[i].stored, "");

		assert_string_equal(code.name, names[i].expected);
		code_info_deinit(&code);
	}
}

static char *qualified(const char *source, const char *name, uint32_t line)
{
	struct code_info code = { .name = estrdup(name), .first_line = line, .needs_source = true };

	python_qualify(source, strlen(source), &code, 1);
	return code.name;
}

TEST(the_source_gives_a_name_its_class_and_its_enclosing_function)
{
	static const char source[] = "class Shop:\n"
				     "    '''\n"
				     "class NotOne:\n"
				     "    '''\n"
				     "# class NorThis:\n"
				     "\n"
				     "    @cached(\n"
				     "size=3)\n"
				     "    async def total(self):\n"
				     "        def add(a): pass\n"
				     "        return sum(\n"
				     "x for x in \")\")\n"
				     "def alone(): pass\n";

	assert_new_string_equal(qualified(source, "total", 7), "Shop.total");
	assert_new_string_equal(qualified(source, "add", 10), "Shop.total.<locals>.add");
	assert_new_string_equal(qualified(source, "<genexpr>", 11), "Shop.total.<locals>.<genexpr>");
	assert_new_string_equal(qualified(source, "alone", 13), "alone");
	assert_new_string_equal(qualified("\xef\xbb\xbf"
	                                  "class A:\r\n\r\n\tdef f(self): pass\r\n",
	                                  "f", 3),
	                        "A.f");
}

TEST(a_source_that_has_changed_since_gives_no_false_class)
{
	assert_new_string_equal(qualified("class A:\n    def g(self): pass\n", "f", 2), "f");
	assert_new_string_equal(qualified("class A:\n\n    def f(self): pass\n", "f", 2), "f");
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(the_sampled_thread_is_found_among_others_and_its_frames_have_their_lines),
	          cmocka_unit_test(a_thread_outside_the_interpreter_has_no_frames),
	          cmocka_unit_test(a_thread_state_that_has_changed_hands_is_not_taken),
	          cmocka_unit_test(new_code_at_the_addresses_of_freed_code_has_its_own_name),
	          cmocka_unit_test(code_is_not_described_with_every_sample),
	          cmocka_unit_test(circles_end_at_the_limits),
	          cmocka_unit_test(what_is_no_code_has_no_name_and_an_unreadable_frame_breaks_the_stack),
	          cmocka_unit_test(line_tables_decode_as_cpython_decodes_them),
	          cmocka_unit_test(names_of_every_width_become_utf8),
	          cmocka_unit_test(the_source_gives_a_name_its_class_and_its_enclosing_function),
	          cmocka_unit_test(a_source_that_has_changed_since_gives_no_false_class));
}
