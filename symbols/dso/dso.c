#include "symbols/dso/dso.h"

#include <inttypes.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/annotate/listing.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/jit/jit.h"

struct demangled_name {
	uint64_t start;
	char *text; /* NULL if it is no mangled name after all */
};

static bool is_runtime(const char *name)
{
	static const char *const beginnings[] = { "libc.so", "libc-2.", "libc.musl",    "libpthread", "ld-linux",
		                                  "ld-2.",   "ld-musl", "libstdc++.so", "libc++.so",  "[vdso]" };

	for (size_t i = 0; i < ARRAY_SIZE(beginnings); i++)
		if (text_starts_with(name, beginnings[i]))
			return true;
	return false;
}

struct dso *dso_create(enum dso_kind kind, const char *path)
{
	struct dso *const dso = ecalloc(1, sizeof(*dso));
	const bool has_names = kind == DSO_FILE || kind == DSO_VDSO || kind == DSO_KERNEL || kind == DSO_MODULES;

	dso->kind = kind;
	dso->file.fd = dso->file.root_fd = -1;
	dso->state = has_names ? DSO_UNOPENED : DSO_SETTLED;
	dso->path = estrdup(path);
	dso->name = basename(dso->path);
	dso->is_runtime = is_runtime(dso->name);
	dso->dso_id = hash_string(0, dso->name);
	map_init(&dso->demangled, sizeof(uint64_t), sizeof(struct demangled_name));
	return dso;
}

void dso_replace_table(struct dso *dso, struct symtab *table)
{
	map_for_each(struct demangled_name, name, &dso->demangled)
		free(name->text);
	map_deinit(&dso->demangled);
	map_init(&dso->demangled, sizeof(uint64_t), sizeof(struct demangled_name));
	symtab_deinit(&dso->table);
	dso->table = *table;
	symtab_add_guide(&dso->table);
	*table = (struct symtab){ 0 };
}

void dso_prune(struct dso *dso)
{
	struct symtab table = { 0 };

	vector_append(&table.segments, dso->table.segments.items, dso->table.segments.count);
	vector_for_each(symbol, &dso->table.symbols) {
		if (!dso->wanted_symbols[symbol - dso->table.symbols.items])
			continue;
		symtab_add(&table, &(struct symbol_source){ .start = symbol->start,
		                                            .size = symbol->size,
		                                            .name = symtab_name(&dso->table, symbol),
		                                            .is_verbatim = true });
		symtab_for_each_alias(alias, &dso->table, symbol)
			symtab_add_alias(&table, alias->start, symtab_name(&dso->table, alias));
	}
	dso_replace_table(dso, &table);
	symtab_deinit(&dso->variables);
	cfi_close(dso->cfi);
	code_pages_clear(&dso->code);
	free(dso->wanted_symbols);
	dso->cfi = NULL;
	dso->wanted_symbols = NULL;
	dso->is_pruned = true;
}

void dso_destroy(struct dso *dso)
{
	dso_replace_table(dso, &(struct symtab){ 0 });
	map_deinit(&dso->demangled);
	jit_destroy(dso->jit);
	cfi_close(dso->cfi);
	code_pages_clear(&dso->code);
	vector_deinit(&dso->code);
	symtab_deinit(&dso->variables);
	close_fd(&dso->file.fd);
	close_fd(&dso->file.root_fd);
	free(dso->path);
	free(dso);
}

struct sym_location dso_resolve(const struct dso *dso, uint64_t offset)
{
	struct sym_location sym = { .dso_id = dso->dso_id,
		                    .offset = dso->jit ? jit_named_offset(dso, offset) : offset };

	sym.symbol = symtab_find(&dso->table, sym.offset);
	if (!sym.symbol) {
		sym.symbol_id = dso->state == DSO_SETTLED ? SYMBOL_UNKNOWN : SYMBOL_LOADING;
		return sym;
	}
	sym.symbol_id = sym.symbol->start + FIRST_SYMBOL;
	if (dso->jit) /* a function that is compiled again stays one row */
		sym.symbol_id = hash_string(0, symtab_name(&dso->table, sym.symbol));
	if (!dso_is_kernel(dso))
		return sym;
	sym.module = symtab_module(&dso->table, sym.symbol);

