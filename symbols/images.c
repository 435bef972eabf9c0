#include "symbols/images.h"

#include <fnmatch.h>
#include <sys/sysmacros.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/loader.h"
#include "symbols/maps.h"

/* A file that could not be reached through one process is tried through another, but no more often than this. */
#define RETRY_NS (200 * MILLISECOND)

struct known_image {
	uint64_t key; /* a hash of the identity and the path */
	struct image *image;
};

struct known_device {
	uint64_t device;
	bool is_btrfs;
};

struct images {
	struct loader loader;
	struct inspector *inspector;
	uint64_t start_ns;
	VECTOR(struct image *) all;
	struct map known, devices;
	struct image *stand_ins[STAND_IN_COUNT], *jit, *kernel;
	struct image *modules; /* the latest look at them */
	space ksymbols;
};

static struct image *add(struct images *images, enum image_kind kind, const char *path)
{
	struct image *const image = image_create(kind, path);

	vector_push(&images->all, image);
	return image;
}

struct images *images_create(struct workers *workers, const struct search_paths *search)
{
	struct images *const images = ecalloc(1, sizeof(*images));

	loader_init(&images->loader, workers, search);
	map_init(&images->known, sizeof(uint64_t), sizeof(struct known_image));
	map_init(&images->devices, sizeof(uint64_t), sizeof(struct known_device));
	images->start_ns = now_ns();
	images->stand_ins[STAND_IN_UNKNOWN] = add(images, IMAGE_OTHER, "[unknown]");
	images->stand_ins[STAND_IN_UNKNOWN]->trouble = TROUBLE_UNMAPPED;
	images->stand_ins[STAND_IN_FOLDED] = add(images, IMAGE_LABEL, "[folded]");
	images->stand_ins[STAND_IN_GUEST_USER] = add(images, IMAGE_LABEL, "[guest]");
	images->stand_ins[STAND_IN_GUEST_KERNEL] = add(images, IMAGE_LABEL, "[guest-kernel]");
	images->stand_ins[STAND_IN_HYPERVISOR] = add(images, IMAGE_LABEL, "[hypervisor]");
	images->stand_ins[STAND_IN_WAIT] = add(images, IMAGE_LABEL, "[off-cpu]");
	images->stand_ins[STAND_IN_UNSAMPLED] = add(images, IMAGE_LABEL, "[unsampled]");
	images->jit = add(images, IMAGE_JIT, "[jit]");
	images->jit->trouble = TROUBLE_GENERATED;
	images->kernel = add(images, IMAGE_KERNEL, "[kernel]");
	images->inspector = inspector_create(&images->loader, images->kernel);
	return images;
}

void images_destroy(struct images *images)
{
	if (!images)
		return;
	images->loader.workers = NULL; /* they have been destroyed */
	inspector_destroy(images->inspector);
	vector_for_each(image, &images->all)
		image_destroy(*image);
	vector_deinit(&images->all);
	vector_deinit(&images->ksymbols);
	map_deinit(&images->known);
	map_deinit(&images->devices);
	loader_deinit(&images->loader);
	free(images);
}

struct inspector *images_inspector(const struct images *images)
{
	return images->inspector;
}

struct location images_stand_in(const struct images *images, enum stand_in which)
{
	return (struct location){ .image = images->stand_ins[which] };
}

static uint64_t key_of(const struct file_identity *identity, const char *path)
{
	return hash_slot(identity, sizeof(*identity)) << 32 | hash_slot(path, strlen(path));
}

/* A new image, which takes the place of any other with this identity and path for mappings to come. */
static struct image *add_known(struct images *images, enum image_kind kind, const struct file_identity *identity,
                               const char *path)
{
	const uint64_t key = key_of(identity, path);
	struct known_image *const known = map_insert(&images->known, &key, NULL);

	known->image = add(images, kind, path);
	known->image->identity = *identity;
	return known->image;
}

static struct image *find_known(const struct images *images, const struct file_identity *identity, const char *path)
{
	const uint64_t key = key_of(identity, path);
	const struct known_image *const known = map_find(&images->known, &key);

