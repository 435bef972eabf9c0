#include "symbols/dso/dso_cache.h"

#include <fnmatch.h>
#include <sys/sysmacros.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/dso/loader.h"
#include "symbols/find/proc_maps.h"

/* A file that could not be reached through one process is tried through another, but no more often than this. */
#define RETRY_NS (200 * MILLISECOND)

struct known_dso {
	uint64_t key; /* a hash of the identity and the path */
	struct dso *dso;
};

struct known_device {
	uint64_t device;
	bool is_btrfs;
};

struct dso_cache {
	struct loader loader;
	struct annotation_cache *annotations;
	uint64_t start_ns;
	VECTOR(struct dso *) all;
	struct map known, devices;
	struct dso *pseudo_dsos[PSEUDO_COUNT], *jit, *kernel;
	struct dso *modules; /* the latest look at them */
	address_space ksymbols;
};

static struct dso *add(struct dso_cache *dsos, enum dso_kind kind, const char *path)
{
	struct dso *const dso = dso_create(kind, path);

	vector_push(&dsos->all, dso);
	return dso;
}

struct dso_cache *dso_cache_create(struct workers *workers, const struct search_paths *search)
{
	struct dso_cache *const dsos = ecalloc(1, sizeof(*dsos));

	loader_init(&dsos->loader, workers, search);
	map_init(&dsos->known, sizeof(uint64_t), sizeof(struct known_dso));
	map_init(&dsos->devices, sizeof(uint64_t), sizeof(struct known_device));
	dsos->start_ns = now_ns();
	dsos->pseudo_dsos[PSEUDO_UNKNOWN] = add(dsos, DSO_OTHER, "[unknown]");
	dsos->pseudo_dsos[PSEUDO_UNKNOWN]->dso_error = DSO_ERROR_UNMAPPED;
	dsos->pseudo_dsos[PSEUDO_FOLDED] = add(dsos, DSO_LABEL, "[folded]");
	dsos->pseudo_dsos[PSEUDO_GUEST_USER] = add(dsos, DSO_LABEL, "[guest]");
	dsos->pseudo_dsos[PSEUDO_GUEST_KERNEL] = add(dsos, DSO_LABEL, "[guest-kernel]");
	dsos->pseudo_dsos[PSEUDO_HYPERVISOR] = add(dsos, DSO_LABEL, "[hypervisor]");
	dsos->pseudo_dsos[PSEUDO_WAIT] = add(dsos, DSO_LABEL, "[off-cpu]");
	dsos->pseudo_dsos[PSEUDO_UNSAMPLED] = add(dsos, DSO_LABEL, "[unsampled]");
	dsos->jit = add(dsos, DSO_JIT, "[jit]");
	dsos->jit->dso_error = DSO_ERROR_GENERATED;
	dsos->kernel = add(dsos, DSO_KERNEL, "[kernel]");
	dsos->annotations = annotation_cache_create(&dsos->loader, dsos->kernel);
	return dsos;
}

void dso_cache_destroy(struct dso_cache *dsos)
{
	if (!dsos)
		return;
	dsos->loader.workers = NULL; /* they have been destroyed */
	annotation_cache_destroy(dsos->annotations);
	vector_for_each(dso, &dsos->all)
		dso_destroy(*dso);
	vector_deinit(&dsos->all);
	vector_deinit(&dsos->ksymbols);
	map_deinit(&dsos->known);
	map_deinit(&dsos->devices);
	loader_deinit(&dsos->loader);
	free(dsos);
}

struct annotation_cache *dso_cache_annotations(const struct dso_cache *dsos)
{
	return dsos->annotations;
}

struct dso_offset dso_cache_pseudo(const struct dso_cache *dsos, enum pseudo_dso which)
{
	return (struct dso_offset){ .dso = dsos->pseudo_dsos[which] };
}

static uint64_t key_of(const struct file_identity *identity, const char *path)
{
	return hash_slot(identity, sizeof(*identity)) << 32 | hash_slot(path, strlen(path));
}

/* A new DSO, which takes the place of any other with this identity and path for mappings to come. */
static struct dso *add_known(struct dso_cache *dsos, enum dso_kind kind, const struct file_identity *identity,
                             const char *path)
{
	const uint64_t key = key_of(identity, path);
	struct known_dso *const known = map_insert(&dsos->known, &key, NULL);

	known->dso = add(dsos, kind, path);
	known->dso->identity = *identity;
	return known->dso;
}

static struct dso *find_known(const struct dso_cache *dsos, const struct file_identity *identity, const char *path)
{
	const uint64_t key = key_of(identity, path);
	const struct known_dso *const known = map_find(&dsos->known, &key);

