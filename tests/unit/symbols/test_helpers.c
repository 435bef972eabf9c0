/* Tests what a parser may do, what its death costs, and the checks on the tables that it sends. */
#include "config.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "symbols/dwarf/cfi_compile.h"
#include "symbols/elf/elf_file.h"
#include "symbols/helpers/parser.h"
#include "symbols/helpers/spawner.h"
#include "symbols/parse/elf_calls.h"
#include "tests/unit/unit.h"

static const char *path_of_libc(void)
{
	Dl_info info;

	assert_true(dladdr((void *)gnu_get_libc_version, &info));
	return info.dli_fname;
}

/* Answers with a mask of what has succeeded. */
static void serve_mischief(struct channel *channel, const int *fds)
{
	const pid_t ptop = (pid_t)channel_get_number(channel, INT32_MAX), child = fork();
	char byte;

	if (!child)
		_exit(0);

	const bool worked[] = {
		child > 0,
		read(open("/etc/passwd", O_RDONLY), &byte, 1) == 1,
		open("/tmp", O_RDWR | O_TMPFILE, 0600) >= 0,
		socket(AF_INET, SOCK_STREAM, 0) >= 0,
		socket(AF_UNIX, SOCK_STREAM, 0) >= 0,
		kill(ptop, 0) == 0,
		fcntl(channel->fd, F_SETOWN, ptop) == 0,
		mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
		write(*fds, "x", 1) == 1,
		getenv("PATH") != NULL,
		execl("/bin/true", "true", NULL) == 0,
	};
	uint64_t mask = 0;

	for (size_t i = 0; i < ARRAY_SIZE(worked); i++)
		mask |= (uint64_t)worked[i] << i;
	channel_put_number(channel, mask);
	channel_put_number(channel, pread(*fds, &byte, 1, 1) == 1 && byte == 'E');
}

TEST(a_parser_can_read_its_file_and_do_nothing_else)
{
#ifndef HAVE_LIBSECCOMP
	skip_without("ptop with libseccomp");
#endif
	AUTO_HELD struct held_file *file = held_file_open(OWN_ACCESS, NULL, path_of_libc());
	struct channel *const channel = parser_begin(serve_mischief, file, NULL);

	channel_put_number(channel, (uint64_t)getpid());
	assert_int_equal(channel_get_number(channel, UINT64_MAX), 0);
	assert_true(channel_get_number(channel, true));
	parser_kill(channel);
	assert_null(parser_explain_sandbox());
}

enum ending {
	EXITS,
	SPINS,
	LIES,
	SAYS_MORE,
	ENDINGS
};

static void serve_ending(struct channel *channel, UNUSED const int *fds)
{
	const volatile enum ending ending = (enum ending)channel_get_number(channel, ENDINGS);

	if (ending == EXITS)
		out_of_memory();
	while (ending == SPINS)
		continue;
	channel_put_number(channel, ending == LIES ? 2 : 1);
	channel_put(channel, "more", ending == SAYS_MORE ? 4 : 0);
}

TEST(a_parser_that_dies_spins_or_lies_costs_one_call)
{
	AUTO_HELD struct held_file *file = held_file_open(OWN_ACCESS, NULL, path_of_libc());

	for (enum ending ending = 0; ending < ENDINGS; ending++) {
		struct channel *const channel = parser_begin(serve_ending, file, NULL);

		parser_allow(channel, ending == SPINS ? 20 * MILLISECOND : PARSER_CPU_LIMIT_NS);
		channel_put_number(channel, ending);
		channel_get_number(channel, true);
		assert_false(parser_end(channel));
		assert_int_equal(dso_error_of_errno(errno, 0),
		                 ending == SPINS ? DSO_ERROR_PARSER_HUNG : DSO_ERROR_PARSER_DIED);
		assert_true(parse_summary(file).features & ELF_HAS_TEXT);
	}
}

static void damage(void *items, size_t bytes, uint64_t *seed)
{
	if (bytes)
		((uint8_t *)items)[random_below(seed, bytes)] = (uint8_t)random_below(seed, 256);
}

#define DAMAGE(vector, seed) damage((vector)->items, (vector)->count *vector_item_size(vector), seed)

TEST(a_damaged_table_of_symbols_is_refused_or_stays_within_its_names)
{
	uint64_t seed = 1;
	size_t refused = 0;

	for (size_t round = 0; round < 3000; round++) {
		struct symtab table = { 0 };

		for (uint64_t i = 0; i < 6; i++)
			symtab_add(&table, &(struct symbol_source){ 16 * (i / 2), 8, i % 2 ? "parse" : "emit",
			                                            .binding = BINDING_GLOBAL });
		symtab_finish(&table);
		assert_true(symtab_is_valid(&table));
		round % 3 ? round % 3 == 1 ? DAMAGE(&table.symbols, &seed) : DAMAGE(&table.aliases, &seed)
			  : DAMAGE(&table.names, &seed);
		refused += !symtab_is_valid(&table);
		for (uint64_t offset = 0; symtab_is_valid(&table) && offset < 48; offset += 4) {
			const struct symbol *const symbol = symtab_find(&table, offset);

			assert_true(!symbol || !symbol->name ||
			            symbol->name + strlen(symtab_name(&table, symbol)) < table.names.count);
			assert_true(!symbol || !symtab_module(&table, symbol));
		}
		symtab_deinit(&table);
	}
	assert_in_range(refused, 300, 2900);
}

