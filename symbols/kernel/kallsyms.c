#include "symbols/kernel/kallsyms.h"

#include <endian.h>

#include "src/base/hash.h"
#include "src/base/map.h"
#include "src/base/text.h"

/* kallsyms gives no sizes. A symbol ends at the next one, at its module's end, or after this many bytes. */
#define MAX_FUNCTION_SIZE MIB

struct module {
	uint64_t name_hash;
	uint64_t start, end;
};

/* Lines read "ext4 983040 1 jbd2, Live 0xffffffffc0a00000". */
static void read_modules(const char *text, struct map *modules)
{
	string_vector lines = { 0 };

	map_init(modules, sizeof(uint64_t), sizeof(struct module));
	text_split(text ? text : "", "\n", &lines);
	vector_for_each(line, &lines) {
		const char *const address = strstr(*line, " 0x");
		char *rest = *line;
		const uint64_t name_hash = hash_string(0, strsep(&rest, " "));

		if (!address)
			continue;

		struct module *const module = map_insert(modules, &name_hash, NULL);
		module->start = strtoull(address, NULL, 16);
		module->end = module->start + strtoull(rest, NULL, 10);
	}
	string_vector_deinit(&lines);
}

static uint64_t modules_id(const char *modules)
{
	struct map parsed;

	read_modules(modules, &parsed);

	const uint64_t id = hash_bytes(1, parsed.entries, parsed.count * parsed.entry_size);
	map_deinit(&parsed);
	return id;
}

bool kallsyms_same_modules(const char *a, const char *b)
{
	return modules_id(a) == modules_id(b);
}

static bool is_listed(const struct map *modules, const struct module *module)
{
	const struct module *const listed = map_find(modules, &module->name_hash);

	return listed && listed->start == module->start && listed->end == module->end;
}

static bool has_replaced_another(const struct module *module, const struct map *earlier, const struct map *now)
{
	if (is_listed(earlier, module))
		return false;
	map_for_each(const struct module, old, earlier)
		if (old->start < module->end && module->start < old->end && !is_listed(now, old))
			return true;
	return false;
}

bool kallsyms_drop_moved(struct symtab *table, const char *earlier, const char *before, const char *after)
{
	struct map old, first, last, stable;
	size_t kept = 0;

	read_modules(earlier, &old);
	read_modules(before, &first);
	read_modules(after, &last);
	read_modules(NULL, &stable);
	map_for_each(const struct module, module, &last)
		if (is_listed(&first, module) && !has_replaced_another(module, &old, &last))
			map_insert(&stable, &module->name_hash, NULL);
	vector_for_each(symbol, &table->symbols) {
		const char *const name = symtab_module(table, symbol);
		const bool is_module = name && strcmp(name, "bpf") != 0 && !text_starts_with(name, "__builtin");

		if (!is_module || map_find(&stable, &(uint64_t){ hash_string(0, name) }))
			table->symbols.items[kept++] = *symbol;
	}
	table->symbols.count = kept;

	const bool whole = stable.count == last.count;
	map_deinit(&old);
	map_deinit(&first);
	map_deinit(&last);
	map_deinit(&stable);
	return whole;
}

/* Parses eight hexadecimal digits at once, as strtoull would take a fifth of the time for all of kallsyms. */
static uint64_t parse_digits(const char *digits)
{
	uint64_t word;

	memcpy(&word, digits, sizeof(word));
	word = be64toh(word);
	word = (word & UINT64_C(0x0f0f0f0f0f0f0f0f)) + 9 * (word >> 6 & UINT64_C(0x0101010101010101));
	word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
	return (word | word >> 16) & UINT32_MAX;
}

static uint64_t parse_address(char *line, size_t length, char **rest)
{
	if (length <= 16 || line[16] != ' ' || line[8] == ' ')
		return strtoull(line, rest, 16);
	*rest = line + 16;
	return parse_digits(line) << 32 | parse_digits(line + 8);
}

/* Lines read "ffffffffc0a01230 t ext4_read\t[ext4]". Returns false for a symbol that is not code. */
static bool parse_line(char *line, size_t length, struct symbol_source *symbol)
{
	char *rest;

	*symbol = (struct symbol_source){ .start = parse_address(line, length, &rest),
		                          .size = MAX_FUNCTION_SIZE,
		                          .open_ended = true };
	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	if ((rest[1] | 0x20) != 't' && (rest[1] | 0x20) != 'w' && strcmp(rest + 3, "_etext") != 0 &&
	    strcmp(rest + 3, "_text") != 0) /* arm64 lists those as data */
		return false;
	symbol->binding = rest[1] == 'T' ? BINDING_GLOBAL : rest[1] == 't' ? BINDING_LOCAL : BINDING_WEAK;
	rest += 3;
	symbol->name = rest;
	if (line[length - 1] == ']' && (rest = strstr(rest, "\t["))) {
		*rest = '\0';
		rest += 2;
		symbol->module = strsep(&rest, "]");
	}
	return *symbol->name != '$';
}

