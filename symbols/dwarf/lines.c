#include "symbols/dwarf/lines.h"

#include <dwarf.h>

#include "src/base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/dwo.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/go_file.h"

enum {
	MAX_DEPTH = 256,
	MAX_ROWS_BACK = 8
};

struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
};

typedef VECTOR(struct die_range) die_ranges;

struct line_reader {
	struct debug_file *file;
	die_ranges units;     /* from the units themselves: clang writes no .debug_aranges */
	die_ranges functions; /* of `indexed_unit` only, as addresses come in order */
	line_table lines;     /* of `indexed_unit` too */
	Dwarf_Files *files;
	const void *indexed_unit;
	bool has_split_units;

	Elf *go_file; /* owns the bytes of the two below; NULL unless the program has a .gopclntab */
	struct go_table go_table;
	struct go_inline_trees go_trees;

	const struct debug_finder *finder;
};

/* What the linker has dropped lies at address 0. */
static int add_ranges(Dwarf_Die *die, void *context)
{
	die_ranges *const ranges = context;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			vector_push(ranges, (struct die_range){ start, end, *die });
	return DWARF_CB_OK;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct die_range *)a)->start, ((const struct die_range *)b)->start);
}

static struct die_range *find_range(const die_ranges *ranges, uint64_t address)
{
	const size_t after = vector_upper_bound(ranges, start, address);

	return after && address < ranges->items[after - 1].end ? &ranges->items[after - 1] : NULL;
}

struct line_reader *line_reader_open(int fd, const struct debug_finder *finder)
{
	struct debug_file *const file = debug_file_open(fd, finder);
	Dwarf_Die die;

	if (!file)
		return NULL;