	return known && memcmp(&known->image->identity, identity, sizeof(*identity)) == 0 &&
	                       strcmp(known->image->path, path) == 0
	               ? known->image
	               : NULL;
}

static struct image *find_or_add(struct images *images, enum image_kind kind, const struct file_identity *identity,
                                 const char *path)
{
	struct image *const known = find_known(images, identity, path);

	return known ? known : add_known(images, kind, identity, path);
}

static bool is_recorded(const struct images *images)
{
	return images->loader.search.recording.is_set;
}

/* No process of a recording can be asked for the names of its generated code. */
static struct image *generated_image(struct images *images)
{
	struct image *const image = is_recorded(images)
	                                    ? find_or_add(images, IMAGE_OTHER, &(struct file_identity){ 0 }, "[jit]")
	                                    : images->jit;

	image->trouble = TROUBLE_GENERATED;
	return image;
}

static struct image *image_of(struct images *images, const struct mapped_range *range, const char *path)
{
	const bool is_unproven = is_recorded(images) && !range->file.build_id.size;

	/* Most are of a file that has been mapped before. */
	struct image *const known = range->file.build_id.size ? find_known(images, &range->file, path) : NULL;
	if (known && known->kind == IMAGE_FILE)
		return known;
	if (maps_is_anonymous(path) || (is_unproven && text_starts_with(path, "/memfd:")))
		return generated_image(images);
	if (strcmp(path, "[vdso]") == 0) /* there is one for each width of process */
		return find_or_add(
			images, IMAGE_VDSO,
			&(struct file_identity){ .build_id = range->file.build_id, .inode = range->start > UINT32_MAX },
			path);
	if (*path != '/' && (*path == '[' || !is_recorded(images)))
		return find_or_add(images, IMAGE_OTHER, &(struct file_identity){ 0 }, path);

	AUTO_FREE char *bare = maps_bare_path(path);
	struct file_identity identity = range->file;

	identity.offset = identity.build_id.size || !identity.inode ? 0 : range->offset;
	return find_or_add(images, IMAGE_FILE, &identity, bare);
}

struct mapping images_map(struct images *images, const struct mapped_range *range, const char *path, uint64_t since_ns)
{
	struct image *const image = image_of(images, range, path);
	struct mapped_range seen = *range;

	seen.offset = image->kind == IMAGE_FILE ? range->offset : 0;
	if (is_recorded(images))
		recorded_see_mapping(&images->loader.recorded, image->path, &seen);

	return (struct mapping){ range->start, range->end, image == images->jit ? 0 : range->start - seen.offset,
		                 since_ns,     image,      false };
}

struct mapping images_map_data(struct images *images, const struct mapped_range *range, const char *path,
                               uint64_t since_ns)
{
	const bool is_plain = !*path || text_starts_with(path, "//anon") || text_starts_with(path, "/dev/zero") ||
	                      text_starts_with(path, "/anon_hugepage");
	AUTO_FREE char *bare = maps_bare_path(is_plain                           ? "[anon]"
	                                      : text_starts_with(path, "[stack") ? "[stack]"
	                                                                         : path);

	/* The identity keeps it apart from the code of the same path. */
	return (struct mapping){ range->start,
		                 range->end,
		                 0,
		                 since_ns,
		                 find_or_add(images, IMAGE_OTHER, &(struct file_identity){ .generation = UINT64_MAX },
		                             bare),
		                 false };
}

void images_map_kernel(struct images *images, const struct mapped_range *range, const char *path)
{
	if (is_recorded(images))
		recorded_map_kernel(&images->loader.recorded, &images->loader.search.recording, range, path);
}

void images_embed_tables(struct images *images, const void *bytes, size_t size, bool is_file2)
{
	recorded_add_tables(&images->loader.recorded, cursor_over(bytes, size), is_file2);
}

void images_embed_kallsyms(struct images *images, const char *text, size_t size)
{
	free(images->loader.recorded.kallsyms);
	images->loader.recorded.kallsyms = size ? estrndup(text, size) : NULL;
}

/*
 * An inode does not say what is in it. Opening the file showed that it had not changed from `mapped_ns` until then,
 * so the image serves mappings made in between. Any other needs a look of its own, which usually finds a twin.
 */
