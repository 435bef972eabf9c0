#include "symbols/dso/loader.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/debug_search.h"

#define MAX_VDSO_SIZE MIB

enum {
	MOST_OPEN_FILES = 256
};

struct canonical {
	uint64_t dso_id;
	struct dso *dso;
};

struct dso_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct dso *dso;

	char *path, *symfs;
	struct wanted_file wanted;
	struct located_file file;
	bool wants_kernel;     /* and not its modules alone */
	char *listing;         /* of modules: the last one known, and then the job's own */
	bool listing_is_named; /* by an earlier DSO, and then by this one */
	bool same_modules;
	struct kernel_text kernel_text;
	struct symtab table;
	enum dso_error dso_error;
};

void loader_init(struct loader *loader, struct workers *workers, const struct search_paths *search)
{
	struct rlimit files = { 0 };

	/* Each takes two descriptors, and counters need them more. */
	getrlimit(RLIMIT_NOFILE, &files);
	*loader = (struct loader){ .workers = workers,
		                   .search = *search,
		                   .most_open_files = (size_t)CLAMP(files.rlim_cur / 64, 1, MOST_OPEN_FILES) };
	map_init(&loader->canonicals, sizeof(uint64_t), sizeof(struct canonical));
	recorded_init(&loader->recorded);
	elf_file_setup();
}

void loader_deinit(struct loader *loader)
{
	vector_deinit(&loader->busy);
	vector_deinit(&loader->open);
	map_deinit(&loader->canonicals);
	recorded_deinit(&loader->recorded);
	free(loader->listing);
}

void loader_forget(struct loader *loader, struct dso *dso)
{
	const struct canonical *const canonical = map_find(&loader->canonicals, &dso->dso_id);

	loader_close_file(loader, dso);
	if (canonical && canonical->dso == dso)
		map_remove(&loader->canonicals, &dso->dso_id);
}

static struct dso_job *job_create(const struct job_type *type, struct loader *loader, struct dso *dso)
{
	struct dso_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = type;
	job->loader = loader;
	job->dso = dso;
	job->path = estrdup(dso->path);
	job->symfs = estrdup(loader->search.symfs);
	job->file.fd = job->file.root_fd = -1;
	return job;
}

static void job_destroy(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;

	close_fd(&job->file.fd);
	close_fd(&job->file.root_fd);
	symtab_deinit(&job->table);
	free(job->listing);
	free(job->path);
	free(job->symfs);
	free(job);
}

void loader_release(struct loader *loader, const struct dso *dso)
{
	vector_for_each(busy, &loader->busy) {
		if (*busy == dso) {
			*busy = loader->busy.items[--loader->busy.count];
			break;
		}
	}
}

static void settle(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;
	struct dso *const dso = job->dso;

	if (job->dso_error && recorded_copy_table(&job->loader->recorded, dso->path, &job->table))
		job->dso_error = DSO_ERROR_NONE;
	loader_rename(job->loader, dso);
	dso->state = DSO_SETTLED;
	dso->dso_error = job->dso_error;
	dso_replace_table(dso, &job->table);
	dso->file.build_id = job->file.build_id;
	dso->file.stamp = job->file.stamp;
	dso->file.access = job->file.access;
	dso->file.start = job->file.start;
	dso->file.is_in_our_root = job->file.is_in_our_root;
	dso->file.is_unproven = job->file.is_unproven;
	if (!dso->canonical && job->file.fd >= 0) {
		if (dso->kind != DSO_VDSO) /* that has no other copy */
			loader_hold_file(job->loader, dso);
		dso->file.fd = take_fd(&job->file.fd);
		dso->file.root_fd = take_fd(&job->file.root_fd);
	}
	loader_release(job->loader, dso);
}

static void read_file(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;

	errno = 0;

	AUTO_ELF Elf *elf = elf_file_open(job->file.fd);
	if (!elf) {
		job->dso_error = dso_error_of_errno(errno, DSO_ERROR_DAMAGED);
		return;
	}

	const struct debug_search search = { job->path, &job->file, job->symfs, elf_file_has_symtab };
	AUTO_CLOSE int debug_fd = elf_file_has_symtab(elf) ? -1 : locate_debug_file(elf, &search);
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	const enum dso_error shortage = dso_error_of_errno(errno, DSO_ERROR_NONE);

	job->dso_error = elf_file_read_functions(elf, debug, &job->table);
	symtab_move_segments(&job->table, job->file.start);
	if (job->dso_error)
		job->dso_error = shortage ? shortage : dso_error_of_errno(errno, job->dso_error);
}

static const struct job_type read_file_job = { read_file, settle, job_destroy, JOB_ORDINARY };

static void open_file(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;

	job->dso_error = locate_file(&job->wanted, &job->file);
}

/* Opening and reading are two jobs: the first cannot wait, and often shows that the second has been done before. */
static void finish_opening(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;
	struct dso *const dso = job->dso;
	bool added;

	/* Only root can open a memfd, to see that it is no ELF file. */
	if (job->dso_error && !dso_error_is_transient(job->dso_error) && !dso->identity.build_id.size &&
	    text_starts_with(dso->path, "/memfd:")) {
		dso->kind = DSO_JIT;
		dso->name = "[jit]";
		dso->dso_id = hash_string(0, dso->name);
		job->dso_error = DSO_ERROR_GENERATED;
	}
	if (job->dso_error) {
		settle(base);
		return;
	}
	dso->dso_id = hash_string(job->file.content_id, dso->name);

	struct canonical *const canonical = map_insert(&job->loader->canonicals, &dso->dso_id, &added);
	if (!added) {
		dso->canonical = canonical->dso;
		settle(base);
		return;
	}
	canonical->dso = dso;
	dso->state = DSO_LOADING;
	loader_rename(job->loader, dso);

	struct dso_job *const next = job_create(&read_file_job, job->loader, dso);
	next->file = job->file;
	job->file.fd = job->file.root_fd = -1;
	workers_submit(job->loader->workers, &next->job);
}

