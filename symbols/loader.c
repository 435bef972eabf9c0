#include "symbols/loader.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/debug_search.h"
#include "symbols/elf_file.h"

#define MAX_VDSO_SIZE MIB

enum {
	MOST_OPEN_FILES = 256
};

struct original {
	uint64_t dso_id;
	struct image *image;
};

struct image_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct image *image;

	char *path, *symfs;
	struct wanted_file wanted;
	struct located_file file;
	bool wants_kernel;     /* and not its modules alone */
	char *listing;         /* of modules: the last one known, and then the job's own */
	bool listing_is_named; /* by an earlier image, and then by this one */
	bool same_modules;
	struct kernel_text kernel_text;
	struct symtab table;
	enum trouble trouble;
};

void loader_init(struct loader *loader, struct workers *workers, const struct search_paths *search)
{
	struct rlimit files = { 0 };

	/* Each takes two descriptors, and counters need them more. */
	getrlimit(RLIMIT_NOFILE, &files);
	*loader = (struct loader){ .workers = workers,
		                   .search = *search,
		                   .most_open_files = (size_t)CLAMP(files.rlim_cur / 64, 1, MOST_OPEN_FILES) };
	map_init(&loader->originals, sizeof(uint64_t), sizeof(struct original));
	recorded_init(&loader->recorded);
	elf_file_setup();
}

void loader_deinit(struct loader *loader)
{
	vector_deinit(&loader->busy);
	vector_deinit(&loader->open);
	map_deinit(&loader->originals);
	recorded_deinit(&loader->recorded);
	free(loader->listing);
}

void loader_forget(struct loader *loader, struct image *image)
{
	const struct original *const original = map_find(&loader->originals, &image->dso_id);

	loader_close_file(loader, image);
	if (original && original->image == image)
		map_remove(&loader->originals, &image->dso_id);
}

static struct image_job *job_create(const struct job_type *type, struct loader *loader, struct image *image)
{
	struct image_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = type;
	job->loader = loader;
	job->image = image;
	job->path = estrdup(image->path);
	job->symfs = estrdup(loader->search.symfs);
	job->file.fd = job->file.root_fd = -1;
	return job;
}

static void job_destroy(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;

	close_fd(&job->file.fd);
	close_fd(&job->file.root_fd);
	symtab_deinit(&job->table);
	free(job->listing);
	free(job->path);
	free(job->symfs);
	free(job);
}

void loader_release(struct loader *loader, const struct image *image)
{
	vector_for_each(busy, &loader->busy) {
		if (*busy == image) {
			*busy = loader->busy.items[--loader->busy.count];
			break;
		}
	}
}

static void settle(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;
	struct image *const image = job->image;

	if (job->trouble && recorded_copy_table(&job->loader->recorded, image->path, &job->table))
		job->trouble = TROUBLE_NONE;
	loader_rename(job->loader, image);
	image->state = IMAGE_SETTLED;
	image->trouble = job->trouble;
	image_replace_table(image, &job->table);
	image->file.build_id = job->file.build_id;
	image->file.stamp = job->file.stamp;
	image->file.access = job->file.access;
	image->file.start = job->file.start;
	image->file.is_in_our_root = job->file.is_in_our_root;
	image->file.is_unproven = job->file.is_unproven;
	if (!image->twin && job->file.fd >= 0) {
		if (image->kind != IMAGE_VDSO) /* that has no other copy */
			loader_hold_file(job->loader, image);
		image->file.fd = take_fd(&job->file.fd);
		image->file.root_fd = take_fd(&job->file.root_fd);
	}
	loader_release(job->loader, image);
}

static void read_file(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;

	errno = 0;

	AUTO_ELF Elf *elf = elf_file_open(job->file.fd);
	if (!elf) {
		job->trouble = trouble_of_errno(errno, TROUBLE_DAMAGED);
		return;
	}

	const struct debug_search search = { job->path, &job->file, job->symfs, elf_file_has_symtab };
	AUTO_CLOSE int debug_fd = elf_file_has_symtab(elf) ? -1 : locate_debug_file(elf, &search);
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	const enum trouble shortage = trouble_of_errno(errno, TROUBLE_NONE);

	job->trouble = elf_file_read_functions(elf, debug, &job->table);
	symtab_move_segments(&job->table, job->file.start);
	if (job->trouble)
		job->trouble = shortage ? shortage : trouble_of_errno(errno, job->trouble);
}

static const struct job_type read_file_job = { read_file, settle, job_destroy, JOB_ORDINARY };

static void open_file(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;

	job->trouble = locate_file(&job->wanted, &job->file);
}