	struct line_reader *const reader = ecalloc(1, sizeof(*reader));
	reader->file = file;
	reader->finder = finder;
	for (Dwarf_CU *unit = NULL; dwarf_get_units(file->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		add_ranges(&die, &reader->units);
	vector_sort(&reader->units, compare_ranges);
	return reader;
}

struct line_reader *line_reader_add_go(struct line_reader *reader, int fd)
{
	Elf *const elf = elf_file_open(fd);
	struct go_table table;

	if (!elf || go_file_read_table(elf, &table) != GO_READ) {
		elf_end(elf);
		return reader;
	}
	if (!reader)
		reader = ecalloc(1, sizeof(*reader));
	reader->go_file = elf;
	reader->go_table = table;
	reader->go_trees = go_file_read_inline_trees(elf, &table);
	elf_cntl(elf, ELF_C_FDDONE);
	return reader;
}

void line_reader_close(struct line_reader *reader)
{
	if (!reader)
		return;
	vector_deinit(&reader->units);
	vector_deinit(&reader->functions);
	vector_deinit(&reader->lines);
	debug_file_close(reader->file);
	elf_end(reader->go_file);
	free(reader);
}

bool line_reader_has_copies(const struct line_reader *reader)
{
	return reader->has_split_units;
}

static const char *string_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Reads an attribute of the unit itself, as dwarf_attr_integrate would open its .dwo file. */
static const char *own_string_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static char *join(const char *folder, const char *path)
{
	return !folder || *path == '/' || (*folder != '/' && text_starts_with(path, folder))
	               ? estrdup(path)
	               : easprintf("%s/%s", folder, path);
}

static void index_lines(struct line_reader *reader, Dwarf_Die *unit)
{
	const Elf_Data *const data = elf_getdata(elf_file_debug_section(reader->file->elf, "line"), NULL);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	reader->lines.count = 0;
	if (data && data->d_buf && dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0 &&
	    offset < data->d_size && dwarf_getsrcfiles(unit, &reader->files, NULL) == 0)
		line_table_read(&reader->lines,
		                cursor_over((const char *)data->d_buf + offset, data->d_size - (size_t)offset));
}

static void index_functions(struct line_reader *reader, Dwarf_Die *unit)
{
	const bool is_split = dwo_name(unit);
	Dwarf_Die full = *unit;

	reader->indexed_unit = unit->addr;
	reader->functions.count = 0;
	if (is_split && !dwo_open(reader->file, unit, reader->finder, &full))
		return;
	reader->has_split_units |= is_split;
	dwarf_getfuncs(&full, add_ranges, &reader->functions, 0);
	vector_sort(&reader->functions, compare_ranges);
}

static bool find_child(Dwarf_Die *parent, uint64_t address, Dwarf_Die *child)
{
	for (int result = dwarf_child(parent, child); result == 0; result = dwarf_siblingof(child, child)) {
		const int tag = dwarf_tag(child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(child, address) > 0)
			return true;
	}
	return false;
}

static const char *name_of_inlined(Dwarf_Die *die, struct strings *strings)
{
	const char *const linkage = string_attribute(die, DW_AT_linkage_name), *const name = string_attribute(
										       die, DW_AT_name);
	AUTO_FREE char *demangled = linkage ? demangle(linkage) : NULL;

	return strings_intern(strings, demangled ? demangled : name ? name : "[inlined]");
}

static void find_inlined(Dwarf_Die scope, uint64_t address, struct strings *strings, struct srcline *srcline)
{
	char_vector chain = { 0 };

	for (size_t depth = 0; depth < MAX_DEPTH; depth++) {
		Dwarf_Die child;

		if (!find_child(&scope, address, &child))
			break;
		scope = child;
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		srcline->inlined = name_of_inlined(&scope, strings);
		vector_append(&chain, srcline->inlined, strlen(srcline->inlined));
		vector_push(&chain, '\n');
	}
	if (chain.count)
		chain.items[chain.count - 1] = '\0';
	srcline->chain = strings_intern(strings, chain.items);
	vector_deinit(&chain);
}

/* clang gives line 0 to code that it has merged or moved. As in debuggers, that goes with the line before it. */
static const struct line_row *find_line(const line_table *lines, const struct die_range *function, uint64_t *address)
{
	for (size_t step = 0; step < MAX_ROWS_BACK; step++) {
		const struct line_row *const row = line_table_find(lines, *address);

		if (!row || row->line)
			return row;
		if (!function || row->start <= function->start)
			break;
		*address = row->start - 1;
	}
	return NULL;
}

static struct srcline find_in_dwarf(struct line_reader *reader, uint64_t address, struct strings *strings)
{
	struct die_range *const unit = find_range(&reader->units, address);
	uint64_t line_address = address;

	if (!unit)
		return (struct srcline){ 0 };
	if (reader->indexed_unit != unit->die.addr) {
		index_functions(reader, &unit->die);
		index_lines(reader, &unit->die);
	}

	const struct die_range *const function = find_range(&reader->functions, address);
	const struct line_row *const row = find_line(&reader->lines, function, &line_address);
	const char *const file = row ? dwarf_filesrc(reader->files, row->file, NULL, NULL) : NULL;
	AUTO_FREE char *path = file ? join(own_string_attribute(&unit->die, DW_AT_comp_dir), file) : NULL;

	struct srcline srcline = { .file = strings_intern(strings, path), .line = file ? row->line : 0 };

	if (function)
		find_inlined(function->die, file ? line_address : address, strings, &srcline);
	return srcline;
}

static const char *join_inlined(const struct go_line *line, struct strings *strings)
{
	char_vector chain = { 0 };

	for (uint32_t i = line->inlined_count; i--;) {
		vector_append(&chain, line->inlined[i], strlen(line->inlined[i]));
		vector_push(&chain, i ? '\n' : '\0');
	}

	const char *const joined = strings_intern(strings, chain.items);
	vector_deinit(&chain);
	return joined;
}

/*
 * A stripped build must have the same rows. Go's DWARF spells the names of some functions otherwise than its table, and
 * puts "./" before relative paths.
 */
struct srcline line_reader_find(struct line_reader *reader, uint64_t address, struct strings *strings)
{
	const struct srcline dwarf = find_in_dwarf(reader, address, strings);
	struct go_line go;

	if (!reader->go_file || !go_find_line(&reader->go_table, &reader->go_trees, address, &go))
		return dwarf;

	const bool has_dwarf_file =
		dwarf.file && !(text_starts_with(dwarf.file, "./") && strcmp(dwarf.file + 2, go.file) == 0);
	return (struct srcline){ .file = has_dwarf_file ? dwarf.file : strings_intern(strings, go.file),
		                 .line = dwarf.file ? dwarf.line : go.number,
		                 .inlined = go.inlined_count ? strings_intern(strings, go.inlined[0]) : NULL,
		                 .chain = join_inlined(&go, strings) };
}