/* A recording's is ours only by its build id or, if it has none, by its kernel. */
static bool is_recorded_vdso(Elf *elf, const struct wanted_file *wanted)
{
	const struct build_id id = elf_file_build_id(elf);

	return wanted->identity.build_id.size ? build_id_equals(&id, &wanted->identity.build_id)
	                                      : wanted->recording.has_this_release;
}

/* A process of our own width has the same vdso as we have. Any other has to show its own. */
static void read_vdso(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;
	const struct mapping_owner *const owner = &job->wanted.owner;
	const uint64_t ours = getauxval(AT_SYSINFO_EHDR);
	const bool is_like_ours = (owner->start > UINT32_MAX) == (ours > UINT32_MAX);
	const size_t size = (size_t)MIN(owner->end - owner->start, MAX_VDSO_SIZE);
	AUTO_FREE char *bytes = ecalloc(size, 1);
	const struct iovec to = { bytes, size },
			   from = { (void *)(uintptr_t)(is_like_ours ? ours : owner->start), size };
	const bool is_recorded = job->wanted.recording.is_set;
	const ssize_t length = is_recorded && !is_like_ours
	                               ? 0
	                               : process_vm_readv(is_like_ours ? getpid() : owner->tid, &to, 1, &from, 1, 0);
	AUTO_ELF Elf *elf = length > 0 ? elf_memory(bytes, (size_t)length) : NULL;

	if (is_recorded && (elf_kind(elf) != ELF_K_ELF || !is_recorded_vdso(elf, &job->wanted))) {
		open_file(base);
		if (!job->dso_error)
			read_file(base);
		return;
	}
	if (elf_kind(elf) != ELF_K_ELF) {
		job->dso_error = DSO_ERROR_GONE;
		return;
	}

	/* As a file of its own, so that it is annotated as any other is. */
	job->file.fd = memfd_create("vdso", MFD_CLOEXEC);
	if (write(job->file.fd, bytes, (size_t)length) != length)
		close_fd(&job->file.fd);
	job->file.stamp = locate_stamp(job->file.fd);

	AUTO_CLOSE int debug_fd = locate_debug_file(
		elf, &(struct debug_search){ job->path, &job->file, job->symfs, elf_file_has_symtab });
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	job->dso_error = elf_file_read_functions(elf, debug, &job->table);
}

static void read_kernel(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;
	AUTO_FREE char *before = file_read("/proc/modules");

	job->same_modules = job->listing_is_named && kallsyms_same_modules(before, job->listing);
	if (job->same_modules)
		return;

	AUTO_FCLOSE FILE *symbols = file_open("/proc/kallsyms");
	AUTO_FREE char *earlier = job->listing;

	job->dso_error =
		symbols ? kallsyms_read(symbols, before, &job->table, job->wants_kernel ? &job->kernel_text : NULL)
			: dso_error_of_errno(errno, DSO_ERROR_HIDDEN);
	job->listing = file_read("/proc/modules");
	job->listing_is_named = kallsyms_drop_moved(&job->table, earlier, before, job->listing);
}

static void finish_kernel(struct job *base)
{
	struct dso_job *const job = (struct dso_job *)base;
	struct loader *const loader = job->loader;

	if (job->wants_kernel)
		loader->kernel_text = job->kernel_text;
	if (!job->same_modules) {
		free(loader->listing);
		loader->listing = job->listing;
		loader->modules = job->listing_is_named ? job->dso : NULL;
		job->listing = NULL;
	} else if (kallsyms_same_modules(job->listing, loader->listing)) {
		job->dso->canonical = loader->modules;
	}
	settle(base);
}

void loader_start(struct loader *loader, struct dso *dso, const struct mapping_owner *owner)
{
	static const struct job_type types[] = {
		[DSO_FILE] = { open_file, finish_opening, job_destroy, JOB_URGENT },
		[DSO_VDSO] = { read_vdso, settle, job_destroy, JOB_URGENT },
		[DSO_KERNEL] = { read_kernel, finish_kernel, job_destroy, JOB_ORDINARY },
		[DSO_MODULES] = { read_kernel, finish_kernel, job_destroy, JOB_URGENT },
	};
	struct dso_job *const job = job_create(&types[dso->kind], loader, dso);

	job->wanted = (struct wanted_file){ job->path,
		                            dso->identity,
		                            *owner,
		                            dso->mapped_ns,
		                            job->symfs,
		                            loader->search.recording,
		                            loader->search.trusts_the_gone };
	dso->owner = *owner;
	job->wants_kernel = dso->kind == DSO_KERNEL;
	if (dso->kind == DSO_MODULES) {
		job->listing = loader->listing ? estrdup(loader->listing) : NULL;
		job->listing_is_named = loader->modules;
	}
	loader_rename(loader, dso);
	dso->state = DSO_OPENING;
	dso->asked_ns = now_ns();
	vector_push(&loader->busy, dso);
	workers_submit(loader->workers, &job->job);
}
