/*
 * Fuzzes the reader of HotSpot on a made-up JVM. The input is a byte for its version, and then a list of steps, each of
 * which changes its memory or takes a sample.
 */
#include "tests/fuzz/fuzz.h"

#include "src/base/clock.h"
#include "tests/unit/runtimes/made_jvm.h"

enum fuzz_step {
	STEP_SAMPLE,      /* a pc, a word of the stack, whether it was interrupted, and rax, rbx, rbp and r13 */
	STEP_BYTE,        /* an offset in what walks read, and a byte */
	STEP_WORD,        /* the index of a word there, and a word */
	STEP_POINTER,     /* the index of a word there, and an offset to point at */
	STEP_TABLE,       /* an offset anywhere, and a byte */
	STEP_RENAME_STUB, /* the kind of blob that the stubs become */
	FUZZ_STEP_COUNT
};

enum {
	MAX_FUZZ_STEPS = 64
};

struct run {
	struct made_jvm jvm;
	struct remote *remote;
	void *state;
};

static uint64_t take_address(struct cursor *input)
{
	return MADE_BASE + cursor_u16(input) % MADE_WALKED_BYTES;
}

static void check_descriptions(struct cursor records)
{
	while (records.left) {
		struct code_record record;
		struct code_info info = { 0 };

		cursor_read(&records, &record, sizeof(record));
		REQUIRE(java_ops.decode(cursor_split(&records, record.header.size - sizeof(record)), &info));
		code_info_deinit(&info);
	}
}

static void sample(struct run *run, struct cursor *input)
{
	static const uint8_t numbers[] = { 0, 3, 6, 13 };
	const uint64_t offset = take_address(input) - MADE_BASE, word = cursor_u8(input) % (MADE_STACK_BYTES / 8);
	struct unwind_request request = made_request(&run->jvm, offset, word, now_ns());
	byte_vector descriptions = { 0 };
	struct error error = { 0 };
	struct cursor frames;

	request.is_interrupted = cursor_u8(input) & 1;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		request.registers.values[numbers[i]] = take_address(input);
	unwinder_begin_batch(run->remote, 1, 1, &descriptions);
	if (!run->state && !(run->state = java_ops.unwinder->create(run->remote, &run->jvm.instance, &error)))
		return;
	java_ops.unwinder->begin(run->state);

	const enum unwind_end end = unwinder_run(run->remote, java_ops.unwinder, run->state, &request, true, &frames);
	REQUIRE(end != UNWIND_FOREIGN || !frames.left);
	REQUIRE(end != UNWIND_LEFT ||
	        request.registers.values[machine_info(MACHINE_X86_64).sp] > made_stack_word(word));
	check_descriptions(cursor_over(descriptions.items, descriptions.count));
	vector_deinit(&descriptions);
}

static void rename_stubs(struct made_jvm *jvm, uint8_t choice)
{
	static const char names[][24] = { "native nmethod",         "vtable chunks", "I2C/C2I adapters",
		                          "MethodHandles adapters", "SafepointBlob", "flush_icache_stub" };
	const uint64_t name = MADE_BASE + MADE_WALKED_BYTES - sizeof(*names);

	made_put(jvm, name, names[choice % ARRAY_SIZE(names)], sizeof(*names));
	made_set(jvm, made_blob_at(MADE_STUBS), BLOB_NAME, name);
}

static void take_step(struct run *run, struct cursor *input)
{
	const enum fuzz_step step = (enum fuzz_step)(cursor_u8(input) % FUZZ_STEP_COUNT);

	if (step == STEP_SAMPLE) {
		sample(run, input);
	} else if (step == STEP_RENAME_STUB) {
		rename_stubs(&run->jvm, cursor_u8(input));
	} else if (step == STEP_BYTE || step == STEP_TABLE) {
		const size_t offset = cursor_u16(input) % (size_t)(step == STEP_BYTE ? MADE_WALKED_BYTES : MADE_BYTES);

		run->jvm.memory[offset] = cursor_u8(input);
	} else {
		const uint64_t address = MADE_BASE + UINT64_C(8) * cursor_u16(input) % MADE_WALKED_BYTES;

		made_word(&run->jvm, address, step == STEP_WORD ? cursor_u64(input) : take_address(input));
	}
}

void fuzz_one(UNUSED const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct run run = { .remote = remote_create(made_read, &run.jvm) };

	made_jvm_init(&run.jvm, cursor_u8(&input), JAVA_FIELD_COUNT);
	for (uint32_t i = 0; i < MAX_FUZZ_STEPS && input.left; i++)
		take_step(&run, &input);
	if (run.state)
		java_ops.unwinder->destroy(run.state);
	remote_destroy(run.remote);
}
