#include "symbols/kernel/recorded_kernel.h"

#include "src/base/file.h"
#include "src/base/text.h"
#include "symbols/find/locate.h"
#include "symbols/kernel/kcore.h"
#include "symbols/parse/elf_calls.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum {
	MAX_MODULES = 4096
};

void recorded_kernel_init(struct recorded_kernel *recorded, struct simpleperf_tables *tables, const char *kallsyms,
                          size_t size)
{
	*recorded = (struct recorded_kernel){ .tables = tables, .kallsyms = size ? estrndup(kallsyms, size) : NULL };
}

void recorded_kernel_deinit(struct recorded_kernel *recorded)
{
	vector_for_each(module, &recorded->modules) {
		free(module->name);
		free(module->path);
	}
	vector_deinit(&recorded->modules);
	free(recorded->kallsyms);
	free(recorded->kcore_path);
	held_file_close(&recorded->code);
}

/* "/lib/modules/6.1/nf-nat.ko.xz" is "[nf_nat]". To free. */
static char *module_name(const char *path)
{
	const char *const name = basename(path), *const ending = strstr(name, ".ko");
	char *const label = *name == '['
	                            ? estrdup(name)
	                            : easprintf("[%.*s]", (int)(ending ? (size_t)(ending - name) : strlen(name)), name);

	for (char *dash = label; (dash = strchr(dash, '-'));)
		*dash = '_';
	return label;
}

/* The path in the kernel's mapping record ends in a symbol's name, and its offset is that symbol's address. */
void recorded_kernel_map(struct recorded_kernel *recorded, const struct mapped_range *range, const char *path)
{
	struct mapped_range copy = *range;

	if (text_starts_with(path, KERNEL_PATH)) {
		recorded->anchor = range->offset;
		recorded->anchor_is_stext = strcmp(path, KERNEL_PATH "_stext") == 0;
		recorded->build_id = range->file.build_id;
	} else if ((*path == '[' || strstr(path, ".ko")) && range->start < range->end &&
	           recorded->modules.count < MAX_MODULES) {
		simpleperf_tables_see_mapping(recorded->tables, path, &copy);
		vector_push(&recorded->modules,
		            (struct recorded_module){ module_name(path), estrdup(path), range->start, range->end });
	}
}

/*
 * Moves the symbols to their addresses in the recording. Modules lie elsewhere after each boot, so if the kernel has
 * moved, their symbols are dropped.
 */
static bool move_to_anchor(const struct recorded_kernel *recorded, struct symtab *table, struct kernel_text *text)
{
	const uint64_t current = recorded->anchor_is_stext ? text->start : text->base,
		       delta = recorded->anchor - current;
	size_t kept = 0;

	vector_for_each(symbol, &table->symbols) {
		symbol->start += delta;
		if (!delta || !symtab_module(table, symbol))
			table->symbols.items[kept++] = *symbol;
	}
	table->symbols.count = kept;
	*text = (struct kernel_text){ text->start + delta, text->end + delta, text->base + delta };
	return recorded->anchor && current && kept;
}

/* Without a build id, only the same release at the same address on the same machine is the same kernel. */
static bool read_running(struct recorded_kernel *recorded, const struct code_origin *origin, struct symtab *table,
                         struct kernel_text *text)
{
	const struct build_id running = kernel_build_id();
	const bool has_id = recorded->build_id.size;

	if (has_id ? !build_id_equals(&recorded->build_id, &running) : !origin->has_this_release)
		return false;

	AUTO_FCLOSE FILE *symbols = file_open("/proc/kallsyms");
	AUTO_FREE char *modules = file_read("/proc/modules");
	if (kallsyms_read(symbols, modules, table, text))
		return false;
	recorded->is_running =
		origin->has_this_release && recorded->anchor == (recorded->anchor_is_stext ? text->start : text->base);
	if (recorded->is_running)
		recorded->build_id = running;
	return (has_id || recorded->is_running) && move_to_anchor(recorded, table, text);
}

static bool read_vmlinux(const struct recorded_kernel *recorded, const struct search_paths *search,
                         struct symtab *table, struct kernel_text *text)
{
	uint64_t delta = 0;
	AUTO_HELD struct held_file *file = kernel_open_vmlinux(search, &recorded->build_id, 0, &delta);

