/* Unwinding this program's own stack, and reading call frame information within its limits. */
#include "tests/unit/unit.h"

#include <dwarf.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "symbols/dwarf/cfi_compile.h"
#include "symbols/dwarf/cfi_expression.h"
#include "symbols/elf/decompress.h"
#include "tests/unit/symbols/own_stack.h"

enum {
	DEPTH = 30
};

static struct own_stack *take(uint32_t depth)
{
	if (MACHINE_HOST == MACHINE_OTHER)
		skip_without("x86 or arm64");

	struct own_stack *const own = own_stack_create();
	own_stack_descend(own, depth);
	return own;
}

static uint32_t count_named(const struct own_stack *own, const char *name)
{
	uint32_t count = 0;

	for (uint32_t depth = 0; depth < own->depth; depth++) {
		const struct frame *const frame = &own->frames.all.items[own->numbers[depth]];
		const struct sym_location sym = dso_resolve(frame->dso, frame->offset);

		count += sym_is_named(&sym) &&
		         strncmp(symtab_name(dso_symtab(frame->dso), sym.symbol), name, strlen(name)) == 0;
	}
	return count;
}

TEST(our_own_stack_unwinds_to_its_start)
{
	struct own_stack *const own = take(DEPTH);

	assert_int_equal(own_stack_unwind(own, own->size), STACK_COMPLETE);
	assert_int_equal(count_named(own, "own_stack_descend"), DEPTH + 1);
	assert_int_equal(count_named(own, "main"), 1);
	own_stack_destroy(own);
}

TEST(a_short_copy_gives_the_innermost_frames_and_says_that_there_are_more)
{
	struct own_stack *const own = take(DEPTH);
	uint32_t whole[MAX_STACK_DEPTH];

	own_stack_unwind(own, own->size);
	memcpy(whole, own->numbers, sizeof(whole));
	for (size_t size = 0, depth = own->depth; size < own->size; size += 20) {
		const enum stack_end end = own_stack_unwind(own, size);

		assert_int_equal(end, own->depth == depth ? STACK_COMPLETE : STACK_TOO_DEEP);
		assert_memory_equal(own->numbers, whole, own->depth * sizeof(*whole));
	}
	own_stack_destroy(own);
}

TEST(no_stack_is_deeper_than_the_limit)
{
	struct own_stack *const own = take(MAX_STACK_DEPTH + 1);

	assert_int_not_equal(own_stack_unwind(own, own->size), STACK_COMPLETE);
	assert_in_range(own->depth, DEPTH, MAX_STACK_DEPTH);
	own_stack_destroy(own);
}

/* Words of the stack take each other's places, so that many are good return addresses and frame pointers. */
TEST(a_scrambled_stack_ends_and_has_only_mapped_code)
{
	struct own_stack *const own = take(DEPTH);
	uint64_t seed = 1, failures = 0;

	for (uint32_t round = 0; round < 3000; round++) {
		const struct mapping *const code = &own->mappings.items[random_below(&seed, own->mappings.count)];

		memmove(own->bytes + 8 * random_below(&seed, own->size / 8),
		        own->bytes + 8 * random_below(&seed, own->size / 8), 8);
		own->registers.pc = code->start + random_below(&seed, code->end - code->start);
		failures += own_stack_unwind(own, own->size) != STACK_COMPLETE;
		assert_in_range(own->depth, 1, MAX_STACK_DEPTH);
		if (round % 500 == 0)
			frames_sweep(&own->frames);
	}
	assert_true(failures > 1000);
	own_stack_destroy(own);
}

/* As GNU ld describes the PLT of x86-64: a stub has pushed a word from its eleventh byte on. */
TEST(the_expression_for_a_plt_stub_depends_on_the_pc)
{
	const struct cfi_op ops[] = { { DW_OP_breg7, 8, 0 },  { .atom = DW_OP_breg16 }, { .atom = DW_OP_lit15 },
		                      { .atom = DW_OP_and },  { .atom = DW_OP_lit11 },  { .atom = DW_OP_ge },
		                      { .atom = DW_OP_lit3 }, { .atom = DW_OP_shl },    { .atom = DW_OP_plus } };
	struct registers registers = { .machine = MACHINE_X86_64, .values[7] = 1000 };
	const struct cfi_context context = { &registers, &(struct stack_copy){ .word_size = 8 }, 0 };
	uint64_t cfa;

	for (registers.pc = 0x1020; registers.pc < 0x1030; registers.pc++) {
		assert_true(cfi_evaluate(&context, ops, ARRAY_SIZE(ops), false, &cfa));
		assert_int_equal(cfa, registers.pc < 0x102b ? 1008 : 1016);
	}
	assert_false(cfi_evaluate(&context, ops, ARRAY_SIZE(ops), true, &cfa));
	assert_false(cfi_evaluate(&context, ops + 2, 2, false, &cfa));
	assert_false(cfi_evaluate(&context, (struct cfi_op[]){ { .atom = DW_OP_lit1 }, { .atom = DW_OP_bra } }, 2,
	                          false, &cfa));
}

