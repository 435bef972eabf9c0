#include "symbols/kinds/elf_job.h"

#include "symbols/dso/dso_ops.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"

void elf_job_start(struct dso *dso, const struct job_type *type, struct dso_file *file,
                   const struct simpleperf_tables *fallback)
{
	struct elf_job *const job = emalloc(sizeof(*job));

	*job = (struct elf_job){ .base = dso_job_for(dso), .fallback = fallback, .file = file };
	loader_submit(&job->base, type);
}

/* A shortage of memory or descriptors must not be blamed on the file. */
void elf_job_read_symbols(struct elf_job *job, Elf *elf)
{
	AUTO_CLOSE int debug_fd = dso_file_find_symtab(job->file, elf);
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	const enum dso_error shortage = dso_error_of_errno(errno, DSO_ERROR_NONE);
	const enum dso_error error = elf_read_functions(elf, debug, &job->table);

	symtab_move_segments(&job->table, job->file->located.start);
	if (error)
		job->file->error = shortage ? shortage : dso_error_of_errno(errno, error);
}

void elf_job_read_file(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;

	errno = 0;

	AUTO_ELF Elf *elf = elf_file_open(job->file->located.fd);
	if (elf)
		elf_job_read_symbols(job, elf);
	else
		job->file->error = dso_error_of_errno(errno, DSO_ERROR_DAMAGED);
}

void elf_job_finish(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;
	struct dso_file *const file = job->file;

	if (file->error && simpleperf_tables_copy(job->fallback, file->path, &job->table))
		file->error = DSO_ERROR_NONE;
	dso_set_symbols(job->base.request.dso, &job->table, file->error);
	dso_set_file(job->base.request.dso, &file->located);
	loader_finish(&job->base);
}

void elf_job_destroy(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;

	dso_file_destroy(job->file);
	symtab_deinit(&job->table);
	free(job);
}
