/* The jobs that read more of a DSO than its functions: its call frame information, its code, its variables. */
#include "symbols/annotate/job.h"
#include "symbols/code/code_reader.h"
#include "symbols/dso/loader.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/elf/elf_file.h"

struct extras_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct dso *dso;
	struct dso_file subject;
	struct cfi *cfi;
	struct code_page page;
	struct symtab variables;
};

static void read_cfi(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	if (!dso_file_open(&job->subject))
		return;

	const struct debug_search search = dso_file_search(&job->subject, NULL);
	job->cfi = cfi_open(job->subject.file.fd, &search);
}

static void finish_cfi(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	job->dso->cfi = job->cfi;
	job->dso->cfi_state = DSO_SETTLED;
	job->cfi = NULL;
	loader_release(job->loader, job->dso);
}

static void read_code(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;
	const size_t size = CODE_PAGE_BYTES + CODE_WINDOW;

	if (!dso_file_open(&job->subject))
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

	*code_pages_find(&job->dso->code, job->page.offset) = job->page;
	job->page.bytes = NULL;
	loader_release(job->loader, job->dso);
}

static void read_variables(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;
	AUTO_ELF Elf *elf = dso_file_open(&job->subject) ? elf_file_open(job->subject.file.fd) : NULL;

	if (!elf)
		return;

	const struct debug_search search = dso_file_search(&job->subject, elf_file_has_symtab);
	AUTO_CLOSE int debug_fd = elf_file_has_symtab(elf) ? -1 : locate_debug_file(elf, &search);
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	elf_file_read_variables(elf, debug, &job->variables);
	symtab_move_segments(&job->variables, job->subject.file.start);
}

static void finish_variables(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	job->dso->variables = job->variables;
	job->dso->variables_state = DSO_SETTLED;
	job->variables = (struct symtab){ 0 };
	loader_release(job->loader, job->dso);
}

static void destroy(struct job *base)
{
	struct extras_job *const job = (struct extras_job *)base;

	dso_file_deinit(&job->subject);
	cfi_close(job->cfi);
	free(job->page.bytes);
	symtab_deinit(&job->variables);
	free(job);
}

static void start(struct loader *loader, struct dso *dso, const struct job_type *type, uint64_t offset)
{
	struct extras_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = type;
	job->loader = loader;
	job->dso = dso;
	job->page.offset = offset;
	dso_file_init(&job->subject, dso, &loader->search);
	vector_push(&loader->busy, dso);
	workers_submit(loader->workers, &job->job);
}

void loader_read_cfi(struct loader *loader, struct dso *dso)
{
	static const struct job_type type = { read_cfi, finish_cfi, destroy, JOB_URGENT };

	dso->cfi_state = DSO_LOADING;
	start(loader, dso, &type, 0);
}

void loader_read_code(struct loader *loader, struct dso *dso, uint64_t offset)
{
	static const struct job_type type = { read_code, finish_code, destroy, JOB_URGENT };

	code_pages_add(&dso->code, offset);
	start(loader, dso, &type, offset - offset % CODE_PAGE_BYTES);
}

void loader_read_variables(struct loader *loader, struct dso *dso)
{
	static const struct job_type type = { read_variables, finish_variables, destroy, JOB_URGENT };

	dso->variables_state = DSO_LOADING;
	start(loader, dso, &type, 0);
}