	return known && memcmp(&known->dso->identity, identity, sizeof(*identity)) == 0 &&
	                       strcmp(known->dso->path, path) == 0
	               ? known->dso
	               : NULL;
}

static struct dso *find_or_add(struct dso_cache *dsos, enum dso_kind kind, const struct file_identity *identity,
                               const char *path)
{
	struct dso *const known = find_known(dsos, identity, path);

	return known ? known : add_known(dsos, kind, identity, path);
}

static bool is_recorded(const struct dso_cache *dsos)
{
	return dsos->loader.search.recording.is_set;
}

/* No process of a recording can be asked for the names of its generated code. */
static struct dso *generated_dso(struct dso_cache *dsos)
{
	struct dso *const dso =
		is_recorded(dsos) ? find_or_add(dsos, DSO_OTHER, &(struct file_identity){ 0 }, "[jit]") : dsos->jit;

	dso->dso_error = DSO_ERROR_GENERATED;
	return dso;
}

static struct dso *dso_of(struct dso_cache *dsos, const struct mapped_range *range, const char *path)
{
	const bool is_unproven = is_recorded(dsos) && !range->file.build_id.size;

	/* Most are of a file that has been mapped before. */
	struct dso *const known = range->file.build_id.size ? find_known(dsos, &range->file, path) : NULL;
	if (known && known->kind == DSO_FILE)
		return known;
	if (proc_maps_is_anonymous(path) || (is_unproven && text_starts_with(path, "/memfd:")))
		return generated_dso(dsos);
	if (strcmp(path, "[vdso]") == 0) /* there is one for each width of process */
		return find_or_add(
			dsos, DSO_VDSO,
			&(struct file_identity){ .build_id = range->file.build_id, .inode = range->start > UINT32_MAX },
			path);
	if (*path != '/' && (*path == '[' || !is_recorded(dsos)))
		return find_or_add(dsos, DSO_OTHER, &(struct file_identity){ 0 }, path);

	AUTO_FREE char *bare = proc_maps_bare_path(path);
	struct file_identity identity = range->file;

	identity.offset = identity.build_id.size || !identity.inode ? 0 : range->offset;
	return find_or_add(dsos, DSO_FILE, &identity, bare);
}

struct mapping dso_cache_map(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                             uint64_t since_ns)
{
	struct dso *const dso = dso_of(dsos, range, path);
	struct mapped_range seen = *range;

	seen.offset = dso->kind == DSO_FILE ? range->offset : 0;
	if (is_recorded(dsos))
		recorded_see_mapping(&dsos->loader.recorded, dso->path, &seen);

	return (struct mapping){ range->start, range->end, dso == dsos->jit ? 0 : range->start - seen.offset,
		                 since_ns,     dso,        false };
}

struct mapping dso_cache_map_data(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                                  uint64_t since_ns)
{
	const bool is_plain = !*path || text_starts_with(path, "//anon") || text_starts_with(path, "/dev/zero") ||
	                      text_starts_with(path, "/anon_hugepage");
	AUTO_FREE char *bare = proc_maps_bare_path(is_plain                           ? "[anon]"
	                                           : text_starts_with(path, "[stack") ? "[stack]"
	                                                                              : path);

	/* The identity keeps it apart from the code of the same path. */
	return (struct mapping){ range->start,
		                 range->end,
		                 0,
		                 since_ns,
		                 find_or_add(dsos, DSO_OTHER, &(struct file_identity){ .generation = UINT64_MAX },
		                             bare),
		                 false };
}

void dso_cache_map_kernel(struct dso_cache *dsos, const struct mapped_range *range, const char *path)
{
	if (is_recorded(dsos))
		recorded_map_kernel(&dsos->loader.recorded, &dsos->loader.search.recording, range, path);
}

void dso_cache_embed_tables(struct dso_cache *dsos, const void *bytes, size_t size, bool is_file2)
{
	recorded_add_tables(&dsos->loader.recorded, cursor_over(bytes, size), is_file2);
}

void dso_cache_embed_kallsyms(struct dso_cache *dsos, const char *text, size_t size)
{
	free(dsos->loader.recorded.kallsyms);
	dsos->loader.recorded.kallsyms = size ? estrndup(text, size) : NULL;
}

/*
 * An inode does not say what is in it. Opening the file showed that it had not changed from `mapped_ns` until then,
 * so the DSO serves mappings made in between. Any other needs a look of its own, which usually finds a twin.
 */
