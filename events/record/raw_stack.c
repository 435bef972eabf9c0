#include "events/record/raw_stack.h"

#include "src/base/cursor.h"

enum {
	PC = MAX_REGISTERS
};

/* For each machine, the sample_regs_user mask that unwinding needs, and the DWARF register number of each bit. */
static const struct {
	uint64_t mask;
	uint8_t numbers[MAX_REGISTERS + 1];
} dumps[MACHINE_COUNT] = {
	[MACHINE_X86_64] = { 0xff01ff, { 0, 3, 2, 1, 4, 5, 6, 7, PC, [16] = 8, 9, 10, 11, 12, 13, 14, 15 } },
	[MACHINE_I386] = { 0x1ff, { 0, 3, 1, 2, 6, 7, 5, 4, PC } },
	[MACHINE_ARM64] = { 0x1ffffffff, { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
	                                   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC } },
};

uint64_t raw_stack_register_mask(void)
{
	return dumps[MACHINE_HOST].mask;
}

struct call_graph raw_stack_best_mode(void)
{
	return raw_stack_register_mask() ? (struct call_graph){ STACKS_COPIED, MAX_COPY_BYTES }
	                                 : (struct call_graph){ STACKS_FP, 0 };
}

void raw_stack_read_registers(const struct sample *sample, const struct record_layout *layout,
                              struct registers *registers)
{
	const bool is_32_bit = sample->abi == PERF_SAMPLE_REGS_ABI_32;
	const bool is_x86 = layout->machine == MACHINE_X86_64 || layout->machine == MACHINE_I386;
	struct cursor dump = sample->registers;

	if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE || !(layout->sample_type & PERF_SAMPLE_STACK_USER))
		return;
	registers->machine = !is_32_bit ? layout->machine : is_x86 ? MACHINE_I386 : MACHINE_OTHER;
	for (uint64_t left = layout->register_mask; left; left &= left - 1) {
		const int32_t bit = __builtin_ctzll(left);
		const uint64_t value = cursor_u64(&dump) & (is_32_bit ? UINT32_MAX : UINT64_MAX);

		if (!(dumps[registers->machine].mask >> bit & 1))
			continue;

		const uint8_t number = dumps[registers->machine].numbers[bit];
		*(number == PC ? &registers->pc : &registers->values[number]) = value;
	}
}

void raw_stack_trim(struct sample *sample, const struct record_layout *layout, uint64_t end)
{
	struct registers registers = { 0 };

	raw_stack_read_registers(sample, layout, &registers);
	if (registers.machine == MACHINE_HOST)
		sample->memory.left =
			(size_t)MIN(sample->memory.left, end - registers.values[machine_info(MACHINE_HOST).sp]);
}

/* Copies the callchain's addresses of the context `wanted` (a PERF_CONTEXT_ value), and returns their number. */
static uint32_t read_chain(const struct sample *sample, uint64_t wanted, uint64_t *addresses)
{
	uint64_t context = (uint64_t)(sample->mode == MODE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
	uint32_t count = 0;

	for (size_t at = 0; at + sizeof(uint64_t) <= sample->chain.left; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, sample->chain.next + at, sizeof(word));
		if (word >= (uint64_t)PERF_CONTEXT_MAX)
			context = word;
		else if (context == wanted)
			addresses[count++] = word;
	}
	return count;
}

/* Returns whether the callchain ends with PERF_CONTEXT_USER_DEFERRED and a cookie, and reads the cookie. */
static bool read_cookie(struct cursor chain, uint64_t *cookie)
{
	const uint64_t marker = (uint64_t)-640;

	cursor_take(&chain, chain.left - 2 * sizeof(uint64_t));

	const bool is_deferred = cursor_u64(&chain) == marker;
	*cookie = cursor_u64(&chain);
	return is_deferred && !chain.failed;
}

/*
 * Detects skid between a precise sample and its stack. Unless the CPU recorded all registers at the event, only the pc
 * among the sampled registers is the event's. The callchain starts with the pc that matches the other registers.
 */
