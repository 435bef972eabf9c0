/*
 * Fuzzes the unwinder, and the ELF file that gives it its rules. The input has a byte each for the machine and the
 * flags, two for the size of the stack, then the pc, the registers, the stack and the file. With HAS_CHAIN, a byte
 * for the length of the kernel's callchain and that chain precede the file. With HAS_GOROUTINE, two bytes for the size
 * of a goroutine's record and that record come next.
 */
#include "tests/fuzz/fuzz.h"

#include "src/base/cursor.h"
#include "src/runtimes/go/go.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/kinds/jit.h"
#include "symbols/unwind/unwind.h"
#include "tests/unit/symbols/pool.h"

enum flag {
	IS_CUT = 1,
	IS_VDSO = 2,
	IS_RUNTIME = 4,
	STOPS_AT_PROGRAM = 8,
	HAS_CHAIN = 16,
	HAS_GOROUTINE = 32
};

enum {
	DSOS = 2, /* the file in the first mebibyte, and generated code in the second */
	MAX_STARTS = 16
};

struct program {
	struct dso *dsos[DSOS];
};

static enum stack_end find_code(void *context, uint64_t address, struct mapping *code)
{
	struct dso *const *const dsos = ((const struct program *)context)->dsos;
	const uint64_t start = address / MIB * MIB;

	if (address / MIB >= DSOS)
		return STACK_UNMAPPED;
	*code = (struct mapping){ start, start + MIB, start, 0, dsos[address / MIB], false };
	return STACK_COMPLETE;
}

static void check(const struct walk *walk, enum stack_end end)
{
	struct label_buffer buffer;

	REQUIRE(end < STACK_END_COUNT && walk->depth <= MAX_STACK_DEPTH);
	for (uint32_t depth = 0; depth < MIN(walk->depth, MAX_STARTS); depth++) {
		const struct frame *const frame = &walk->frames->all.items[walk->numbers[depth]];
		const struct sym_location sym = dso_resolve(frame->dso, frame->offset);

		REQUIRE(frame->offset <= MIB && dso_symbol_label(frame->dso, &sym, &buffer));
	}
}

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct registers registers = { .machine = cursor_u8(&input) % MACHINE_COUNT };
	const uint8_t flags = cursor_u8(&input);
	const size_t copied = cursor_u16(&input);
	AUTO_FREE uint64_t *stack = ecalloc(copied, 1);
	uint32_t numbers[MAX_STACK_DEPTH];
	struct frames frames;

	registers.pc = cursor_u64(&input);
	cursor_read(&input, registers.values, sizeof(registers.values));
	cursor_read(&input, stack, copied);

	const uint8_t chain_count = flags & HAS_CHAIN ? cursor_u8(&input) : 0;
	AUTO_FREE uint64_t *chain = ecalloc(chain_count, sizeof(*chain));
	cursor_read(&input, chain, chain_count * sizeof(*chain));

	const uint16_t record_size = flags & HAS_GOROUTINE ? cursor_u16(&input) : 0;
	AUTO_FREE uint8_t *record = ecalloc(record_size, 1);
	cursor_read(&input, record, record_size);

	AUTO_FREE char *path = fuzz_save(fuzz, "code", input.next, input.left);
	struct dso_pool *const pool =
		dso_pool_create(fuzz->workers, &(struct search_paths){ .symfs = "" }, &(struct code_origin){ 0 });
	struct program program = { { load_file(pool, flags & IS_VDSO ? DSO_VDSO : DSO_FILE, path,
		                               flags & IS_RUNTIME ? "libpthread.so" : path),
		                     jit_create(pool, "node", 0) } };
	struct dso *const *const dsos = program.dsos;
	const struct symtab *const table = dso_symtab(dsos[0]);
	const struct walk fresh = { .frames = &frames,
		                    .find_code = find_code,
		                    .context = &program,
		                    .stops_at_program = flags & STOPS_AT_PROGRAM,
		                    .chain = { chain, chain_count, flags & IS_CUT },
		                    .goroutine = go_decode_goroutine(cursor_over(record, record_size)),
		                    .numbers = numbers };
	struct walk walk = fresh;

	frames_init(&frames);
	check(&walk, unwind_chain(&walk, stack, copied / sizeof(*stack), flags & IS_CUT));

	/* Unwinds from the pc, and then from the end of each function, where all of its rules have taken effect. */
	for (size_t i = 0; i <= MIN(table->symbols.count, (size_t)MAX_STARTS); i++) {
		if (i)
			registers.pc = table->symbols.items[i - 1].start + table->symbols.items[i - 1].size - 1;
		walk = fresh;
		check(&walk, unwind_and_wait(fuzz->workers, &walk, &registers, (const uint8_t *)stack, copied,
		                             flags & IS_CUT));
	}
	frames_deinit(&frames);
	while (workers_wait(fuzz->workers))
		continue;
	dso_pool_destroy(pool);
}