	if (!file || parse_functions(file, NULL, table) || !table->segments.count)
		return false;
	*text = (struct kernel_text){ .start = -delta, .base = table->segments.items->address };
	vector_deinit(&table->segments);
	return move_to_anchor(recorded, table, text);
}

/* perf keeps a copy of kallsyms for each kernel that it has recorded. */
static bool read_cached(const struct recorded_kernel *recorded, struct symtab *table, struct kernel_text *text)
{
	AUTO_FREE char *path = locate_in_cache(&recorded->build_id, "/kallsyms");
	AUTO_HELD struct held_file *file = path ? held_file_open(OWN_ACCESS, NULL, path) : NULL;
	const size_t most = file ? (size_t)MIN((uint64_t)held_file_status(file)->stat.st_size, MAX_TABLE_BYTES) : 0;
	AUTO_FREE char *bytes = emalloc(most);
	const size_t size = file ? held_file_read(file, bytes, most, 0) : 0;
	AUTO_FCLOSE FILE *symbols = size ? fmemopen(bytes, size, "r") : NULL;

	return !kallsyms_read(symbols, NULL, table, text) && move_to_anchor(recorded, table, text);
}

static bool read_copy(const struct recorded_kernel *recorded, struct symtab *table, struct kernel_text *text)
{
	AUTO_FCLOSE FILE *symbols =
		recorded->kallsyms ? fmemopen(recorded->kallsyms, strlen(recorded->kallsyms), "r") : NULL;

	return !kallsyms_read(symbols, NULL, table, text);
}

/* Empties the table unless it was read. */
static bool keep_if(bool is_read, struct symtab *table, struct kernel_text *text)
{
	if (!is_read) {
		symtab_deinit(table);
		*text = (struct kernel_text){ 0 };
	}
	return is_read;
}

enum dso_error recorded_kernel_read(struct recorded_kernel *recorded, const struct search_paths *search,
                                    const struct code_origin *origin, struct symtab *all, struct kernel_text *text)
{
	const bool is_read = simpleperf_tables_copy(recorded->tables, KERNEL_PATH, all) ||
	                     keep_if(read_copy(recorded, all, text), all, text) ||
	                     keep_if(read_running(recorded, origin, all, text), all, text) ||
	                     keep_if(read_vmlinux(recorded, search, all, text), all, text) ||
	                     keep_if(read_cached(recorded, all, text), all, text);

	return is_read ? DSO_ERROR_NONE : DSO_ERROR_ELSEWHERE;
}

enum dso_error recorded_kernel_read_module(const struct recorded_kernel *recorded, const struct recorded_module *module,
                                           const struct symtab *all, struct symtab *table)
{
	const size_t length = strlen(module->name);

	if (simpleperf_tables_copy(recorded->tables, module->path, table))
		return DSO_ERROR_NONE;
	for (const struct symbol *symbol = all->symbols.items + all->symbols.count;
	     symbol > all->symbols.items && (--symbol)->start >= module->start;) {
		const char *const owner = symbol->start < module->end ? symtab_module(all, symbol) : NULL;

		if (owner && strlen(owner) + 2 == length && strncmp(owner, module->name + 1, length - 2) == 0)
			symtab_add(table, &(struct symbol_source){ .start = symbol->start,
			                                           .size = symbol->size,
			                                           .name = symtab_name(all, symbol) });
	}
	symtab_finish(table);
	return table->symbols.count ? DSO_ERROR_NONE : DSO_ERROR_ELSEWHERE;
}

/* A vmlinux lacks what the kernel has patched as it booted, so none is looked for unasked. */
bool recorded_kernel_read_code(struct recorded_kernel *recorded, const struct search_paths *search,
                               const struct kernel_text *text, uint64_t address, uint8_t *bytes, size_t size)
{
	if (!recorded->has_sought_code && recorded->kcore_path)
		recorded->code = held_file_open(OWN_ACCESS, NULL, recorded->kcore_path);
	if (!recorded->has_sought_code && !recorded->code && *search->vmlinux)
		recorded->code = kernel_open_vmlinux(search, &recorded->build_id, text->start, &recorded->load_bias);
	recorded->has_sought_code = true;
	return recorded->code ? parse_code(recorded->code, address - recorded->load_bias, bytes, size)
	                      : recorded->is_running && kernel_read_code(address, bytes, size);
}
