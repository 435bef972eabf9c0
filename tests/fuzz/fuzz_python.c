/*
 * Fuzzes the walk of CPython's frames, and the decoders behind it. The first byte picks a version. The rest is used
 * three times: as changes to the memory of a sound process, as a description of code, and as a source file.
 */
#include "tests/fuzz/fuzz.h"

#include "src/runtimes/python/code.h"
#include "src/runtimes/python/scopes.h"
#include "tests/unit/runtimes/python_memory.h"

enum {
	MAX_READS = 32768
};

struct change {
	uint16_t place; /* counted back from the last object */
	uint8_t size, is_pointer;
	uint32_t value;
};

static void check_code(struct cursor description, const char *source, size_t size)
{
	struct code_info code = { 0 };

	if (python_decode(description, &code)) {
		for (size_t i = 0; i < code.lines.count; i++) {
			const struct line_range *const range = &code.lines.items[i];

			REQUIRE(!i || range[-1].end <= range->end);
			REQUIRE(!range->line || (range->line >= code.first_line && range->line <= code.last_line));
		}
		python_qualify(source, size, &code, 1);
		REQUIRE(*code.name && code.last_line <= MAX_SOURCE_LINE);
	}
	code_info_deinit(&code);
}

static void make_process(struct python_memory *memory, struct cursor changes)
{
	uint64_t frame = 0;

	for (uint32_t line = 1; line <= 3; line++)
		frame = new_frame(memory, frame, new_code(memory, line == 2 ? "f" : "<lambda>", "a.py", line), 2);
	new_thread(memory, PYTHON_TID, frame);
	new_thread(memory, PYTHON_PID, frame);
	while (changes.left >= sizeof(struct change)) {
		const uint64_t end = MEMORY_START + memory->used;
		struct change change;

		cursor_read(&changes, &change, sizeof(change));
		put(memory, end - change.place % memory->used,
		    change.is_pointer & 1 ? end - change.value % memory->used : (uint64_t)(int32_t)change.value,
		    change.size % 8 + 1);
	}
}

void fuzz_one(UNUSED const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	AUTO_FREE struct python_memory *memory =
		new_python(FIRST_MINOR + cursor_u8(&input) % (LAST_MINOR + 1 - FIRST_MINOR));
	AUTO_FREE char *source = ecalloc(input.left + 1, 1);
	struct remote *const remote = remote_create(read_python, memory);
	byte_vector descriptions = { 0 };

	if (input.left)
		memcpy(source, data + 1, input.left);
	make_process(memory, input);
	for (uint32_t round = 0; round < 3; round++) {
		memory->reads = 0;

		const struct cursor record = walk_python(remote, memory, round != 1, &descriptions);
		REQUIRE(record.left <=
		        sizeof(struct frames_record) + MAX_RUNTIME_FRAMES * sizeof(struct runtime_frame));
		REQUIRE(memory->reads <= MAX_READS);
	}
	for (struct cursor all = cursor_over(descriptions.items, descriptions.count); all.left;) {
		uint64_t id;

		check_code(next_description(&all, &id), source, input.left);
		REQUIRE(id && !all.failed);
	}
	check_code(input, source, input.left);
	vector_deinit(&descriptions);
	remote_destroy(remote);
}