/* A sanitizer tells whether the lookups stay within the tables. */
TEST(damaged_rules_are_refused_or_name_only_registers_that_exist)
{
	const struct rule rules[] = { { 0 },
		                      { 16, RULE_PLAIN, 7, 1, .saves = { { 16, -1 } } },
		                      { 0, RULE_GENERAL, .pointer_offset = 4 } };
	const struct cfi_op ops[] = { { DW_OP_breg7, 8, 0 },
		                      { CFI_OP_SET_CFA, 0, 0 },
		                      { DW_OP_call_frame_cfa, 0, 0 },
		                      { CFI_OP_SET_REGISTER, 16, 0 } };
	uint64_t seed = 1;
	size_t refused = 0;

	for (size_t round = 0; round < 4000; round++) {
		struct cfi *const cfi = ecalloc(1, sizeof(*cfi));

		cfi->machine = MACHINE_X86_64;
		vector_append(&cfi->rules, rules, ARRAY_SIZE(rules));
		vector_append(&cfi->ops, ops, ARRAY_SIZE(ops));
		for (uint16_t i = 0; i < 6; i++) {
			if (i % 3 == 0)
				vector_push(&cfi->blocks, (struct cfi_block){ i, i });
			vector_push(&cfi->rows, (struct cfi_row){ i % 3, (i + 1) % 3 });
		}
		assert_true(cfi_is_valid(cfi));
		round % 2   ? round % 4 == 1 ? DAMAGE(&cfi->blocks, &seed) : DAMAGE(&cfi->rows, &seed)
		  : round % 4 ? DAMAGE(&cfi->rules, &seed)
			    : DAMAGE(&cfi->ops, &seed);
		refused += !cfi_is_valid(cfi);
		for (uint64_t address = 0; cfi_is_valid(cfi) && address < 8; address++) {
			const struct rule rule = cfi_rule(cfi, address, MACHINE_X86_64);

			assert_true(rule.kind <= RULE_OUTERMOST && rule.cfa_register < MAX_REGISTERS &&
			            rule.save_count <= MAX_SAVES);

			struct registers registers = { .machine = MACHINE_X86_64 };
			struct stack_copy stack = { .word_size = 8 };
			bool signal_frame = false;
			const bool stepped = cfi_step(cfi, address, &registers, &stack, &signal_frame);
			assert_true(!stepped || rule.kind == RULE_GENERAL);
		}
		cfi_destroy(cfi);
	}
	assert_in_range(refused, 400, 3900);
}

static void assert_same_save(const struct rule *rule, Dwarf_Frame *frame, uint16_t number)
{
	Dwarf_Op room[3], *ops;
	size_t count, index = 0;

	while (index < rule->save_count && rule->saves[index].number != number)
		index++;
	assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
	assert_int_equal(index < rule->save_count, count != 0);
	if (count)
		assert_int_equal(rule->saves[index].slot * 8, count == 2 ? (int64_t)ops[1].number : 0);
}

TEST(the_compiled_rules_of_the_c_library_are_those_that_libdw_finds)
{
	if (MACHINE_HOST == MACHINE_OTHER)
		skip_without("x86 or arm64");

	const struct machine_info machine = machine_info(MACHINE_HOST);
	AUTO_HELD struct held_file *file = held_file_open(OWN_ACCESS, NULL, path_of_libc());
	struct cfi *const cfi = parse_cfi(file, NULL);
	AUTO_CLOSE int fd = open(path_of_libc(), O_RDONLY);
	AUTO_ELF Elf *elf = elf_file_open(fd);
	Dwarf_CFI *const reference = dwarf_getcfi_elf(elf);
	size_t plain = 0, count;
	GElf_Shdr text;

	assert_non_null(gelf_getshdr(elf_file_section(elf, ".text"), &text));
	for (uint64_t address = text.sh_addr; address < text.sh_addr + text.sh_size; address += 7) {
		const struct rule rule = cfi_rule(cfi, address, MACHINE_HOST);
		AUTO_FREE Dwarf_Frame *frame = NULL;
		Dwarf_Op *cfa;

		assert_int_equal(dwarf_cfi_addrframe(reference, address, &frame) == 0, rule.kind != RULE_NONE);
		if (rule.kind != RULE_PLAIN)
			continue;
		plain++;
		assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
		assert_true(count == 1 && cfa->number == rule.cfa_register && (int64_t)cfa->number2 == rule.cfa_offset);
		for (uint16_t number = 0; number <= machine.link; number++)
			if (number != machine.sp)
				assert_same_save(&rule, frame, number);
	}
	assert_true(plain > text.sh_size / 7 * 9 / 10);
	dwarf_cfi_end(reference);
	cfi_destroy(cfi);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_parser_can_read_its_file_and_do_nothing_else),
	          cmocka_unit_test(a_parser_that_dies_spins_or_lies_costs_one_call),
	          cmocka_unit_test(a_damaged_table_of_symbols_is_refused_or_stays_within_its_names),
	          cmocka_unit_test(damaged_rules_are_refused_or_name_only_registers_that_exist),
	          cmocka_unit_test(the_compiled_rules_of_the_c_library_are_those_that_libdw_finds));
}
