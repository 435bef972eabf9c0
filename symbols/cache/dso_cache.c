#include "symbols/cache/dso_cache.h"

#include <sys/sysmacros.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/find/proc_maps.h"
#include "symbols/kinds/file.h"
#include "symbols/kinds/jit.h"
#include "symbols/kinds/vdso.h"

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
	struct dso_pool *pool;
	struct annotation_cache *annotations;
	struct file_dsos files;
	struct kernel kernel;
	struct map known, devices;
	struct dso *pseudo[PSEUDO_COUNT], *generated;
	uint64_t start_ns;

	bool is_recording;
	struct simpleperf_tables tables; /* empty unless `is_recording`, as is `recorded_kernel` */
	struct recorded_kernel recorded_kernel;
};

static struct dso *add(struct dso_cache *dsos, struct dso_config config)
{
	if (config.kind == DSO_FILE) {
		config.ops = dsos->is_recording ? &recorded_file_ops : &running_file_ops;
		config.data = &dsos->files;
	} else if (config.kind == DSO_VDSO) {
		config.ops = dsos->is_recording ? &recorded_vdso_ops : &running_vdso_ops;
		config.data = &dsos->tables;
	}
	return dso_create(dsos->pool, &config);
}

struct dso_cache *dso_cache_create(struct workers *workers, const struct search_paths *search,
                                   const struct code_origin *origin, const struct recorded_symbols *recorded)
{
	static const struct dso_config pseudo[PSEUDO_COUNT] = {
		[PSEUDO_UNKNOWN] = { DSO_OTHER, .path = "[unknown]", .error = DSO_ERROR_UNMAPPED },
		[PSEUDO_FOLDED] = { DSO_LABEL, .path = "[folded]" },
		[PSEUDO_GUEST_USER] = { DSO_LABEL, .path = "[guest]" },
		[PSEUDO_GUEST_KERNEL] = { DSO_LABEL, .path = "[guest-kernel]" },
		[PSEUDO_HYPERVISOR] = { DSO_LABEL, .path = "[hypervisor]" },
		[PSEUDO_SKID] = { DSO_LABEL, .path = "[skid]" },
		[PSEUDO_WAIT] = { DSO_LABEL, .path = "[off-cpu]" },
		[PSEUDO_UNSAMPLED] = { DSO_LABEL, .path = "[unsampled]" },
	};
	struct dso_cache *const dsos = ecalloc(1, sizeof(*dsos));

	dsos->pool = dso_pool_create(workers, search, origin);
	dsos->start_ns = now_ns();
	dsos->is_recording = recorded;
	map_init(&dsos->known, sizeof(uint64_t), sizeof(struct known_dso));
	map_init(&dsos->devices, sizeof(uint64_t), sizeof(struct known_device));
	simpleperf_tables_init(&dsos->tables);
	if (recorded) {
		simpleperf_tables_add(&dsos->tables, recorded->tables, false);
		simpleperf_tables_add(&dsos->tables, recorded->tables2, true);
		recorded_kernel_init(&dsos->recorded_kernel, &dsos->tables, (const char *)recorded->kallsyms.next,
		                     recorded->kallsyms.left);
		dsos->recorded_kernel.kcore_path = recorded->kcore_path ? estrdup(recorded->kcore_path) : NULL;
	}
	for (size_t i = 0; i < PSEUDO_COUNT; i++)
		dsos->pseudo[i] = add(dsos, pseudo[i]);

	/* No process of a recording can be asked for the names of its generated code. */
	dsos->generated = add(dsos, (struct dso_config){ recorded ? DSO_OTHER : DSO_JIT, .path = "[jit]",
	                                                 .error = DSO_ERROR_GENERATED });
	file_dsos_init(&dsos->files, &dsos->tables);
	kernel_init(&dsos->kernel, dsos->pool, recorded ? &dsos->recorded_kernel : NULL);
	dsos->annotations = annotation_cache_create(workers, dsos->kernel.dso);
	return dsos;
}

void dso_cache_destroy(struct dso_cache *dsos)
{
	if (!dsos)
		return;
	annotation_cache_destroy(dsos->annotations);
	dso_pool_destroy(dsos->pool);
	kernel_deinit(&dsos->kernel);
	file_dsos_deinit(&dsos->files);
	recorded_kernel_deinit(&dsos->recorded_kernel);
	simpleperf_tables_deinit(&dsos->tables);
	map_deinit(&dsos->known);
	map_deinit(&dsos->devices);
	free(dsos);
}

struct dso_pool *dso_cache_pool(const struct dso_cache *dsos)
{
	return dsos->pool;
}

struct kernel *dso_cache_kernel(struct dso_cache *dsos)
{
	return &dsos->kernel;
}

struct annotation_cache *dso_cache_annotations(const struct dso_cache *dsos)
{
	return dsos->annotations;
}

struct dso *dso_cache_pseudo(const struct dso_cache *dsos, enum pseudo_dso which)
{
	return dsos->pseudo[which];
}

static uint64_t key_of(const struct file_identity *identity, const char *path)
{
	return hash_slot(identity, sizeof(*identity)) << 32 | hash_slot(path, strlen(path));
}

