/* Fuzzes the readers of .gopclntab: for symbols, lines and unwinding rules, and the probe. The input is an ELF file. */
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "src/runtimes/go/go.h"
#include "symbols/dwarf/lines.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/go_file.h"
#include "symbols/go/sp_deltas.h"

enum {
	MAX_FUNCTIONS = 32
};

static void check_address(struct line_reader *reader, const struct sp_deltas *deltas, uint64_t address)
{
	struct strings strings = { 0 };
	const struct srcline srcline = line_reader_find(reader, address, &strings);
	const struct rule rule = sp_deltas_rule(deltas, address);

	REQUIRE(!srcline.file == !srcline.line && !srcline.inlined == !srcline.chain);
	REQUIRE(!srcline.inlined || strstr(srcline.chain, srcline.inlined));
	REQUIRE(rule.kind == RULE_NONE || (rule_is_go(&rule) && rule.cfa_offset >= 0));
	strings_deinit(&strings);
}

static void check_table(const struct go_table *table, struct line_reader *reader)
{
	struct sp_deltas deltas;
	struct go_function function, found;

	sp_deltas_init(&deltas, table);
	for (size_t i = 1; i < deltas.rows.count; i++)
		REQUIRE(deltas.rows.items[i - 1].offset < deltas.rows.items[i].offset);
	for (uint32_t index = 0; index < MIN(table->count, (uint32_t)MAX_FUNCTIONS); index++) {
		if (!go_table_function(table, index, &function) || function.start == function.end)
			continue;
		REQUIRE(go_table_find(table, function.end - 1, &found) && found.start == function.start);
		check_address(reader, &deltas, function.start);
		check_address(reader, &deltas, function.end - 1);
	}
	sp_deltas_deinit(&deltas);
}

void fuzz_one(UNUSED const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("program", MFD_CLOEXEC);
	struct symtab symbols = { 0 };
	struct go_table table;

	REQUIRE(write(fd, data, size) == (ssize_t)size);
	AUTO_ELF Elf *elf = elf_file_open(fd);
	if (!elf)
		return;
	if (go_file_read_table(elf, &table) == GO_READ) {
		struct line_reader *const reader = line_reader_add_go(NULL, fd);

		REQUIRE(reader);
		check_table(&table, reader);
		line_reader_close(reader);
	}

	struct runtime_instance instance = { 0 };
	struct error error = { 0 };
	go_ops.probe(elf, 0, &instance, &error);
	REQUIRE(!*error.message);
	elf_read_functions(elf, NULL, &symbols);
	symtab_deinit(&symbols);
}