	/* These come and go, and take each other's addresses. */
	if (sym.module || dso->kind == DSO_KSYMBOL)
		sym.symbol_id = hash_string(0, symtab_name(&dso->table, sym.symbol));
	if (sym.module)
		sym.dso_id = hash_string(1, sym.module);
	return sym;
}

static const char *demangled_name(struct dso *dso, const struct symbol *symbol)
{
	const char *const name = symtab_name(&dso->table, symbol);
	bool added;

	if (!may_be_mangled(name))
		return name;

	struct demangled_name *const cached = map_insert(&dso->demangled, &symbol->start, &added);
	if (added)
		cached->text = demangle(name);
	return cached->text ? cached->text : name;
}

const char *dso_symbol_label(struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer)
{
	if (sym_is_named(sym))
		return demangled_name(dso, sym->symbol);
	if (sym->symbol) {
		const bool is_vdso = dso->kind == DSO_VDSO;

		snprintf(buffer->text, sizeof(buffer->text), "[%.255s+0x%" PRIx64 "]", is_vdso ? "vdso" : dso->name,
		         sym->symbol->start);
		return buffer->text;
	}
	if (dso->state != DSO_SETTLED)
		return "[loading]";
	if (dso->kind == DSO_JIT)
		return "[generated code]";
	return dso->kind == DSO_LABEL ? dso->name : "[unknown]";
}

/* The constructors of a C++ class have several symbols, and one name. */
void dso_list_aliases(struct dso *dso, const struct sym_location *sym, string_vector *names)
{
	if (!sym_is_named(sym))
		return;
	symtab_for_each_alias(alias, &dso->table, sym->symbol) {
		AUTO_FREE char *demangled = demangle(symtab_name(&dso->table, alias));
		const char *const name = demangled ? demangled : symtab_name(&dso->table, alias);
		bool is_new = strcmp(name, demangled_name(dso, sym->symbol)) != 0;

		vector_for_each(listed, names)
			is_new &= strcmp(*listed, name) != 0;
		if (is_new)
			vector_push(names, estrdup(name));
	}
}

char *dso_join_aliases(struct dso *dso, const struct sym_location *sym)
{
	string_vector names = { 0 };
	char_vector text = { 0 };

	dso_list_aliases(dso, sym, &names);
	vector_for_each(name, &names) {
		vector_append(&text, *name, strlen(*name));
		vector_push(&text, name + 1 < names.items + names.count ? '\n' : '\0');
	}
	string_vector_deinit(&names);
	return text.items;
}

const char *dso_label(const struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer)
{
	if (!sym->module)
		return dso->name;
	snprintf(buffer->text, sizeof(buffer->text), "[%s]", sym->module);
	return buffer->text;
}

static const char *const reasons[DSO_ERROR_COUNT] = {
	[DSO_ERROR_NONE] = "has code that none of its symbols covers.",
	[DSO_ERROR_STRIPPED] = "is stripped: only exported functions have names. Install its debug symbols",
	[DSO_ERROR_GONE] = "was deleted or replaced before ptop could read it. As root, ptop can read such a file "
			   "while a process has it mapped.",
	[DSO_ERROR_DENIED] = "cannot be read by this user. Run ptop with sudo.",
	[DSO_ERROR_CHANGED] = "has changed since it was mapped, so its names might be wrong. Restart the program.",
	[DSO_ERROR_NOT_ELF] = "is not an ELF file, so ptop cannot read names from it.",
	[DSO_ERROR_DAMAGED] = "has a damaged symbol table. Reinstall or rebuild it.",
	[DSO_ERROR_TOO_BIG] = "has a symbol table larger than the limit of 512 MiB.",
	[DSO_ERROR_HIDDEN] = "has its addresses hidden in /proc/kallsyms. Run ptop with sudo; if that is "
			     "not enough: sudo sysctl kernel.kptr_restrict=1",
	[DSO_ERROR_GENERATED] = "is code that a runtime generated.",
	[DSO_ERROR_FOREIGN] = "is generated code whose map in /tmp is older than its process, or another user's.",
	[DSO_ERROR_UNMAPPED] = "is code whose mapping ptop has not seen.",
	[DSO_ERROR_ELSEWHERE] = "is not here, or is another build. Name a folder that has it with --symfs, or "
				"unpack what perf archive makes into ~/.debug.",
	[DSO_ERROR_UNPROVEN] = "has no build id in the recording, and no file here is known to be the same. "
			       "Record with --buildid-mmap, or name a folder that has it with --symfs.",
	[DSO_ERROR_NO_DESCRIPTORS] = "could not be read, as ptop ran out of descriptors. Raise the limit (ulimit -n).",
	[DSO_ERROR_NO_MEMORY] = "could not be read, as ptop ran out of memory.",
	[DSO_ERROR_UNREADABLE] = "could not be read, as its file system gave an error.",
};

