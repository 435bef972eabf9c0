#include "symbols/image.h"

#include <inttypes.h>

#include "src/base/hash.h"
#include "symbols/demangle.h"

struct demangled_name {
	const struct symbol *symbol;
	char *text; /* NULL if it is no mangled name after all */
};

struct image *image_create(enum image_kind kind, const char *path)
{
	struct image *const image = ecalloc(1, sizeof(*image));
	const bool has_names =
		kind == IMAGE_FILE || kind == IMAGE_VDSO || kind == IMAGE_KERNEL || kind == IMAGE_MODULES;

	image->kind = kind;
	image->state = has_names ? IMAGE_UNOPENED : IMAGE_SETTLED;
	image->path = estrdup(path);
	image->name = basename(image->path);
	image->dso_id = hash_string(0, image->name);
	map_init(&image->demangled, sizeof(const struct symbol *), sizeof(struct demangled_name));
	return image;
}

void image_destroy(struct image *image)
{
	map_for_each(struct demangled_name, name, &image->demangled)
		free(name->text);
	map_deinit(&image->demangled);
	symtab_deinit(&image->table);
	free(image->path);
	free(image);
}

struct place image_find_place(const struct image *image, uint64_t offset)
{
	struct place place = { .dso_id = image->dso_id, .symbol = symtab_find(&image->table, offset) };

	if (!place.symbol) {
		place.symbol_id = image->state != IMAGE_SETTLED;
		return place;
	}
	place.symbol_id = place.symbol->start + 2;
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

bool place_is_named(const struct place *place)
{
	return place->symbol && place->symbol->name;
}

static const char *demangled_name(struct image *image, const struct symbol *symbol)
{
	const char *const name = symtab_name(&image->table, symbol);
	bool added;

	if (!may_be_mangled(name))
		return name;

	struct demangled_name *const cached = map_insert(&image->demangled, &symbol, &added);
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
	return image->kind == IMAGE_GUEST ? image->name : "[unknown]";
}

const char *image_dso_label(const struct image *image, const struct place *place, struct label_buffer *buffer)
{
	if (!place->module)
		return image->name;
	snprintf(buffer->text, sizeof(buffer->text), "[%s]", place->module);
	return buffer->text;
}

char *image_explain(const struct image *image)
{
	static const char *const reasons[TROUBLE_COUNT] = {
		[TROUBLE_NONE] = "has code that none of its symbols covers.",
		[TROUBLE_STRIPPED] = "is stripped: only exported functions have names. Install its debug symbols "
				     "(a -dbgsym, -dbg or -debuginfo package), or build it without -s.",
		[TROUBLE_GONE] =
			"was deleted or replaced before ptop could read it. As root, ptop can read such a file "
			"while a process has it mapped.",
		[TROUBLE_DENIED] = "cannot be read by this user. Run ptop with sudo.",
		[TROUBLE_CHANGED] =
			"has changed since it was mapped, so its names might be wrong. Restart the program.",
		[TROUBLE_NOT_ELF] = "is not an ELF file, so ptop cannot read names from it.",
		[TROUBLE_DAMAGED] = "has a damaged symbol table. Reinstall or rebuild it.",
		[TROUBLE_TOO_BIG] = "has a symbol table larger than the limit of 512 MiB.",
		[TROUBLE_HIDDEN] = "has its addresses hidden in /proc/kallsyms. Run ptop with sudo; if that is "
				   "not enough: sudo sysctl kernel.kptr_restrict=1",
		[TROUBLE_GENERATED] = "is code that a runtime generated, which ptop has no names for.",
		[TROUBLE_UNMAPPED] = "is code whose mapping ptop never saw: its process had gone, its /proc files are "
				     "closed to this user, or records were lost.",
	};
	const bool nameless_by_nature = image->kind == IMAGE_GUEST || image->kind == IMAGE_VDSO ||
	                                (image->kind == IMAGE_OTHER && image->trouble == TROUBLE_NONE);

	if (nameless_by_nature)
		return NULL;
	if (image->state != IMAGE_SETTLED)
		return easprintf("%s is still being read.", image->name);
	if (image_is_kernel(image) && !image->trouble)
		return estrdup("kernel code that /proc/kallsyms does not list: a module that came or went, or BPF that "
		               "net.core.bpf_jit_kallsyms=0 hides.");
	return easprintf("%s %s", image->name, reasons[image->trouble]);
}