static bool serves(const struct image *image, uint64_t mapped_ns)
{
	if (image->kind != IMAGE_FILE || image->identity.build_id.size || image->state == IMAGE_UNOPENED)
		return true;
	if (image->trouble == TROUBLE_CHANGED)
		return mapped_ns == image->mapped_ns;
	return mapped_ns >= image->mapped_ns && mapped_ns <= image->asked_ns;
}

/* The subvolumes of a btrfs have one device, and each numbers its inodes anew. Only devices of major 0 can be one. */
static bool has_ambiguous_inodes(struct images *images, dev_t device)
{
	bool added;

	if (major(device) || is_recorded(images))
		return false;

	struct known_device *const known = map_insert(&images->devices, &(uint64_t){ device }, &added);
	AUTO_FREE char *mounts = added ? file_read("/proc/self/mountinfo") : NULL;

	for (char *rest = mounts; rest;) {
		const char *const line = strsep(&rest, "\n");
		AUTO_FREE char *number = easprintf(" 0:%u /", minor(device));

		known->is_btrfs |= strstr(line, number) && strstr(line, " - btrfs ");
	}
	return known->is_btrfs;
}

/* Then each process needs a look of its own, but for the mappings that it has inherited. */
static bool may_be_another_file(struct images *images, const struct image *image, int32_t pid)
{
	return image->kind == IMAGE_FILE && !image->identity.build_id.size && image->state != IMAGE_UNOPENED &&
	       image->witness.pid != pid && has_ambiguous_inodes(images, image->identity.device);
}

struct location images_locate_user(struct images *images, struct mapping *mapping, uint64_t address, int32_t pid,
                                   int32_t tid)
{
	const uint64_t mapped_ns = is_recorded(images) ? 0 : MAX(mapping->since_ns, images->start_ns);
	struct image *image = mapping->image;

	if (!serves(image, mapped_ns))
		image = find_or_add(images, IMAGE_FILE, &image->identity, image->path);
	if (!serves(image, mapped_ns) ||
	    ((!mapping->is_checked || image != mapping->image) && may_be_another_file(images, image, pid)))
		image = add_known(images, IMAGE_FILE, &image->identity, image->path);
	mapping->image = image;
	mapping->is_checked = true;

	struct image *const original = image_original(image);
	original->was_sampled = original->use.is_new = true;
	original->use.address = address;
	original->use.pid = pid;
	original->use.tid = tid;

	const bool retry = image->state == IMAGE_SETTLED && !image->file.stamp &&
	                   (image->trouble == TROUBLE_GONE || trouble_is_passing(image->trouble)) &&
	                   now_ns() - image->asked_ns > RETRY_NS;
	if (image->state == IMAGE_UNOPENED)
		image->mapped_ns = mapped_ns;
	if (image->state == IMAGE_UNOPENED || retry)
		loader_start(&images->loader, image, &(struct witness){ pid, tid, mapping->start, mapping->end });
	return (struct location){ image, address - mapping->bias };
}

bool images_prepare_cfi(struct images *images, struct image *image)
{
	if (image->cfi_state == IMAGE_UNOPENED && image->table.segments.count)
		loader_read_cfi(&images->loader, image);
	return image->cfi_state != IMAGE_LOADING;
}

enum code_read images_read_code(struct images *images, struct image *image, uint64_t offset, uint8_t *bytes)
{
	const struct code_page *const page = code_pages_find(&image->code, offset);
	uint64_t address = offset;

	if (!page && !symtab_to_address(&image->table, &address))
		return CODE_ABSENT;
	if (!page)
		loader_read_code(&images->loader, image, offset);
	if (!page || page->is_loading)
		return CODE_PENDING;
	if (page->bytes)
		memcpy(bytes, page->bytes + (offset - page->offset), CODE_WINDOW);
	return page->bytes ? CODE_READ : CODE_ABSENT;
}

bool images_prepare_variables(struct images *images, struct image *image)
{
	if (image->variables_state == IMAGE_UNOPENED && image->table.segments.count)
		loader_read_variables(&images->loader, image);
	return image->variables_state != IMAGE_LOADING;
}