/* Opening and reading are two jobs: the first cannot wait, and often shows that the second has been done before. */
static void finish_opening(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;
	struct image *const image = job->image;
	bool added;

	/* Only root can open a memfd, to see that it is no ELF file. */
	if (job->trouble && !trouble_is_passing(job->trouble) && !image->identity.build_id.size &&
	    text_starts_with(image->path, "/memfd:")) {
		image->kind = IMAGE_JIT;
		image->name = "[jit]";
		image->dso_id = hash_string(0, image->name);
		job->trouble = TROUBLE_GENERATED;
	}
	if (job->trouble) {
		settle(base);
		return;
	}
	image->dso_id = hash_string(job->file.content_id, image->name);

	struct original *const original = map_insert(&job->loader->originals, &image->dso_id, &added);
	if (!added) {
		image->twin = original->image;
		settle(base);
		return;
	}
	original->image = image;
	image->state = IMAGE_LOADING;
	loader_rename(job->loader, image);

	struct image_job *const next = job_create(&read_file_job, job->loader, image);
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
	struct image_job *const job = (struct image_job *)base;
	const struct witness *const witness = &job->wanted.witness;
	const uint64_t ours = getauxval(AT_SYSINFO_EHDR);
	const bool is_like_ours = (witness->start > UINT32_MAX) == (ours > UINT32_MAX);
	const size_t size = (size_t)MIN(witness->end - witness->start, MAX_VDSO_SIZE);
	AUTO_FREE char *bytes = ecalloc(size, 1);
	const struct iovec to = { bytes, size },
			   from = { (void *)(uintptr_t)(is_like_ours ? ours : witness->start), size };
	const bool is_recorded = job->wanted.recording.is_set;
	const ssize_t length = is_recorded && !is_like_ours
	                               ? 0
	                               : process_vm_readv(is_like_ours ? getpid() : witness->tid, &to, 1, &from, 1, 0);
	AUTO_ELF Elf *elf = length > 0 ? elf_memory(bytes, (size_t)length) : NULL;

	if (is_recorded && (elf_kind(elf) != ELF_K_ELF || !is_recorded_vdso(elf, &job->wanted))) {
		open_file(base);
		if (!job->trouble)
			read_file(base);
		return;
	}
	if (elf_kind(elf) != ELF_K_ELF) {
		job->trouble = TROUBLE_GONE;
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
	job->trouble = elf_file_read_functions(elf, debug, &job->table);
}

static void read_kernel(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;
	AUTO_FREE char *before = file_read("/proc/modules");

	job->same_modules = job->listing_is_named && kallsyms_same_modules(before, job->listing);
	if (job->same_modules)
		return;

	AUTO_FCLOSE FILE *symbols = file_open("/proc/kallsyms");
	AUTO_FREE char *earlier = job->listing;

	job->trouble =
		symbols ? kallsyms_read(symbols, before, &job->table, job->wants_kernel ? &job->kernel_text : NULL)
			: trouble_of_errno(errno, TROUBLE_HIDDEN);
	job->listing = file_read("/proc/modules");
	job->listing_is_named = kallsyms_drop_moved(&job->table, earlier, before, job->listing);
}

static void finish_kernel(struct job *base)
{
	struct image_job *const job = (struct image_job *)base;
	struct loader *const loader = job->loader;

	if (job->wants_kernel)
		loader->kernel_text = job->kernel_text;
	if (!job->same_modules) {
		free(loader->listing);
		loader->listing = job->listing;
		loader->modules = job->listing_is_named ? job->image : NULL;
		job->listing = NULL;
	} else if (kallsyms_same_modules(job->listing, loader->listing)) {
		job->image->twin = loader->modules;
	}
	settle(base);
}

void loader_start(struct loader *loader, struct image *image, const struct witness *witness)
{
	static const struct job_type types[] = {
		[IMAGE_FILE] = { open_file, finish_opening, job_destroy, JOB_URGENT },
		[IMAGE_VDSO] = { read_vdso, settle, job_destroy, JOB_URGENT },
		[IMAGE_KERNEL] = { read_kernel, finish_kernel, job_destroy, JOB_ORDINARY },
		[IMAGE_MODULES] = { read_kernel, finish_kernel, job_destroy, JOB_URGENT },
	};
	struct image_job *const job = job_create(&types[image->kind], loader, image);

	job->wanted = (struct wanted_file){ job->path,
		                            image->identity,
		                            *witness,
		                            image->mapped_ns,
		                            job->symfs,
		                            loader->search.recording,
		                            loader->search.trusts_the_gone };
	image->witness = *witness;
	job->wants_kernel = image->kind == IMAGE_KERNEL;
	if (image->kind == IMAGE_MODULES) {
		job->listing = loader->listing ? estrdup(loader->listing) : NULL;
		job->listing_is_named = loader->modules;
	}
	loader_rename(loader, image);
	image->state = IMAGE_OPENING;
	image->asked_ns = now_ns();
	vector_push(&loader->busy, image);
	workers_submit(loader->workers, &job->job);
}