/* Creates a DSO. Later mappings with this identity and path get it in place of any older one. */
static struct dso *add_known(struct dso_cache *dsos, enum dso_kind kind, const struct file_identity *identity,
                             const char *path)
{
	const uint64_t key = key_of(identity, path);
	struct known_dso *const known = map_insert(&dsos->known, &key, NULL);

	known->dso = add(dsos, (struct dso_config){ kind, .path = path, .identity = *identity });
	return known->dso;
}

static struct dso *find_known(const struct dso_cache *dsos, const struct file_identity *identity, const char *path)
{
	const uint64_t key = key_of(identity, path);
	const struct known_dso *const known = map_find(&dsos->known, &key);

	return known && memcmp(&dso_wanted(known->dso)->identity, identity, sizeof(*identity)) == 0 &&
	                       strcmp(dso_path(known->dso), path) == 0
	               ? known->dso
	               : NULL;
}

static struct dso *find_or_add(struct dso_cache *dsos, enum dso_kind kind, const struct file_identity *identity,
                               const char *path)
{
	struct dso *const known = find_known(dsos, identity, path);

	return known ? known : add_known(dsos, kind, identity, path);
}

static struct dso *dso_of(struct dso_cache *dsos, const struct mapped_range *range, const char *path)
{
	const bool is_unproven = dsos->is_recording && !range->file.build_id.size;

	/* Most mappings are of a file that has been mapped before. */
	struct dso *const known = range->file.build_id.size ? find_known(dsos, &range->file, path) : NULL;
	if (known && dso_kind(known) == DSO_FILE)
		return known;
	if (proc_maps_is_anonymous(path) || (is_unproven && text_starts_with(path, "/memfd:")))
		return dsos->generated;
	if (strcmp(path, "[vdso]") == 0) /* 32-bit and 64-bit processes each have their own */
		return find_or_add(
			dsos, DSO_VDSO,
			&(struct file_identity){ .build_id = range->file.build_id, .inode = range->start > UINT32_MAX },
			path);
	if (*path != '/' && (*path == '[' || !dsos->is_recording))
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

	seen.offset = dso_kind(dso) == DSO_FILE ? range->offset : 0;
	if (dsos->is_recording)
		simpleperf_tables_see_mapping(&dsos->tables, dso_path(dso), &seen);

	const bool offsets_are_addresses = dso == dsos->generated && !dsos->is_recording;
	return (struct mapping){ .start = range->start,
		                 .end = range->end,
		                 .bias = offsets_are_addresses ? 0 : range->start - seen.offset,
		                 .since_ns = since_ns,
		                 .dso = dso };
}

struct mapping dso_cache_map_data(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                                  uint64_t since_ns)
{
	const bool is_anonymous = !*path || text_starts_with(path, "//anon") || text_starts_with(path, "/dev/zero") ||
	                          text_starts_with(path, "/anon_hugepage");
	AUTO_FREE char *bare = proc_maps_bare_path(is_anonymous                       ? "[anon]"
	                                           : text_starts_with(path, "[stack") ? "[stack]"
	                                                                              : path);

	/* The made-up identity keeps this DSO apart from the one for the code of the same path. */
	struct dso *const dso = find_or_add(dsos, DSO_OTHER, &(struct file_identity){ .generation = UINT64_MAX }, bare);
	return (struct mapping){ .start = range->start, .end = range->end, .since_ns = since_ns, .dso = dso };
}

void dso_cache_map_kernel(struct dso_cache *dsos, const struct mapped_range *range, const char *path)
{
	if (dsos->is_recording)
		recorded_kernel_map(&dsos->recorded_kernel, range, path);
}

void dso_cache_apply_remaps(struct dso_cache *dsos, struct dso *jit, address_space *mappings)
{
	remap_vector remaps = jit_take_remaps(jit);

	vector_for_each(remap, &remaps) {
		const struct mapping *const old = address_space_find(mappings, remap->range.start);

		if (old && dso_is_generated(old->dso)) {
			const struct mapping mapping = dso_cache_map(dsos, &remap->range, remap->path, old->since_ns);

			address_space_map(mappings, &mapping);
		}
	}
	remaps_deinit(&remaps);
}