bool images_kind_is_open(const struct image *image)
{
	return image->state == IMAGE_OPENING && !image->identity.build_id.size &&
	       text_starts_with(image->path, "/memfd:");
}

struct image *images_add_jit(struct images *images, const struct witness *witness, const char *runtime,
                             uint64_t born_ns)
{
	struct image *const image = jit_create(witness, runtime, born_ns);

	if (!images->loader.search.trusts_the_gone)
		image->jit->cursor.access = access_of_stranger();

	vector_push(&images->all, image);
	return image;
}

struct image *images_add_saved(struct images *images, enum image_kind kind, const char *path)
{
	struct image *const image = add(images, kind, path);

	image->state = IMAGE_SETTLED;
	image->is_saved = true;
	image->dso_id = hash_word(image->dso_id, images->all.count);
	return image;
}

void images_look_at_jit(struct images *images, struct image *image, const space *mappings, uint64_t after_ns)
{
	struct jit *const jit = image->jit;

	if (!jit->dump_path && !jit->is_looking && jit->cursor.read_ns < after_ns)
		vector_for_each(mapping, mappings) {
			if (!jit->dump_path && fnmatch("jit-*.dump", mapping->image->name, 0) == 0)
				jit->dump_path = estrdup(mapping->image->path);
			jit->has_jvm |= strcmp(mapping->image->name, "libjvm.so") == 0;
		}
	loader_look_at_jit(&images->loader, image, after_ns);
}

void images_apply_remaps(struct images *images, struct image *image, space *mappings)
{
	vector_for_each(remap, &image->jit->remaps) {
		const struct mapping *const old = space_find(mappings, remap->range.start);

		if (old && old->image->kind == IMAGE_JIT) {
			const struct mapping mapping = images_map(images, &remap->range, remap->path, old->since_ns);

			space_map(mappings, &mapping);
		}
	}
	remaps_deinit(&image->jit->remaps);
}

/* Nothing waits for the thread that reads a recording, so it does this itself. Each module is an image of its own. */
static void read_recorded_kernel(struct images *images)
{
	struct loader *const loader = &images->loader;
	struct symtab *const all = &images->kernel->table;
	size_t kept = 0;

	images->kernel->state = IMAGE_SETTLED;
	images->kernel->trouble = recorded_read_kernel(&loader->recorded, &loader->search, all, &loader->kernel_text);
	vector_for_each(module, &loader->recorded.modules) {
		struct image *const image = images_add_saved(images, IMAGE_KERNEL, module->name);

		image->trouble = recorded_read_module(&loader->recorded, module, all, &image->table);
		space_fill(&images->ksymbols, &(struct mapping){ module->start, module->end, 0, 0, image, false });
	}
	vector_for_each(symbol, &all->symbols)
		if (!symtab_module(all, symbol) || loader->recorded.kallsyms)
			all->symbols.items[kept++] = *symbol;
	all->symbols.count = kept;
}

void images_prepare_kernel(struct images *images)
{
	if (images->kernel->state == IMAGE_UNOPENED && is_recorded(images))
		read_recorded_kernel(images);
	if (images->kernel->state == IMAGE_UNOPENED)
		loader_start(&images->loader, images->kernel, &(struct witness){ 0 });
}

struct location images_locate_kernel(struct images *images, uint64_t address, uint64_t first_ns, uint64_t last_ns)
{
	const struct kernel_text *const text = &images->loader.kernel_text;
	images_prepare_kernel(images);

	const struct mapping *const ksymbol = space_find(&images->ksymbols, address);
	if (ksymbol && ksymbol->since_ns > first_ns)
		return images_stand_in(images, STAND_IN_UNKNOWN);
	if (ksymbol)
		return (struct location){ ksymbol->image, address - ksymbol->bias };
	if (is_recorded(images) || images->kernel->state != IMAGE_SETTLED || images->kernel->trouble ||
	    (address >= text->start && address < text->end))
		return (struct location){ images->kernel, address };