static bool serves(const struct dso *dso, uint64_t mapped_ns)
{
	if (dso->kind != DSO_FILE || dso->identity.build_id.size || dso->state == DSO_UNOPENED)
		return true;
	if (dso->dso_error == DSO_ERROR_CHANGED)
		return mapped_ns == dso->mapped_ns;
	return mapped_ns >= dso->mapped_ns && mapped_ns <= dso->asked_ns;
}

/* The subvolumes of a btrfs have one device, and each numbers its inodes anew. Only devices of major 0 can be one. */
static bool has_ambiguous_inodes(struct dso_cache *dsos, dev_t device)
{
	bool added;

	if (major(device) || is_recorded(dsos))
		return false;

	struct known_device *const known = map_insert(&dsos->devices, &(uint64_t){ device }, &added);
	AUTO_FREE char *mounts = added ? file_read("/proc/self/mountinfo") : NULL;

	for (char *rest = mounts; rest;) {
		const char *const line = strsep(&rest, "\n");
		AUTO_FREE char *number = easprintf(" 0:%u /", minor(device));

		known->is_btrfs |= strstr(line, number) && strstr(line, " - btrfs ");
	}
	return known->is_btrfs;
}

/* Then each process needs a look of its own, but for the mappings that it has inherited. */
static bool may_be_another_file(struct dso_cache *dsos, const struct dso *dso, int32_t pid)
{
	return dso->kind == DSO_FILE && !dso->identity.build_id.size && dso->state != DSO_UNOPENED &&
	       dso->owner.pid != pid && has_ambiguous_inodes(dsos, dso->identity.device);
}

struct dso_offset dso_cache_locate_user(struct dso_cache *dsos, struct mapping *mapping, uint64_t address, int32_t pid,
                                        int32_t tid)
{
	const uint64_t mapped_ns = is_recorded(dsos) ? 0 : MAX(mapping->since_ns, dsos->start_ns);
	struct dso *dso = mapping->dso;

	if (!serves(dso, mapped_ns))
		dso = find_or_add(dsos, DSO_FILE, &dso->identity, dso->path);
	if (!serves(dso, mapped_ns) ||
	    ((!mapping->is_checked || dso != mapping->dso) && may_be_another_file(dsos, dso, pid)))
		dso = add_known(dsos, DSO_FILE, &dso->identity, dso->path);
	mapping->dso = dso;
	mapping->is_checked = true;

	struct dso *const canonical = dso_canonical(dso);
	canonical->was_sampled = canonical->use.is_new = true;
	canonical->use.address = address;
	canonical->use.pid = pid;
	canonical->use.tid = tid;

	const bool retry = dso->state == DSO_SETTLED && !dso->file.stamp &&
	                   (dso->dso_error == DSO_ERROR_GONE || dso_error_is_transient(dso->dso_error)) &&
	                   now_ns() - dso->asked_ns > RETRY_NS;
	if (dso->state == DSO_UNOPENED)
		dso->mapped_ns = mapped_ns;
	if (dso->state == DSO_UNOPENED || retry)
		loader_start(&dsos->loader, dso, &(struct mapping_owner){ pid, tid, mapping->start, mapping->end });
	return (struct dso_offset){ dso, address - mapping->bias };
}

bool dso_cache_prepare_cfi(struct dso_cache *dsos, struct dso *dso)
{
	if (dso->cfi_state == DSO_UNOPENED && dso->table.segments.count)
		loader_read_cfi(&dsos->loader, dso);
	return dso->cfi_state != DSO_LOADING;
}

enum code_read dso_cache_read_code(struct dso_cache *dsos, struct dso *dso, uint64_t offset, uint8_t *bytes)
{
	const struct code_page *const page = code_pages_find(&dso->code, offset);
	uint64_t address = offset;

	if (!page && !symtab_to_address(&dso->table, &address))
		return CODE_ABSENT;
	if (!page)
		loader_read_code(&dsos->loader, dso, offset);
	if (!page || page->is_loading)
		return CODE_PENDING;
	if (page->bytes)
		memcpy(bytes, page->bytes + (offset - page->offset), CODE_WINDOW);
	return page->bytes ? CODE_READ : CODE_ABSENT;
}

bool dso_cache_prepare_variables(struct dso_cache *dsos, struct dso *dso)
{
	if (dso->variables_state == DSO_UNOPENED && dso->table.segments.count)
		loader_read_variables(&dsos->loader, dso);
	return dso->variables_state != DSO_LOADING;
}

bool dso_cache_kind_is_open(const struct dso *dso)
{
	return dso->state == DSO_OPENING && !dso->identity.build_id.size && text_starts_with(dso->path, "/memfd:");
}

