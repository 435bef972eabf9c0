#include "symbols/image.h"

#include <inttypes.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/cfi.h"
#include "symbols/demangle.h"
#include "symbols/jit.h"
#include "symbols/listing.h"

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

struct image *image_create(enum image_kind kind, const char *path)
{
	struct image *const image = ecalloc(1, sizeof(*image));
	const bool has_names =
		kind == IMAGE_FILE || kind == IMAGE_VDSO || kind == IMAGE_KERNEL || kind == IMAGE_MODULES;

	image->kind = kind;
	image->file.fd = image->file.root_fd = -1;
	image->state = has_names ? IMAGE_UNOPENED : IMAGE_SETTLED;
	image->path = estrdup(path);
	image->name = basename(image->path);
	image->is_runtime = is_runtime(image->name);
	image->dso_id = hash_string(0, image->name);
	map_init(&image->demangled, sizeof(uint64_t), sizeof(struct demangled_name));
	return image;
}

void image_replace_table(struct image *image, struct symtab *table)
{
	map_for_each(struct demangled_name, name, &image->demangled)
		free(name->text);
	map_deinit(&image->demangled);
	map_init(&image->demangled, sizeof(uint64_t), sizeof(struct demangled_name));
	symtab_deinit(&image->table);
	image->table = *table;
	symtab_add_guide(&image->table);
	*table = (struct symtab){ 0 };
}

void image_prune(struct image *image)
{
	struct symtab table = { 0 };

	vector_append(&table.segments, image->table.segments.items, image->table.segments.count);
	vector_for_each(symbol, &image->table.symbols) {
		if (!image->wanted_symbols[symbol - image->table.symbols.items])
			continue;
		symtab_add(&table, &(struct symbol_source){ .start = symbol->start,
		                                            .size = symbol->size,
		                                            .name = symtab_name(&image->table, symbol),
		                                            .is_verbatim = true });
		symtab_for_each_alias(alias, &image->table, symbol)
			symtab_add_alias(&table, alias->start, symtab_name(&image->table, alias));
	}
	image_replace_table(image, &table);
	symtab_deinit(&image->variables);
	cfi_close(image->cfi);
	code_pages_clear(&image->code);
	free(image->wanted_symbols);
	image->cfi = NULL;
	image->wanted_symbols = NULL;
	image->is_pruned = true;
}

void image_destroy(struct image *image)
{
	image_replace_table(image, &(struct symtab){ 0 });
	map_deinit(&image->demangled);
	jit_destroy(image->jit);
	cfi_close(image->cfi);
	code_pages_clear(&image->code);
	vector_deinit(&image->code);
	symtab_deinit(&image->variables);
	close_fd(&image->file.fd);
	close_fd(&image->file.root_fd);
	free(image->path);
	free(image);
}

struct place image_find_place(const struct image *image, uint64_t offset)
{
	struct place place = { .dso_id = image->dso_id,
		               .offset = image->jit ? jit_named_offset(image, offset) : offset };

	place.symbol = symtab_find(&image->table, place.offset);
	if (!place.symbol) {
		place.symbol_id = image->state == IMAGE_SETTLED ? SYMBOL_UNKNOWN : SYMBOL_LOADING;
		return place;
	}
	place.symbol_id = place.symbol->start + FIRST_SYMBOL;
	if (image->jit) /* a function that is compiled again stays one row */
		place.symbol_id = hash_string(0, symtab_name(&image->table, place.symbol));
	if (!image_is_kernel(image))
		return place;
	place.module = symtab_module(&image->table, place.symbol);

	/* These come and go, and take each other's addresses. */
	if (place.module || image->kind == IMAGE_KSYMBOL)
		place.symbol_id = hash_string(0, symtab_name(&image->table, place.symbol));
	if (place.module)
		place.dso_id = hash_string(1, place.module);
	return place;
}

