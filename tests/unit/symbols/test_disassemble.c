/* The disassembler against objdump, on every function of this machine's libc. */
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "config.h"
#include "symbols/annotate/disassemble.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"

typedef VECTOR(uint64_t) address_vector;

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* objdump shows fwait and the x87 instruction after it as one, such as fstsw; the CPU runs them as two. */
static void ask_objdump(const char *path, address_vector *addresses)
{
	AUTO_FREE char *command = easprintf("objdump -dzw '%s' 2>/dev/null", path), *line = NULL;
	FILE *const output = popen(command, "r"); /* NOLINT(cert-env33-c): the path is the loader's */
	size_t capacity = 0;
	char *rest;

	while (output && getline(&line, &capacity, output) > 0) {
		const uint64_t address = strtoull(line, &rest, 16);

		if (rest[0] != ':' || rest[1] != '\t')
			continue;
		vector_push(addresses, address);
		if (strncmp(rest + 2, "9b d", 4) == 0)
			vector_push(addresses, address + 1);
	}
	if (output)
		pclose(output);
	vector_sort(addresses, compare_addresses);
}

/* Returns how many instructions the function has. */
static size_t compare_function(Elf *elf, const struct symbol *symbol, const address_vector *expected)
{
	const uint64_t *next = expected->items ? bsearch(&symbol->start, expected->items, expected->count,
	                                                 sizeof(uint64_t), compare_addresses)
	                                       : NULL;
	AUTO_FREE uint8_t *bytes = ecalloc(symbol->size, 1);
	struct listing listing = { .address = symbol->start, .size = symbol->size };

	/* The frame description of the signal trampoline starts a byte early, on purpose. */
	if (!next)
		return 0;
	assert_true(elf_file_read_at(elf, symbol->start, bytes, symbol->size));
	disassemble(&listing, bytes, disassemble_own_machine(), SYNTAX_ATT);
	vector_for_each(instruction, &listing.instructions)
		if (next == expected->items + expected->count || instruction->address != *next++)
			fail_msg("objdump has no instruction at %#llx, '%s'", (unsigned long long)instruction->address,
			         instruction->text);

	const size_t count = listing.instructions.count;
	listing_deinit(&listing);
	return count;
}

TEST(instructions_start_where_objdump_says)
{
#if !defined(HAVE_ZYDIS) && !defined(HAVE_CAPSTONE)
	skip_without("ptop with a disassembler");
#endif
	address_vector expected = { 0 };
	struct symtab table = { 0 };
	size_t compared = 0;
	Dl_info libc;

	if (disassemble_own_machine() == EM_NONE)
		skip_without("x86 or arm64");
	if (system("command -v objdump >/dev/null")) /* NOLINT(cert-env33-c): a fixed command */
		skip_without("objdump");
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	ask_objdump(libc.dli_fname, &expected);
	assert_true(expected.count > 0);
	AUTO_CLOSE int fd = open(libc.dli_fname, O_RDONLY | O_CLOEXEC);
	AUTO_ELF Elf *elf = elf_file_open(fd);

	elf_read_functions(elf, NULL, &table);
	vector_for_each(symbol, &table.symbols)
		compared += compare_function(elf, symbol, &expected);
	print_message("%zu of objdump's %zu instructions lie in functions, and agree\n", compared, expected.count);
	assert_true(compared > expected.count * 9 / 10);
	symtab_deinit(&table);
	vector_deinit(&expected);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(instructions_start_where_objdump_says));
}