struct dso *dso_cache_add_jit(struct dso_cache *dsos, const struct mapping_owner *owner, const char *runtime,
                              uint64_t born_ns)
{
	struct dso *const dso = jit_create(owner, runtime, born_ns);

	if (!dsos->loader.search.trusts_the_gone)
		dso->jit->cursor.access = access_of_stranger();

	vector_push(&dsos->all, dso);
	return dso;
}

struct dso *dso_cache_add_saved(struct dso_cache *dsos, enum dso_kind kind, const char *path)
{
	struct dso *const dso = add(dsos, kind, path);

	dso->state = DSO_SETTLED;
	dso->is_saved = true;
	dso->dso_id = hash_word(dso->dso_id, dsos->all.count);
	return dso;
}

void dso_cache_poll_jit(struct dso_cache *dsos, struct dso *dso, const address_space *mappings, uint64_t after_ns)
{
	struct jit *const jit = dso->jit;

	if (!jit->dump_path && !jit->is_looking && jit->cursor.read_ns < after_ns)
		vector_for_each(mapping, mappings) {
			if (!jit->dump_path && fnmatch("jit-*.dump", mapping->dso->name, 0) == 0)
				jit->dump_path = estrdup(mapping->dso->path);
			jit->has_jvm |= strcmp(mapping->dso->name, "libjvm.so") == 0;
		}
	loader_poll_jit(&dsos->loader, dso, after_ns);
}

void dso_cache_apply_remaps(struct dso_cache *dsos, struct dso *dso, address_space *mappings)
{
	vector_for_each(remap, &dso->jit->remaps) {
		const struct mapping *const old = address_space_find(mappings, remap->range.start);

		if (old && old->dso->kind == DSO_JIT) {
			const struct mapping mapping = dso_cache_map(dsos, &remap->range, remap->path, old->since_ns);

			address_space_map(mappings, &mapping);
		}
	}
	remaps_deinit(&dso->jit->remaps);
}

/* Nothing waits for the thread that reads a recording, so it does this itself. Each module is a DSO of its own. */
static void read_recorded_kernel(struct dso_cache *dsos)
{
	struct loader *const loader = &dsos->loader;
	struct symtab *const all = &dsos->kernel->table;
	size_t kept = 0;

	dsos->kernel->state = DSO_SETTLED;
	dsos->kernel->dso_error = recorded_read_kernel(&loader->recorded, &loader->search, all, &loader->kernel_text);
	vector_for_each(module, &loader->recorded.modules) {
		struct dso *const dso = dso_cache_add_saved(dsos, DSO_KERNEL, module->name);

		dso->dso_error = recorded_read_module(&loader->recorded, module, all, &dso->table);
		address_space_fill(&dsos->ksymbols, &(struct mapping){ module->start, module->end, 0, 0, dso, false });
	}
	vector_for_each(symbol, &all->symbols)
		if (!symtab_module(all, symbol) || loader->recorded.kallsyms)
			all->symbols.items[kept++] = *symbol;
	all->symbols.count = kept;
}

void dso_cache_prepare_kernel(struct dso_cache *dsos)
{
	if (dsos->kernel->state == DSO_UNOPENED && is_recorded(dsos))
		read_recorded_kernel(dsos);
	if (dsos->kernel->state == DSO_UNOPENED)
		loader_start(&dsos->loader, dsos->kernel, &(struct mapping_owner){ 0 });
}

struct dso_offset dso_cache_locate_kernel(struct dso_cache *dsos, uint64_t address, uint64_t first_ns, uint64_t last_ns)
{
	const struct kernel_text *const text = &dsos->loader.kernel_text;
	dso_cache_prepare_kernel(dsos);

	const struct mapping *const ksymbol = address_space_find(&dsos->ksymbols, address);
	if (ksymbol && ksymbol->since_ns > first_ns)
		return dso_cache_pseudo(dsos, PSEUDO_UNKNOWN);
	if (ksymbol)
		return (struct dso_offset){ ksymbol->dso, address - ksymbol->bias };
	if (is_recorded(dsos) || dsos->kernel->state != DSO_SETTLED || dsos->kernel->dso_error ||
	    (address >= text->start && address < text->end))
		return (struct dso_offset){ dsos->kernel, address };

	/* No record tells when a module comes or goes, so each such sample is named by a look that ends after it. */
	if (!dsos->modules || (dsos->modules->state == DSO_SETTLED && dsos->modules->asked_ns < last_ns)) {
		dsos->modules = add(dsos, DSO_MODULES, "[kernel]");
		loader_start(&dsos->loader, dsos->modules, &(struct mapping_owner){ 0 });
	}
	return (struct dso_offset){ dsos->modules, address };
}

