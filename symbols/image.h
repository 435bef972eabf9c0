/*
 * An image is code that samples can land in: a file, the kernel, generated code. A sample is kept as an image and an
 * offset, and is named only when a query asks, so names that load late still reach it. The collector owns all images.
 */
#pragma once

#include "src/base/file_identity.h"
#include "src/base/map.h"
#include "symbols/code_pages.h"
#include "symbols/locate.h"
#include "symbols/symtab.h"
#include "symbols/trouble.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO,
	IMAGE_JIT,
	IMAGE_KERNEL,
	IMAGE_MODULES, /* kernel code outside the kernel's own text, as it lay at one time */
	IMAGE_KSYMBOL, /* one BPF program or trampoline */
	IMAGE_LABEL,   /* named only as a whole: a guest, the hypervisor, waits of unknown place */
	IMAGE_OTHER,   /* nothing that has names */
};

enum image_state {
	IMAGE_UNOPENED, /* no sample has landed in it */
	IMAGE_OPENING,
	IMAGE_LOADING,
	IMAGE_SETTLED, /* it has the names that it will get */
};

struct cfi;
struct jit;
struct inspection;

struct image {
	enum image_kind kind;
	enum image_state state;
	enum trouble trouble;
	enum trouble lines_trouble; /* why its file could not be had when some lines were wanted */
	char *path;
	const char *name; /* what the DSO column shows */
	struct file_identity identity;
	uint64_t dso_id;     /* the same for images that are one DSO to the user */
	struct image *twin;  /* the same code, met earlier under another identity; it has the names */
	struct symtab table; /* empty until settled */
	struct map demangled;
	bool is_saved; /* its names and lines come from a saved profile, and only its code from a file */
	enum image_state cfi_state;
	struct cfi *cfi; /* NULL until a stack needs it, and if the file cannot be read */
	code_pages code; /* where that does not describe it */
	enum image_state variables_state;
	struct symtab variables;       /* empty until a data address needs them */
	bool is_runtime;               /* the C or C++ library, the dynamic loader or the vdso */
	struct jit *jit;               /* of one process's generated code; else NULL */
	struct inspection *inspection; /* NULL until its lines or its code are asked for */
	struct located_file file;      /* kept open, as it may be deleted before it is annotated; -1 if it is not */
	struct witness witness;        /* to open it again if it is not */
	size_t copied_bytes;           /* if that file is a copy in memory; else 0 */
	bool is_being_copied;
	struct {
		uint64_t address, ns;
		int32_t pid, tid;
		bool is_new;  /* since `ns` */
	} use;                /* its latest sample or frame */
	uint64_t base;        /* of a BPF program: its address */
	uint64_t mapped_ns;   /* of the mapping for which it was opened */
	uint64_t asked_ns;    /* when it was opened */
	uint64_t sampled_ns;  /* the last sweep before which it had samples, by the profile's time */
	bool was_sampled;     /* since that */
	bool is_pruned;       /* it has only the names that history needs, and gets no more samples */
	bool *wanted_symbols; /* one for each, while it is being pruned; else NULL */
	bool is_counted;      /* somebody has relied on its ids since they last changed */
	bool in_use;          /* set by whoever refers to it before images_sweep */
};

/* Where an offset lies. The ids stay the same when images are freed and loaded again. */
struct place {
	uint64_t dso_id, symbol_id;
	const struct symbol *symbol; /* NULL outside every known function */
	const char *module;          /* of a kernel symbol, or NULL */
	uint64_t offset;             /* in the table, which generated code may not have had when it was sampled */
};

/* Room for a label that has to be put together. */
struct label_buffer {
	char text[320];
};

struct image *image_create(enum image_kind kind, const char *path);
void image_destroy(struct image *image);

/* Takes over a better table than the one that it has. */
void image_replace_table(struct image *image, struct symtab *table);

/* Keeps its wanted symbols alone, and nothing that new samples would need. */
void image_prune(struct image *image);

/* The image that has this one's names. The calls below want that one. */
static inline struct image *image_original(struct image *image)
{
	return image->twin ? image->twin : image;
}

static inline bool image_is_kernel(const struct image *image)
{
	return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULES || image->kind == IMAGE_KSYMBOL;
}

struct place image_find_place(const struct image *image, uint64_t offset);

/* The same of its original, for a caller that keeps the ids: images_renamings tells when they may have changed. */
static inline struct place image_count_place(struct image *image, uint64_t offset)
{
	struct image *const original = image_original(image);
	const struct place place = image_find_place(original, offset);

	original->is_counted |= !original->jit || !place.symbol; /* generated code only gains names */
	return place;
}

static inline bool place_is_named(const struct place *place)
{
	return place->symbol && place->symbol->name;
}

/* Valid while the image and the buffer are. Code without a name gets a label in brackets. */
const char *image_symbol_label(struct image *image, const struct place *place, struct label_buffer *buffer);
const char *image_dso_label(const struct image *image, const struct place *place, struct label_buffer *buffer);

/* The other functions that the linker has folded into its code. The second puts them on lines, to free; NULL for none.
 */
void image_list_aliases(struct image *image, const struct place *place, string_vector *names);
char *image_join_aliases(struct image *image, const struct place *place);

/* Why code of this image has no name, with the remedy, as a string to free; NULL if there is nothing to say. */
char *image_explain(const struct image *image);

/* How to get lines for its code, as a sentence to free. `dso` is its label, which tells a module from the kernel. */
char *image_lines_remedy(const struct image *image, const char *dso);