static void find_skid(struct raw_stack *raw_stack, const struct sample *sample, const struct record_layout *layout)
{
	const bool is_user = sample->mode == MODE_USER;
	const uint64_t *const first = raw_stack->words + (is_user ? raw_stack->kernel_depth : 0);

	if (!layout->has_skid || !(is_user ? raw_stack->user_depth : raw_stack->kernel_depth) ||
	    (is_user && raw_stack->registers.machine && layout->interrupt_registers))
		return;
	raw_stack->has_skid = *first != sample->ip;
	if (is_user && raw_stack->registers.machine)
		raw_stack->registers.pc = *first;
}

/*
 * Converts an LBR call stack to a user callchain, and returns its depth. Call addresses are made to look like return
 * addresses.
 */
static uint32_t read_calls(const struct sample *sample, uint64_t *addresses, uint32_t count)
{
	struct sample_branch call;

	if (sample->mode == MODE_USER)
		addresses[0] = sample->ip;
	count = count || sample->mode == MODE_USER;
	for (struct cursor calls = sample->branches; sample_next_branch(&calls, &call);) {
		if (!count)
			addresses[count++] = call.to;
		addresses[count++] = call.from + 1;
	}
	return count;
}

struct raw_stack *raw_stack_create(const struct sample *sample, const struct record_layout *layout)
{
	const size_t calls_size = record_layout_has_branches(layout) ? 0 : sample->branches.left;
	struct raw_stack *const raw_stack =
		ereallocarray(NULL, sizeof(*raw_stack) + sample->chain.left + calls_size + sample->memory.left, 1);

	*raw_stack =
		(struct raw_stack){ .copied = (uint32_t)sample->memory.left, .is_top_only = layout->copies_top_only };
	raw_stack->kernel_depth = read_chain(sample, (uint64_t)PERF_CONTEXT_KERNEL, raw_stack->words);
	raw_stack->user_depth =
		read_chain(sample, (uint64_t)PERF_CONTEXT_USER, raw_stack->words + raw_stack->kernel_depth);
	if (calls_size)
		raw_stack->user_depth =
			read_calls(sample, raw_stack->words + raw_stack->kernel_depth, raw_stack->user_depth);
	raw_stack_read_registers(sample, layout, &raw_stack->registers);
	find_skid(raw_stack, sample, layout);
	raw_stack->is_deferred =
		!raw_stack->user_depth && !sample->memory_room && read_cookie(sample->chain, &raw_stack->cookie);
	if (raw_stack->copied)
		memcpy(raw_stack->words + raw_stack->kernel_depth + raw_stack->user_depth, sample->memory.next,
		       raw_stack->copied);
	raw_stack->is_cut = raw_stack->copied ? sample->memory_is_full
	                                      : raw_stack->kernel_depth + raw_stack->user_depth >= PERF_MAX_STACK_DEPTH;
	return raw_stack;
}

struct raw_stack *raw_stack_add_user_chain(struct raw_stack *raw_stack, struct cursor addresses)
{
	raw_stack = ereallocarray(raw_stack, raw_stack_size(raw_stack) + addresses.left, 1);
	raw_stack->is_deferred = !addresses.left;
	while (addresses.left)
		raw_stack->words[raw_stack->kernel_depth + raw_stack->user_depth++] = cursor_u64(&addresses);
	raw_stack->is_cut |= raw_stack->user_depth >= PERF_MAX_STACK_DEPTH;
	return raw_stack;
}

struct raw_stack *raw_stack_add_frames(struct raw_stack *raw_stack, struct cursor frames)
{
	const size_t size = raw_stack ? raw_stack_size(raw_stack) : sizeof(*raw_stack);
	const bool is_new = !raw_stack;
	struct raw_stack *const larger = ereallocarray(raw_stack, size + frames.left, 1);

	if (is_new)
		*larger = (struct raw_stack){ .is_top_only = true };
	larger->frames_bytes = (uint32_t)frames.left;
	cursor_read(&frames, (uint8_t *)larger + size, frames.left);
	return larger;
}