void dso_cache_add_ksymbol(struct dso_cache *dsos, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                           uint64_t time_ns)
{
	struct dso *const dso = add(dsos, DSO_KSYMBOL, "[kernel]");

	dso->base = start;
	symtab_add(&dso->table,
	           &(struct symbol_source){ .size = end - start, .name = name, .module = is_bpf ? "bpf" : NULL });
	address_space_map(&dsos->ksymbols, &(struct mapping){ start, end, start, time_ns, dso, false });
}

void dso_cache_remove_ksymbol(struct dso_cache *dsos, uint64_t start, uint64_t end)
{
	address_space_unmap(&dsos->ksymbols, start, end);
}

bool dso_cache_settled(const struct dso_cache *dsos, uint64_t asked_before_ns)
{
	vector_for_each(dso, &dsos->loader.busy)
		if ((*dso)->asked_ns < asked_before_ns)
			return false;
	return true;
}

uint64_t dso_cache_renamings(const struct dso_cache *dsos)
{
	return dsos->loader.renamings;
}

static void mark_own(struct dso_cache *dsos)
{
	struct dso *const kept[] = { dsos->jit, dsos->kernel, dsos->modules, dsos->loader.modules };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (kept[i])
			kept[i]->in_use = true;
	for (size_t i = 0; i < PSEUDO_COUNT; i++)
		dsos->pseudo_dsos[i]->in_use = true;
	vector_for_each(dso, &dsos->loader.busy)
		(*dso)->in_use = true;
	address_space_mark(&dsos->ksymbols);
	annotation_cache_mark(dsos->annotations);
	vector_for_each(dso, &dsos->all)
		if ((*dso)->in_use)
			dso_canonical(*dso)->in_use = true;
}

/* Mappings to come get another DSO. */
static void disown(struct dso_cache *dsos, const struct dso *dso)
{
	const uint64_t key = key_of(&dso->identity, dso->path);
	const struct known_dso *const known = map_find(&dsos->known, &key);

	if (known && known->dso == dso)
		map_remove(&dsos->known, &key);
}

static void forget(struct dso_cache *dsos, struct dso *dso)
{
	disown(dsos, dso);
	annotation_cache_forget(dsos->annotations, dso);
	loader_forget(&dsos->loader, dso);
	dso_destroy(dso);
}

void dso_cache_release_files(struct dso_cache *dsos, bool (*is_running)(void *context, const struct dso *dso),
                             void *context)
{
	loader_release_files(&dsos->loader, is_running, context);
	annotation_cache_release_roots(dsos->annotations);
}

bool dso_cache_begin_pruning(struct dso_cache *dsos, uint64_t now, uint64_t rested_ns)
{
	bool any = false;

	mark_own(dsos);
	vector_for_each(slot, &dsos->all) {
		struct dso *const dso = *slot;

		dso->sampled_ns = dso->was_sampled || !dso->sampled_ns ? now : dso->sampled_ns;
		dso->was_sampled = false;
		if (dso->kind != DSO_FILE || dso->in_use || dso->is_pruned || !dso->table.symbols.count ||
		    dso->sampled_ns + rested_ns > now)
			continue;
		dso->wanted_symbols = ecalloc(dso->table.symbols.count, sizeof(bool));
		any = true;
	}
	return any;
}

void dso_cache_finish_pruning(struct dso_cache *dsos)
{
	vector_for_each(dso, &dsos->all)
		if (dso_canonical(*dso)->wanted_symbols)
			disown(dsos, *dso);
	vector_for_each(dso, &dsos->all) {
		if (!(*dso)->wanted_symbols)
			continue;
		loader_forget(&dsos->loader, *dso);
		loader_rename(&dsos->loader, *dso);
		dso_prune(*dso);
	}
}

void dso_cache_sweep(struct dso_cache *dsos)
{
	size_t kept = 0;

	mark_own(dsos);
	vector_for_each(dso, &dsos->all) {
		if ((*dso)->in_use) {
			(*dso)->in_use = false;
			dsos->all.items[kept++] = *dso;
		} else {
			forget(dsos, *dso);
		}
	}
	dsos->all.count = kept;
}

void dso_cache_list_unproven(const struct dso_cache *dsos, string_vector *names)
{
	vector_for_each(dso, &dsos->all)
		if ((*dso)->file.is_unproven && !(*dso)->canonical)
			vector_push(names, estrdup((*dso)->name));
}

size_t dso_cache_count(const struct dso_cache *dsos)
{
	return dsos->all.count;
}