/* The words that follow "Install its debug symbols", to free. */
static char *debug_remedy(const struct dso *dso)
{
	const bool is_libc = text_starts_with(dso->name, "libc.so") || text_starts_with(dso->name, "libm.so") ||
	                     text_starts_with(dso->name, "ld-linux");

	if (is_libc)
		return estrdup("(libc6-dbg or glibc-debuginfo), set DEBUGINFOD_URLS");
	return easprintf("(the -dbgsym or -debuginfo of its package: dpkg -S or rpm -qf %s), set DEBUGINFOD_URLS",
	                 dso->path);
}

const char *dso_error_explain(enum dso_error dso_error)
{
	return reasons[dso_error];
}

char *dso_lines_remedy(const struct dso *dso, const char *dso_name)
{
	AUTO_FREE char *remedy = debug_remedy(dso);

	if (strcmp(dso_name, "[kernel]") == 0 || dso->kind == DSO_VDSO)
		return estrdup("Install the kernel's debug package (linux-image-*-dbg, kernel-debuginfo), or name its "
		               "vmlinux with -k.");
	if (dso->kind != DSO_FILE)
		return estrdup("ptop reads none for generated code, modules and BPF.");
	return easprintf("Install its debug symbols %s, or build it with -g.", remedy);
}

static char *explain_generated(const struct dso *dso, const char *reason)
{
	AUTO_FREE char *remedy = jit_remedy(dso->jit);
	const bool is_bad = dso->dso_error == DSO_ERROR_TOO_BIG || dso->dso_error == DSO_ERROR_DAMAGED;

	if (is_bad)
		return easprintf("[jit] of %s is generated code whose list of names is %s.", dso->jit->runtime,
		                 dso->dso_error == DSO_ERROR_DAMAGED ? "damaged" : "larger than the limit of 256 MiB");
	return easprintf("[jit] of %s %s %s.", dso->jit->runtime, reason, remedy);
}

char *dso_explain(const struct dso *dso)
{
	const bool nameless_by_nature = dso->kind == DSO_LABEL || dso->kind == DSO_VDSO ||
	                                (dso->kind == DSO_OTHER && dso->dso_error == DSO_ERROR_NONE);

	if (nameless_by_nature)
		return NULL;
	if (dso->state != DSO_SETTLED)
		return easprintf("%s is still being read.", dso->name);
	if (dso_is_kernel(dso) && dso->dso_error == DSO_ERROR_ELSEWHERE)
		return easprintf("%s is not known to be the one that runs here.%s", dso->name,
		                 strcmp(dso->name, "[kernel]") == 0
		                         ? " Name its vmlinux with -k, or unpack what perf archive makes into ~/.debug."
		                         : "");
	if (dso_is_kernel(dso) && !dso->dso_error)
		return estrdup("kernel code that /proc/kallsyms does not list.");
	if (dso->jit && dso->dso_error != DSO_ERROR_DENIED && !dso_error_is_transient(dso->dso_error))
		return explain_generated(
			dso, reasons[dso->dso_error == DSO_ERROR_FOREIGN ? DSO_ERROR_FOREIGN : DSO_ERROR_GENERATED]);
	if (dso->dso_error != DSO_ERROR_STRIPPED)
		return easprintf("%s %s", dso->name, reasons[dso->dso_error]);

	AUTO_FREE char *remedy = debug_remedy(dso);
	return easprintf("%s %s %s, or build it without -s.", dso->name, reasons[dso->dso_error], remedy);
}