static const char *demangled_name(struct image *image, const struct symbol *symbol)
{
	const char *const name = symtab_name(&image->table, symbol);
	bool added;

	if (!may_be_mangled(name))
		return name;

	struct demangled_name *const cached = map_insert(&image->demangled, &symbol->start, &added);
	if (added)
		cached->text = demangle(name);
	return cached->text ? cached->text : name;
}

const char *image_symbol_label(struct image *image, const struct place *place, struct label_buffer *buffer)
{
	if (place_is_named(place))
		return demangled_name(image, place->symbol);
	if (place->symbol) {
		const bool is_vdso = image->kind == IMAGE_VDSO;

		snprintf(buffer->text, sizeof(buffer->text), "[%.255s+0x%" PRIx64 "]", is_vdso ? "vdso" : image->name,
		         place->symbol->start);
		return buffer->text;
	}
	if (image->state != IMAGE_SETTLED)
		return "[loading]";
	if (image->kind == IMAGE_JIT)
		return "[generated code]";
	return image->kind == IMAGE_LABEL ? image->name : "[unknown]";
}

/* The constructors of a C++ class have several symbols, and one name. */
void image_list_aliases(struct image *image, const struct place *place, string_vector *names)
{
	if (!place_is_named(place))
		return;
	symtab_for_each_alias(alias, &image->table, place->symbol) {
		AUTO_FREE char *demangled = demangle(symtab_name(&image->table, alias));
		const char *const name = demangled ? demangled : symtab_name(&image->table, alias);
		bool is_new = strcmp(name, demangled_name(image, place->symbol)) != 0;

		vector_for_each(listed, names)
			is_new &= strcmp(*listed, name) != 0;
		if (is_new)
			vector_push(names, estrdup(name));
	}
}

char *image_join_aliases(struct image *image, const struct place *place)
{
	string_vector names = { 0 };
	char_vector text = { 0 };

	image_list_aliases(image, place, &names);
	vector_for_each(name, &names) {
		vector_append(&text, *name, strlen(*name));
		vector_push(&text, name + 1 < names.items + names.count ? '\n' : '\0');
	}
	string_vector_deinit(&names);
	return text.items;
}

const char *image_dso_label(const struct image *image, const struct place *place, struct label_buffer *buffer)
{
	if (!place->module)
		return image->name;
	snprintf(buffer->text, sizeof(buffer->text), "[%s]", place->module);
	return buffer->text;
}

static const char *const reasons[TROUBLE_COUNT] = {
	[TROUBLE_NONE] = "has code that none of its symbols covers.",
	[TROUBLE_STRIPPED] = "is stripped: only exported functions have names. Install its debug symbols",
	[TROUBLE_GONE] = "was deleted or replaced before ptop could read it. As root, ptop can read such a file "
			 "while a process has it mapped.",
	[TROUBLE_DENIED] = "cannot be read by this user. Run ptop with sudo.",
	[TROUBLE_CHANGED] = "has changed since it was mapped, so its names might be wrong. Restart the program.",
	[TROUBLE_NOT_ELF] = "is not an ELF file, so ptop cannot read names from it.",
	[TROUBLE_DAMAGED] = "has a damaged symbol table. Reinstall or rebuild it.",
	[TROUBLE_TOO_BIG] = "has a symbol table larger than the limit of 512 MiB.",
	[TROUBLE_HIDDEN] = "has its addresses hidden in /proc/kallsyms. Run ptop with sudo; if that is "
			   "not enough: sudo sysctl kernel.kptr_restrict=1",
	[TROUBLE_GENERATED] = "is code that a runtime generated.",
	[TROUBLE_FOREIGN] = "is generated code whose map in /tmp is older than its process, or another user's.",
	[TROUBLE_UNMAPPED] = "is code whose mapping ptop has not seen.",
	[TROUBLE_ELSEWHERE] = "is not here, or is another build. Name a folder that has it with --symfs, or "
			      "unpack what perf archive makes into ~/.debug.",
	[TROUBLE_UNPROVEN] = "has no build id in the recording, and no file here is known to be the same. "
			     "Record with --buildid-mmap, or name a folder that has it with --symfs.",
	[TROUBLE_NO_DESCRIPTORS] = "could not be read, as ptop ran out of descriptors. Raise the limit (ulimit -n).",
	[TROUBLE_NO_MEMORY] = "could not be read, as ptop ran out of memory.",
	[TROUBLE_UNREADABLE] = "could not be read, as its file system gave an error.",
};

