/* The parts of .gopclntab, on made-up bytes. Whole tables come from real toolchains, in the live tests. */
#include "tests/unit/unit.h"

#include "symbols/code/return_site.h"
#include "symbols/go/lines.h"
#include "symbols/go/sp_deltas.h"
#include "symbols/go/symbols.h"

enum {
	TABLE = 0x9000,
	TREE = 0x8000,
	TEXT = 0x1000,
	SIZE = 64 /* of each function, of which the last 16 bytes are padding */
};

struct record {
	uint32_t start, name, arguments, defer, sp_deltas, files, lines, table_count, unit, first_line;
	uint8_t id, flags, padding, data_count;
	uint32_t tables[3], data[4];
};

/* In the format of Go 1.20. */
struct made_table {
	uint32_t magic;
	uint8_t padding[2], instruction_size, word_size;
	uint64_t count, file_count, text, offsets[5];
	char names[40];
	uint32_t units[2];
	char files[16];
	uint8_t values[40];
	uint32_t index[6];
	struct record records[2];
};

#define AT(member) offsetof(struct made_table, member)

/* main.outer has a frame of 40 bytes from 4 to 44. It has main.middle inlined from 16, and main.inner in that from 32.
 */
static const struct made_table sample = {
	.magic = 0xfffffff1,
	.instruction_size = 1,
	.word_size = 8,
	.count = 2,
	.offsets = { AT(names), AT(units), AT(files), AT(values), AT(index) },
	.names = "main.outer\0main.middle\0main.inner\0hop",
	.units = { 0, 5 },
	.files = "a.go\0b.go",
	.values = { [1] = 2,   4,  80, 40, 79, 4,        0,  [8] = 2, 32, 2, 16, 0,
	            [13] = 22, 32, 20, 16, 0,  [18] = 0, 16, 2,       16, 2, 16, 0 },
	.index = { 0, AT(records) - AT(index), SIZE, AT(records[1]) - AT(index), 2 * SIZE },
	.records = { { .sp_deltas = 1,
	               .files = 8,
	               .lines = 13,
	               .table_count = 3,
	               .data_count = 4,
	               .tables = { [2] = 18 } },
	             { .start = SIZE, .name = 34, .sp_deltas = 1, .flags = 2 } },
};
static const uint32_t sample_tree[] = { 0, 11, 8, 0, 0, 23, 20, 0 };

static void fill_module(uint64_t words[GO_MODULE_WORDS])
{
	memset(words, 0, GO_MODULE_WORDS * sizeof(*words));
	words[0] = TABLE;
	for (size_t i = 0; i < 6; i++) {
		words[1 + 3 * i] = TABLE + sample.offsets[MIN(i, (size_t)4)];
		words[2 + 3 * i] = words[3 + 3 * i] = i == 4 ? sizeof(sample) - AT(index) : 1;
	}
	words[20] = words[22] = TEXT;
	words[21] = TEXT + 2 * SIZE;
	words[40] = TREE;
}

static bool open_table(struct go_table *table, const struct made_table *made)
{
	uint64_t words[GO_MODULE_WORDS];
	struct cursor data = cursor_over(words, sizeof(words));
	struct go_module module;

	fill_module(words);
	assert_true(go_module_find(&data, 8, &module));
	return go_table_init(table, &module, cursor_over(made, sizeof(*made)));
}

TEST(module_data_is_found_among_other_words)
{
	uint64_t words[500], seed = 0;
	struct cursor data = cursor_over(words, sizeof(words));
	struct go_module module;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = TABLE + random_below(&seed, 64);
	fill_module(words + 333);
	assert_true(go_module_find(&data, 8, &module));
	assert_int_equal(module.table, TABLE);
	assert_int_equal(module.table_size, sizeof(sample));
	assert_int_equal(module.text, TEXT);
	assert_ptr_equal(data.next, words + 334);
}

TEST(a_table_that_is_unknown_or_not_the_modules_is_refused)
{
	struct made_table unknown = sample, longer = sample, unsorted = sample, overfull = sample;
	struct go_table table;

	unknown.magic++;
	longer.index[4]++;
	unsorted.index[2] = 3 * SIZE;
	overfull.count = UINT64_C(1) << 32 | 2;
	assert_true(open_table(&table, &sample));
	assert_false(open_table(&table, &unknown) || open_table(&table, &longer));
	assert_false(open_table(&table, &unsorted) || open_table(&table, &overfull));
}

