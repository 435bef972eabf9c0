/* The jobs that read more of an image than its functions: its call frame information, its code, its variables. */
#include "symbols/cfi.h"
#include "symbols/code_reader.h"
#include "symbols/elf_file.h"
#include "symbols/loader.h"
#include "symbols/study.h"

struct extras_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct image *image;
	struct study_subject subject;
	struct cfi *cfi;
	struct code_page page;
	struct symtab variables;
};

static void read_cfi(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	if (!study_subject_open(&job->subject))
		return;

	const struct debug_search search = study_subject_search(&job->subject, NULL);
	job->cfi = cfi_open(job->subject.file.fd, &search);
}

static void finish_cfi(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	job->image->cfi = job->cfi;
	job->image->cfi_state = IMAGE_SETTLED;
	job->cfi = NULL;
	loader_release(job->loader, job->image);
}

static void read_code(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;
	const size_t size = CODE_PAGE_BYTES + CODE_WINDOW;

	if (!study_subject_open(&job->subject))
		return;

	/* A library inside an archive may start within the page. */
	const uint64_t start = job->subject.file.start, gap = start > job->page.offset ? start - job->page.offset : 0;
	AUTO_FREE uint8_t *bytes = ecalloc(size, 1);

	if (gap < size &&
	    pread(job->subject.file.fd, bytes + gap, size - gap, (off_t)(job->page.offset + gap - start)) > 0) {
		job->page.bytes = bytes;
		bytes = NULL;
	}
}

static void finish_code(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	*code_pages_find(&job->image->code, job->page.offset) = job->page;
	job->page.bytes = NULL;
	loader_release(job->loader, job->image);
}

static void read_variables(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;
	AUTO_ELF Elf *elf = study_subject_open(&job->subject) ? elf_file_open(job->subject.file.fd) : NULL;

	if (!elf)
		return;

	const struct debug_search search = study_subject_search(&job->subject, elf_file_has_symtab);
	AUTO_CLOSE int debug_fd = elf_file_has_symtab(elf) ? -1 : locate_debug_file(elf, &search);
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	elf_file_read_variables(elf, debug, &job->variables);
	symtab_move_segments(&job->variables, job->subject.file.start);
}

static void finish_variables(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	job->image->variables = job->variables;
	job->image->variables_state = IMAGE_SETTLED;
	job->variables = (struct symtab){ 0 };
	loader_release(job->loader, job->image);
}

static void destroy(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	study_subject_deinit(&job->subject);
	cfi_close(job->cfi);
	free(job->page.bytes);
	symtab_deinit(&job->variables);
	free(job);
}

static void start(struct loader *loader, struct image *image, const struct job_type *type, uint64_t offset)
{
	struct extras_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = type;
	job->loader = loader;
	job->image = image;
	job->page.offset = offset;
	study_subject_init(&job->subject, image, &loader->search);
	vector_push(&loader->busy, image);
	workers_submit(loader->workers, &job->job);
}

void loader_read_cfi(struct loader *loader, struct image *image)
{
	static const struct job_type type = { read_cfi, finish_cfi, destroy, JOB_URGENT };

	image->cfi_state = IMAGE_LOADING;
	start(loader, image, &type, 0);
}

void loader_read_code(struct loader *loader, struct image *image, uint64_t offset)
{
	static const struct job_type type = { read_code, finish_code, destroy, JOB_URGENT };

	code_pages_add(&image->code, offset);
	start(loader, image, &type, offset - offset % CODE_PAGE_BYTES);
}

void loader_read_variables(struct loader *loader, struct image *image)
{
	static const struct job_type type = { read_variables, finish_variables, destroy, JOB_URGENT };

	image->variables_state = IMAGE_LOADING;
	start(loader, image, &type, 0);
}
