#include "events/trace.h"

#include "src/base/cursor.h"

enum {
	PC = MAX_REGISTERS
};

/* DWARF's numbers for the registers of a sample, in the order in which it has them. */
static const struct {
	uint64_t mask;
	uint8_t numbers[MAX_REGISTERS + 1];
} dumps[MACHINE_COUNT] = {
	[MACHINE_X86_64] = { 0xff01ff, { 0, 3, 2, 1, 4, 5, 6, 7, PC, 8, 9, 10, 11, 12, 13, 14, 15 } },
	[MACHINE_I386] = { 0x1ff, { 0, 3, 1, 2, 6, 7, 5, 4, PC } },
	[MACHINE_ARM64] = { 0x1ffffffff, { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
	                                   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC } },
};

uint64_t trace_register_mask(void)
{
	return dumps[MACHINE_HOST].mask;
}

struct call_graph trace_best_way(void)
{
	return trace_register_mask() ? (struct call_graph){ STACKS_COPIED, MAX_COPY_BYTES }
	                             : (struct call_graph){ STACKS_FP, 0 };
}

static void read_registers(const struct sample *sample, struct registers *registers)
{
	const bool is_narrow = sample->abi == PERF_SAMPLE_REGS_ABI_32;
	struct cursor dump = sample->registers;

	if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	registers->machine = !is_narrow ? MACHINE_HOST : MACHINE_NARROW;
	for (int32_t i = 0; i < __builtin_popcountll(dumps[registers->machine].mask); i++) {
		const uint8_t number = dumps[registers->machine].numbers[i];

		*(number == PC ? &registers->pc : &registers->values[number]) =
			cursor_u64(&dump) & (is_narrow ? UINT32_MAX : UINT64_MAX);
	}
}

/* Appends the addresses that follow one of the chain's markers, and returns how many there are. */
static uint32_t read_chain(struct cursor chain, uint64_t wanted, uint64_t *addresses)
{
	uint32_t count = 0;

	for (uint64_t context = 0; chain.left;) {
		const uint64_t word = cursor_u64(&chain);

		if (word >= (uint64_t)PERF_CONTEXT_MAX)
			context = word;
		else if (context == wanted)
			addresses[count++] = word;
	}
	return count;
}

struct trace *trace_create(const struct sample *sample, const struct source *source)
{
	struct trace *const trace = ereallocarray(NULL, sizeof(*trace) + sample->chain.left + sample->memory.left, 1);

	*trace = (struct trace){ .copied = (uint32_t)sample->memory.left, .is_peek = source->peeks };
	trace->kernel_depth = read_chain(sample->chain, (uint64_t)PERF_CONTEXT_KERNEL, trace->words);
	trace->user_depth = read_chain(sample->chain, (uint64_t)PERF_CONTEXT_USER, trace->words + trace->kernel_depth);
	read_registers(sample, &trace->registers);
	if (trace->copied)
		memcpy(trace->words + trace->kernel_depth + trace->user_depth, sample->memory.next, trace->copied);
	trace->is_cut = trace->copied ? sample->memory_is_full
	                              : trace->kernel_depth + trace->user_depth >= PERF_MAX_STACK_DEPTH;
	return trace;
}