static bool is_stub(const char *name)
{
	return name[0] == '_' && name[1] == '_' &&
	       strncmp(name, name[2] == 'p' ? "__pfx_" : "__cfi_", strlen("__pfx_")) == 0;
}

/* Symbols that the linker puts at the edges of sections share their address with a real function. */
static bool marks_a_section(const char *name)
{
	const size_t length = strlen(name);

	return strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
	       (length > 11 && strcmp(name + length - 11, "_text_start") == 0) ||
	       (length > 9 && strcmp(name + length - 9, "_text_end") == 0);
}

static void bound_by_module(const struct map *modules, struct symbol_source *symbol)
{
	const uint64_t name_hash = hash_string(0, symbol->module);
	const struct module *const module = map_find(modules, &name_hash);

	if (module && symbol->start >= module->start && symbol->start < module->end)
		symbol->size = module->end - symbol->start;
}

/* Reads lines in large blocks. Through stdio's buffer, a file of /proc would take four times as many calls. */
struct lines {
	FILE *file;
	size_t from, to;
	char bytes[64 * KIB];
};

/*
 * Returns the next line without its newline, valid until the next call. Returns NULL at the end of the file, and at a
 * line that is longer than a block.
 */
static char *next_line(struct lines *lines, size_t *length)
{
	char *end = memchr(lines->bytes + lines->from, '\n', lines->to - lines->from);

	if (!end) {
		memmove(lines->bytes, lines->bytes + lines->from, lines->to - lines->from);
		lines->to -= lines->from;
		lines->from = 0;
		lines->to += fread(lines->bytes + lines->to, 1, sizeof(lines->bytes) - lines->to, lines->file);
		if (!(end = memchr(lines->bytes, '\n', lines->to)))
			return NULL;
	}

	char *const line = lines->bytes + lines->from;
	*end = '\0';
	*length = (size_t)(end - line);
	lines->from += *length + 1;
	return line;
}

/* Notes where the kernel's own code lies. */
static void take_marker(struct symbol_source *symbol, struct kernel_text *text)
{
	if (strcmp(symbol->name, "_text") == 0)
		text->base = symbol->start;
	if (strcmp(symbol->name, "_stext") == 0)
		text->start = symbol->start;
	if (strcmp(symbol->name, "_etext") == 0)
		text->end = symbol->start;
	if (strcmp(symbol->name, "_etext") == 0 || strcmp(symbol->name, "_einittext") == 0)
		symbol->size = 1; /* it only ends the function before it */
	if (marks_a_section(symbol->name))
		symbol->binding = BINDING_LABEL;
}

enum dso_error kallsyms_read(FILE *symbols, const char *modules, struct symtab *table, struct kernel_text *text)
{
	AUTO_FREE struct lines *lines = ecalloc(1, sizeof(*lines));
	size_t length;
	struct symbol_source symbol;
	struct map parsed;
	uint64_t stub_start = 0, last_in_kernel = 0;
	bool shown = false;

	if (!symbols)
		return DSO_ERROR_HIDDEN;
	lines->file = symbols;
	read_modules(modules, &parsed);
	for (char *line; (line = next_line(lines, &length));) {
		if (!parse_line(line, length, &symbol))
			continue;
		shown = symbol.start;
		if (!shown)
			break; /* kptr_restrict: every address reads as zero */

		/*
		 * Some kernels have a stub before every function. Counting it as part of the function halves the table.
		 */
		if (is_stub(symbol.name)) {
			stub_start = symbol.start;
			continue;
		}
		if (symbol.start - stub_start <= KERNEL_STUB_SIZE)
			symbol.start = stub_start;
		if (symbol.module)
			bound_by_module(&parsed, &symbol);
		else if (!text)
			continue;
		else if (*symbol.name == '_' && strstr(symbol.name, "text"))
			take_marker(&symbol, text);
		if (!symbol.module)
			last_in_kernel = symbol.start;
		symtab_add(table, &symbol);
	}
	map_deinit(&parsed);
	symtab_finish(table);
	if (text && !text->end)
		text->end = last_in_kernel + 1;
	return shown ? DSO_ERROR_NONE : DSO_ERROR_HIDDEN;
}
