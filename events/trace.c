#include "events/trace.h"

#include "src/base/cursor.h"

enum {
	PC = MAX_REGISTERS
};

/* The registers that unwinding needs, and DWARF's number for each of them, by its bit in that mask. */
static const struct {
	uint64_t mask;
	uint8_t numbers[MAX_REGISTERS + 1];
} dumps[MACHINE_COUNT] = {
	[MACHINE_X86_64] = { 0xff01ff, { 0, 3, 2, 1, 4, 5, 6, 7, PC, [16] = 8, 9, 10, 11, 12, 13, 14, 15 } },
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

static void read_registers(const struct sample *sample, const struct source *source, struct registers *registers)
{
	const bool is_narrow = sample->abi == PERF_SAMPLE_REGS_ABI_32;
	const bool is_x86 = source->machine == MACHINE_X86_64 || source->machine == MACHINE_I386;
	struct cursor dump = sample->registers;

	if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE || !(source->sample_type & PERF_SAMPLE_STACK_USER))
		return;
	registers->machine = !is_narrow ? source->machine : is_x86 ? MACHINE_I386 : MACHINE_OTHER;
	for (uint64_t left = source->register_mask; left; left &= left - 1) {
		const int32_t bit = __builtin_ctzll(left);
		const uint64_t value = cursor_u64(&dump) & (is_narrow ? UINT32_MAX : UINT64_MAX);

		if (!(dumps[registers->machine].mask >> bit & 1))
			continue;

		const uint8_t number = dumps[registers->machine].numbers[bit];
		*(number == PC ? &registers->pc : &registers->values[number]) = value;
	}
}

/* Appends the addresses that follow one of the chain's markers, and returns how many there are. */
static uint32_t read_chain(const struct sample *sample, uint64_t wanted, uint64_t *addresses)
{
	uint64_t context = (uint64_t)(sample->mode == MODE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
	uint32_t count = 0;

	for (struct cursor chain = sample->chain; chain.left;) {
		const uint64_t word = cursor_u64(&chain);

		if (word >= (uint64_t)PERF_CONTEXT_MAX)
			context = word;
		else if (context == wanted)
			addresses[count++] = word;
	}
	return count;
}

/* The marker for that, PERF_CONTEXT_USER_DEFERRED, is the last word but one. */
static bool read_cookie(struct cursor chain, uint64_t *cookie)
{
	const uint64_t marker = (uint64_t)-640;

	cursor_take(&chain, chain.left - 2 * sizeof(uint64_t));

	const bool is_deferred = cursor_u64(&chain) == marker;
	*cookie = cursor_u64(&chain);
	return is_deferred && !chain.failed;
}

/* Unless the CPU has recorded all registers, only the address among them is the sample's, and the chain has theirs. */
static void find_skid(struct trace *trace, const struct sample *sample, const struct source *source)
{
	const bool is_user = sample->mode == MODE_USER;
	const uint64_t *const first = trace->words + (is_user ? trace->kernel_depth : 0);

	if (!source->has_skid || !(is_user ? trace->user_depth : trace->kernel_depth) ||
	    (is_user && trace->registers.machine && source->interrupt_registers))
		return;
	trace->has_skid = *first != sample->ip;
	if (is_user && trace->registers.machine)
		trace->registers.pc = *first;
}

/* The CPU has kept the calls that have not returned. They are made to look like return addresses. */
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

struct trace *trace_create(const struct sample *sample, const struct source *source)
{
	const size_t calls_size = source_has_branches(source) ? 0 : sample->branches.left;
	struct trace *const trace =
		ereallocarray(NULL, sizeof(*trace) + sample->chain.left + calls_size + sample->memory.left, 1);

	*trace = (struct trace){ .copied = (uint32_t)sample->memory.left, .is_peek = source->peeks };
	trace->kernel_depth = read_chain(sample, (uint64_t)PERF_CONTEXT_KERNEL, trace->words);
	trace->user_depth = read_chain(sample, (uint64_t)PERF_CONTEXT_USER, trace->words + trace->kernel_depth);
	if (calls_size)
		trace->user_depth = read_calls(sample, trace->words + trace->kernel_depth, trace->user_depth);
	read_registers(sample, source, &trace->registers);
	find_skid(trace, sample, source);
	trace->is_deferred = !trace->user_depth && !sample->memory_room && read_cookie(sample->chain, &trace->cookie);
	if (trace->copied)
		memcpy(trace->words + trace->kernel_depth + trace->user_depth, sample->memory.next, trace->copied);
	trace->is_cut = trace->copied ? sample->memory_is_full
	                              : trace->kernel_depth + trace->user_depth >= PERF_MAX_STACK_DEPTH;
	return trace;
}

struct trace *trace_add_user_chain(struct trace *trace, struct cursor addresses)
{
	trace = ereallocarray(trace, trace_size(trace) + addresses.left, 1);
	trace->is_deferred = !addresses.left;
	while (addresses.left)
		trace->words[trace->kernel_depth + trace->user_depth++] = cursor_u64(&addresses);
	trace->is_cut |= trace->user_depth >= PERF_MAX_STACK_DEPTH;
	return trace;
}