/* Returns a copy of this program in which the section has another name. */
static int copy_without(const char *name)
{
	AUTO_CLOSE int own = open("/proc/self/exe", O_RDONLY);
	const int copy = memfd_create("copy", 0);
	GElf_Shdr header, names;
	size_t index;

	assert_true(sendfile(copy, own, NULL, INT32_MAX) > 0);

	AUTO_ELF Elf *elf = elf_file_open(own);
	assert_int_equal(elf_getshdrstrndx(elf, &index), 0);
	assert_non_null(gelf_getshdr(elf_getscn(elf, index), &names));
	assert_non_null(gelf_getshdr(elf_file_section(elf, name), &header));
	assert_int_equal(pwrite(copy, "_", 1, names.sh_offset + header.sh_name), 1);
	return copy;
}

/* Whether the file has a rule for the program's first instruction. */
static bool describes_entry(int fd)
{
	struct cfi *const cfi = cfi_compile(fd, -1);
	AUTO_ELF Elf *elf = elf_file_open(fd);
	GElf_Ehdr file;

	assert_non_null(gelf_getehdr(elf, &file));

	const struct rule rule = cfi_rule(cfi, file.e_entry, MACHINE_HOST);
	cfi_destroy(cfi);
	return rule.kind != RULE_NONE;
}

TEST(rules_that_only_a_segment_leads_to_are_read_without_a_leak)
{
	if (MACHINE_HOST == MACHINE_OTHER)
		skip_without("x86 or arm64");

	AUTO_CLOSE int fd = copy_without(".eh_frame");
	size_t before = 0;

	/* The first rounds fill the caches of malloc. */
	for (uint32_t round = 0; round < 100; round++) {
		before = round == 20 ? mallinfo2().uordblks : before;
		assert_true(describes_entry(fd));
	}
	assert_true(mallinfo2().uordblks < before + 8 * KIB);
}

static uint64_t peak_kib(void)
{
	AUTO_FREE char *status = file_read("/proc/self/status");

	return strtoull(status_field(status, "VmPeak"), NULL, 10);
}

TEST(a_compressed_section_gets_no_room_for_more_than_it_can_hold)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[2];
		Elf64_Chdr compression;
		char compressed[64];
	} made = { .compression = { .ch_type = 2 /* zstd */, .ch_size = 3072 * MIB, .ch_addralign = 1 } };

	made.file = (Elf64_Ehdr){ .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64,
		                               BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT },
		                  .e_shoff = sizeof(made.file),
		                  .e_shentsize = sizeof(Elf64_Shdr),
		                  .e_shnum = 2 };
	made.sections[1] = (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
		                         .sh_flags = SHF_COMPRESSED,
		                         .sh_offset = sizeof(made.file) + sizeof(made.sections),
		                         .sh_size = sizeof(made.compression) + sizeof(made.compressed) };
	AUTO_ELF Elf *elf = elf_file_of_memory((char *)&made, sizeof(made));
	const uint64_t before = peak_kib();

	assert_non_null(gelf_getchdr(elf_getscn(elf, 1), &(GElf_Chdr){ 0 }));
	assert_null(decompress_section(elf_getscn(elf, 1), SIZE_MAX));
	assert_true(peak_kib() < before + 1024 * KIB);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(our_own_stack_unwinds_to_its_start),
	          cmocka_unit_test(a_short_copy_gives_the_innermost_frames_and_says_that_there_are_more),
	          cmocka_unit_test(no_stack_is_deeper_than_the_limit),
	          cmocka_unit_test(a_scrambled_stack_ends_and_has_only_mapped_code),
	          cmocka_unit_test(the_expression_for_a_plt_stub_depends_on_the_pc),
	          cmocka_unit_test(rules_that_only_a_segment_leads_to_are_read_without_a_leak),
	          cmocka_unit_test(a_compressed_section_gets_no_room_for_more_than_it_can_hold));
}
