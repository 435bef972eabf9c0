#include "symbols/dso/labels.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "symbols/demangle.h"
#include "symbols/dso/dso_ops.h"

const char *dso_symbol_label(struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer)
{
	const char *const unnamed = dso_kinds[dso_kind(dso)].unnamed;

	if (sym_is_named(sym))
		return dso_symbol_name(dso, sym->symbol);
	if (!sym->symbol)
		return dso_state(dso) != DSO_LOADED ? "[loading]" : unnamed ? unnamed : dso_name(dso);
	snprintf(buffer->text, sizeof(buffer->text), "[%.255s+0x%" PRIx64 "]",
	         dso_kind(dso) == DSO_VDSO ? "vdso" : dso_name(dso), sym->symbol->start);
	return buffer->text;
}

const char *dso_label(const struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer)
{
	if (!sym->module)
		return dso_name(dso);
	snprintf(buffer->text, sizeof(buffer->text), "[%s]", sym->module);
	return buffer->text;
}

/* Equal names are listed once, as a C++ constructor has several symbols that demangle alike. */
char *dso_aliases(struct dso *dso, const struct sym_location *sym)
{
	const struct symtab *const table = dso_symtab(dso);
	string_vector names = { 0 };
	char_vector text = { 0 };

	if (!sym_is_named(sym))
		return NULL;
	symtab_for_each_alias(alias, table, sym->symbol) {
		AUTO_FREE char *demangled = demangle(symtab_name(table, alias));
		const char *const name = demangled ? demangled : symtab_name(table, alias);
		bool is_new = strcmp(name, dso_symbol_name(dso, sym->symbol)) != 0;

		vector_for_each(listed, &names)
			is_new &= strcmp(*listed, name) != 0;
		if (is_new)
			vector_push(&names, estrdup(name));
	}
	vector_for_each(name, &names) {
		vector_append(&text, *name, strlen(*name));
		vector_push(&text, name + 1 < names.items + names.count ? '\n' : '\0');
	}
	string_vector_deinit(&names);
	return text.items;
}

/* Returns how to get the DSO's debug symbols, to free. `build` is the way for one's own programs. */
static char *debug_remedy(const struct dso *dso, const char *build)
{
	const char *const path = dso_path(dso);
	const bool is_libc = text_starts_with(dso_name(dso), "libc.so") || text_starts_with(dso_name(dso), "libm.so") ||
	                     text_starts_with(dso_name(dso), "ld-linux");

	if (is_libc)
		return estrdup("Install libc6-dbg or glibc-debuginfo, or set DEBUGINFOD_URLS.");
	if (text_starts_with(path, "/lib") ||
	    (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")))
		return easprintf("Install the -dbgsym or -debuginfo package of %s, or set DEBUGINFOD_URLS.",
		                 dso_name(dso));
	return easprintf("Build %s, or install the debug symbols of %s.", build, dso_name(dso));
}

char *dso_lines_remedy(const struct dso *dso, const struct sym_location *sym)
{
	const bool is_kernel_proper = strcmp(dso_label(dso, sym, &(struct label_buffer){ 0 }), "[kernel]") == 0;
	const enum dso_kind kind = is_kernel_proper ? DSO_KERNEL : dso_is_kernel(dso) ? DSO_MODULES : dso_kind(dso);

	if (dso_kinds[kind].lines_remedy)
		return estrdup(dso_kinds[kind].lines_remedy);
	return debug_remedy(dso, "with -g");
}

char *dso_explain(const struct dso *dso)
{
	const enum dso_error error = dso_error(dso);
	const char *const name = dso_name(dso);
	char *const own = dso_ops(dso)->explain ? dso_ops(dso)->explain(dso) : NULL;

	if (own || dso_kinds[dso_kind(dso)].lacks_names_by_nature || (dso_code_kind(dso) == CODE_OTHER && !error))
		return own;
	if (dso_kinds[dso_kind(dso)].unnamed_reason)
		return easprintf("%s %s", name, dso_kinds[dso_kind(dso)].unnamed_reason);
	if (dso_state(dso) != DSO_LOADED)
		return easprintf("%s is still being read.", name);
	if (dso_is_kernel(dso) && error == DSO_ERROR_ELSEWHERE)
		return easprintf(
			"%s is not known to be the one that runs here.%s", name,
			strcmp(name, "[kernel]") == 0
				? " Name the kernel's vmlinux with -k, or unpack what perf archive makes into ~/.debug."
				: "");
	if (dso_is_kernel(dso) && !error)
		return estrdup("kernel code that /proc/kallsyms does not list.");
	if (error != DSO_ERROR_STRIPPED)
		return easprintf("%s %s", name, dso_error_explain(error));

	AUTO_FREE char *remedy = debug_remedy(dso, "without -s");
	return easprintf("%s %s %s", name, dso_error_explain(error), remedy);
}