	/* No record tells when a module comes or goes, so each such sample is named by a look that ends after it. */
	if (!images->modules || (images->modules->state == IMAGE_SETTLED && images->modules->asked_ns < last_ns)) {
		images->modules = add(images, IMAGE_MODULES, "[kernel]");
		loader_start(&images->loader, images->modules, &(struct witness){ 0 });
	}
	return (struct location){ images->modules, address };
}

void images_add_ksymbol(struct images *images, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                        uint64_t time_ns)
{
	struct image *const image = add(images, IMAGE_KSYMBOL, "[kernel]");

	image->base = start;
	symtab_add(&image->table,
	           &(struct symbol_source){ .size = end - start, .name = name, .module = is_bpf ? "bpf" : NULL });
	space_map(&images->ksymbols, &(struct mapping){ start, end, start, time_ns, image, false });
}

void images_remove_ksymbol(struct images *images, uint64_t start, uint64_t end)
{
	space_unmap(&images->ksymbols, start, end);
}

bool images_settled(const struct images *images, uint64_t asked_before_ns)
{
	vector_for_each(image, &images->loader.busy)
		if ((*image)->asked_ns < asked_before_ns)
			return false;
	return true;
}

uint64_t images_renamings(const struct images *images)
{
	return images->loader.renamings;
}

static void mark_own(struct images *images)
{
	struct image *const kept[] = { images->jit, images->kernel, images->modules, images->loader.modules };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (kept[i])
			kept[i]->in_use = true;
	for (size_t i = 0; i < STAND_IN_COUNT; i++)
		images->stand_ins[i]->in_use = true;
	vector_for_each(image, &images->loader.busy)
		(*image)->in_use = true;
	space_mark(&images->ksymbols);
	inspector_mark(images->inspector);
	vector_for_each(image, &images->all)
		if ((*image)->in_use)
			image_original(*image)->in_use = true;
}

/* Mappings to come get another image. */
static void disown(struct images *images, const struct image *image)
{
	const uint64_t key = key_of(&image->identity, image->path);
	const struct known_image *const known = map_find(&images->known, &key);

	if (known && known->image == image)
		map_remove(&images->known, &key);
}

static void forget(struct images *images, struct image *image)
{
	disown(images, image);
	inspector_forget(images->inspector, image);
	loader_forget(&images->loader, image);
	image_destroy(image);
}

void images_release_files(struct images *images, bool (*is_running)(void *context, const struct image *image),
                          void *context)
{
	loader_release_files(&images->loader, is_running, context);
	inspector_release_roots(images->inspector);
}

bool images_begin_pruning(struct images *images, uint64_t now, uint64_t rested_ns)
{
	bool any = false;

	mark_own(images);
	vector_for_each(slot, &images->all) {
		struct image *const image = *slot;

		image->sampled_ns = image->was_sampled || !image->sampled_ns ? now : image->sampled_ns;
		image->was_sampled = false;
		if (image->kind != IMAGE_FILE || image->in_use || image->is_pruned || !image->table.symbols.count ||
		    image->sampled_ns + rested_ns > now)
			continue;
		image->wanted_symbols = ecalloc(image->table.symbols.count, sizeof(bool));
		any = true;
	}
	return any;
}

void images_finish_pruning(struct images *images)
{
	vector_for_each(image, &images->all)
		if (image_original(*image)->wanted_symbols)
			disown(images, *image);
	vector_for_each(image, &images->all) {
		if (!(*image)->wanted_symbols)
			continue;
		loader_forget(&images->loader, *image);
		loader_rename(&images->loader, *image);
		image_prune(*image);
	}
}

void images_sweep(struct images *images)
{
	size_t kept = 0;

	mark_own(images);
	vector_for_each(image, &images->all) {
		if ((*image)->in_use) {
			(*image)->in_use = false;
			images->all.items[kept++] = *image;
		} else {
			forget(images, *image);
		}
	}
	images->all.count = kept;
}

void images_list_unproven(const struct images *images, string_vector *names)
{
	vector_for_each(image, &images->all)
		if ((*image)->file.is_unproven && !(*image)->twin)
			vector_push(names, estrdup((*image)->name));
}

size_t images_count(const struct images *images)
{
	return images->all.count;
}