/* The words that follow "Install its debug symbols", to free. */
static char *debug_remedy(const struct image *image)
{
	const bool is_libc = text_starts_with(image->name, "libc.so") || text_starts_with(image->name, "libm.so") ||
	                     text_starts_with(image->name, "ld-linux");

	if (is_libc)
		return estrdup("(libc6-dbg or glibc-debuginfo), set DEBUGINFOD_URLS");
	return easprintf("(the -dbgsym or -debuginfo of its package: dpkg -S or rpm -qf %s), set DEBUGINFOD_URLS",
	                 image->path);
}

const char *trouble_explain(enum trouble trouble)
{
	return reasons[trouble];
}

char *image_lines_remedy(const struct image *image, const char *dso)
{
	AUTO_FREE char *remedy = debug_remedy(image);

	if (strcmp(dso, "[kernel]") == 0 || image->kind == IMAGE_VDSO)
		return estrdup("Install the kernel's debug package (linux-image-*-dbg, kernel-debuginfo), or name its "
		               "vmlinux with -k.");
	if (image->kind != IMAGE_FILE)
		return estrdup("ptop reads none for generated code, modules and BPF.");
	return easprintf("Install its debug symbols %s, or build it with -g.", remedy);
}

static char *explain_generated(const struct image *image, const char *reason)
{
	AUTO_FREE char *remedy = jit_remedy(image->jit);
	const bool is_bad = image->trouble == TROUBLE_TOO_BIG || image->trouble == TROUBLE_DAMAGED;

	if (is_bad)
		return easprintf("[jit] of %s is generated code whose list of names is %s.", image->jit->runtime,
		                 image->trouble == TROUBLE_DAMAGED ? "damaged" : "larger than the limit of 256 MiB");
	return easprintf("[jit] of %s %s %s.", image->jit->runtime, reason, remedy);
}

char *image_explain(const struct image *image)
{
	const bool nameless_by_nature = image->kind == IMAGE_LABEL || image->kind == IMAGE_VDSO ||
	                                (image->kind == IMAGE_OTHER && image->trouble == TROUBLE_NONE);

	if (nameless_by_nature)
		return NULL;
	if (image->state != IMAGE_SETTLED)
		return easprintf("%s is still being read.", image->name);
	if (image_is_kernel(image) && image->trouble == TROUBLE_ELSEWHERE)
		return easprintf("%s is not known to be the one that runs here.%s", image->name,
		                 strcmp(image->name, "[kernel]") == 0
		                         ? " Name its vmlinux with -k, or unpack what perf archive makes into ~/.debug."
		                         : "");
	if (image_is_kernel(image) && !image->trouble)
		return estrdup("kernel code that /proc/kallsyms does not list.");
	if (image->jit && image->trouble != TROUBLE_DENIED && !trouble_is_passing(image->trouble))
		return explain_generated(
			image, reasons[image->trouble == TROUBLE_FOREIGN ? TROUBLE_FOREIGN : TROUBLE_GENERATED]);
	if (image->trouble != TROUBLE_STRIPPED)
		return easprintf("%s %s", image->name, reasons[image->trouble]);

	AUTO_FREE char *remedy = debug_remedy(image);
	return easprintf("%s %s %s, or build it without -s.", image->name, reasons[image->trouble], remedy);
}