/* The subvolumes of a btrfs share a device, and each numbers its inodes anew. A btrfs device has the major number 0. */
static bool has_ambiguous_inodes(struct dso_cache *dsos, dev_t device)
{
	bool added;

	if (major(device) || dsos->is_recording)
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

/*
 * Whether a DSO that is known only by its inode holds the code of a mapping made at this time. Opening the file showed
 * that it had not changed since its first mapping, so the DSO is valid for mappings made in between.
 */
static bool is_valid_for(const struct dso *dso, uint64_t mapped_ns)
{
	const uint64_t first_ns = dso_wanted(dso)->mapped_ns;

	if (dso_state(dso) == DSO_UNLOADED)
		return true;
	if (dso_error(dso) == DSO_ERROR_CHANGED)
		return mapped_ns == first_ns;
	return mapped_ns >= first_ns && mapped_ns <= dso_requested_ns(dso);
}

/*
 * Returns the DSO to use for a mapping whose file is known only by its inode. If the mapping's DSO is not valid for it,
 * it gets a new one, which usually turns out to hold the same code. Where inodes are ambiguous, each process gets a new
 * DSO too, except for mappings that it has inherited.
 */
static struct dso *check_inode(struct dso_cache *dsos, const struct mapping *mapping, uint64_t mapped_ns, int32_t pid)
{
	const struct file_identity *const identity = &dso_wanted(mapping->dso)->identity;
	const char *const path = dso_path(mapping->dso);
	struct dso *const dso =
		is_valid_for(mapping->dso, mapped_ns) ? mapping->dso : find_or_add(dsos, DSO_FILE, identity, path);
	const bool may_be_another_file = (!mapping->is_checked || dso != mapping->dso) &&
	                                 dso_state(dso) != DSO_UNLOADED && dso_wanted(dso)->owner.pid != pid &&
	                                 has_ambiguous_inodes(dsos, identity->device);

	return dso_kind(dso) == DSO_FILE && (may_be_another_file || !is_valid_for(dso, mapped_ns))
	               ? add_known(dsos, DSO_FILE, identity, path)
	               : dso;
}

static bool should_load(const struct dso *dso)
{
	const enum dso_error error = dso_error(dso);

	return dso_state(dso) == DSO_UNLOADED ||
	       ((error == DSO_ERROR_GONE || dso_error_is_transient(error)) && dso_state(dso) == DSO_LOADED &&
	        !dso_located(dso)->stamp && now_ns() - dso_requested_ns(dso) > RETRY_NS);
}

/* Gives the mapping the DSO of the file that it really has, and starts to read that. */
static void check_mapping(struct dso_cache *dsos, struct mapping *mapping, struct dso_use use)
{
	const uint64_t mapped_ns = dsos->is_recording ? 0 : MAX(mapping->since_ns, dsos->start_ns);

	if (!dso_wanted(mapping->dso)->identity.build_id.size && dso_kind(mapping->dso) == DSO_FILE)
		mapping->dso = check_inode(dsos, mapping, mapped_ns, use.pid);
	mapping->is_checked = true;
	dso_note_use(mapping->dso, use);
	if (should_load(mapping->dso))
		dso_load(mapping->dso, &(struct mapping_owner){ use.pid, use.tid, mapping->start, mapping->end },
		         mapped_ns);
}

struct dso_offset dso_cache_locate_user(struct dso_cache *dsos, struct mapping *mapping, uint64_t address, int32_t pid,
                                        int32_t tid)
{
	const struct dso_use use = { address, pid, tid };

	if (!mapping->is_checked || !dso_note_use(mapping->dso, use))
		check_mapping(dsos, mapping, use);
	return (struct dso_offset){ mapping->dso, address - mapping->bias };
}

struct dso_offset dso_cache_locate_kernel(struct dso_cache *dsos, uint64_t address, uint64_t first_ns, uint64_t last_ns)
{
	const struct dso_offset found = kernel_locate(&dsos->kernel, address, first_ns, last_ns);

	return found.dso ? found : (struct dso_offset){ dsos->pseudo[PSEUDO_UNKNOWN], 0 };
}

bool dso_cache_is_idle(const struct dso_cache *dsos, uint64_t requested_before_ns)
{
	return loader_is_done(dso_pool_loader(dsos->pool), requested_before_ns) &&
	       annotation_cache_is_idle(dsos->annotations);
}

void dso_cache_release_files(struct dso_cache *dsos, dso_is_running_function *is_running, void *context)
{
	dso_pool_release_files(dsos->pool, is_running, context);
	annotation_cache_release_parsers(dsos->annotations);
}

void dso_cache_begin_sweep(struct dso_cache *dsos, uint64_t now, uint64_t idle_ns)
{
	for (size_t i = 0; i < PSEUDO_COUNT; i++)
		dso_mark_whole(dsos->pseudo[i]);
	dso_mark_whole(dsos->generated);
	kernel_mark(&dsos->kernel);
	annotation_cache_mark(dsos->annotations);
	dso_pool_begin_sweep(dsos->pool, now, idle_ns);
}

/* DSOs that will be freed or pruned are forgotten first, so that later mappings get new ones. */
void dso_cache_sweep(struct dso_cache *dsos)
{
	for (size_t i = dsos->known.count; i--;) {
		const struct known_dso known = *(const struct known_dso *)map_at(&dsos->known, i);

		if (!dso_stays_whole(known.dso))
			map_remove(&dsos->known, &known.key);
	}
	file_dsos_sweep(&dsos->files);
	annotation_cache_sweep(dsos->annotations);
	dso_pool_sweep(dsos->pool);
}

void dso_cache_list_unproven(const struct dso_cache *dsos, string_vector *names)
{
	for (size_t i = 0; i < dso_pool_count(dsos->pool); i++) {
		struct dso *const dso = dso_pool_at(dsos->pool, i);

		if (dso_located(dso)->is_unproven && dso_canonical(dso) == dso)
			vector_push(names, estrdup(dso_name(dso)));
	}
}