TEST(its_names_replace_those_of_elf_symbols)
{
	struct symtab symbols = { 0 };
	struct go_table table;

	assert_true(open_table(&table, &sample));
	symtab_add(&symbols, &(struct symbol_source){ .start = TEXT + SIZE, .size = 48, .name = "hop.abi0" });
	symtab_add(&symbols, &(struct symbol_source){ .start = TEXT + 2 * SIZE, .size = 8, .name = "in_c" });
	go_add_symbols(&table, &symbols);
	symtab_finish(&symbols);
	assert_string_equal(symtab_name(&symbols, symtab_find(&symbols, TEXT + 47)), "main.outer");
	assert_null(symtab_find(&symbols, TEXT + 48));
	assert_string_equal(symtab_name(&symbols, symtab_find(&symbols, TEXT + SIZE)), "hop");
	assert_string_equal(symtab_name(&symbols, symtab_find(&symbols, TEXT + 2 * SIZE)), "in_c");
	assert_int_equal(symbols.aliases.count, 0);
	symtab_deinit(&symbols);
}

TEST(each_instruction_has_its_delta)
{
	struct go_table table;
	struct sp_deltas deltas;

	assert_true(open_table(&table, &sample));
	sp_deltas_init(&deltas, &table);
	for (int64_t at = -1; at <= INT64_C(2) * SIZE; at++) {
		const struct rule rule = sp_deltas_rule(&deltas, (uint64_t)(TEXT + at));
		const bool is_code = at >= 0 && at < INT64_C(2) * SIZE && at % SIZE < 48;

		assert_int_equal(rule.kind, !is_code ? RULE_NONE : at < SIZE ? RULE_GO : RULE_GO_SWITCH);
		assert_int_equal(rule.cfa_offset, is_code && at % SIZE >= 4 && at % SIZE < 44 ? 40 : 0);
	}
	sp_deltas_deinit(&deltas);
}

static struct go_line line_at(uint64_t offset, const uint32_t *tree)
{
	const struct go_inline_trees trees = { TREE, cursor_over(tree, sizeof(sample_tree)) };
	struct go_table table;
	struct go_line line;

	assert_true(open_table(&table, &sample));
	assert_true(go_find_line(&table, &trees, TEXT + offset, &line));
	return line;
}

TEST(a_line_has_the_functions_that_are_inlined_there)
{
	const struct go_line own = line_at(15, sample_tree), inner = line_at(32, sample_tree);

	assert_string_equal(own.file, "a.go");
	assert_int_equal(own.number, 10);
	assert_int_equal(own.inlined_count, 0);
	assert_string_equal(inner.file, "b.go");
	assert_int_equal(inner.number, 20);
	assert_int_equal(inner.inlined_count, 2);
	assert_string_equal(inner.inlined[0], "main.inner");
	assert_string_equal(inner.inlined[1], "main.middle");
}

TEST(a_wrong_inline_tree_gives_no_name)
{
	static const uint32_t circle[] = { 0, 11, 40, 0, 0, 23, 20, 0 }, inside_name[] = { 0, 11, 8, 0, 0, 25, 20, 0 };

	assert_string_equal(line_at(32, circle).inlined[0], "[inlined]");
	assert_string_equal(line_at(32, inside_name).inlined[0], "[inlined]");
}

static enum code_read read_call(void *code, UNUSED uint64_t offset, uint8_t *bytes)
{
	memcpy(bytes, code, CODE_WINDOW);
	return CODE_READ;
}

/* Returns 0 for none. */
static uint64_t callee_of(enum machine machine, const char *call)
{
	char code[CODE_WINDOW] = { 0 };
	struct code_reader reader = { read_call, memcpy(code, call, 5), machine, false };
	uint64_t target;

	return return_site_callee(&reader, 0x1000, &target) ? target : 0;
}

TEST(a_direct_call_tells_its_target)
{
	assert_int_equal(callee_of(MACHINE_X86_64, "\xe8\xf0\xff\xff\xff"), 0xff0);
	assert_int_equal(callee_of(MACHINE_X86_64, "\x48\x8b\x02\xff\xd0"), 0);
	assert_int_equal(callee_of(MACHINE_ARM64, "\xff\xff\xff\x97"), 0xff8);
	assert_int_equal(callee_of(MACHINE_ARM64, "\x05\x00\x00\x94"), 0x1010);
	assert_int_equal(callee_of(MACHINE_ARM64, "\x00\x00\x3f\xd6"), 0);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(module_data_is_found_among_other_words),
	          cmocka_unit_test(a_table_that_is_unknown_or_not_the_modules_is_refused),
	          cmocka_unit_test(its_names_replace_those_of_elf_symbols),
	          cmocka_unit_test(each_instruction_has_its_delta),
	          cmocka_unit_test(a_line_has_the_functions_that_are_inlined_there),
	          cmocka_unit_test(a_wrong_inline_tree_gives_no_name),
	          cmocka_unit_test(a_direct_call_tells_its_target));
}
