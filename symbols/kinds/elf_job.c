#include "symbols/kinds/elf_job.h"

#include "symbols/dso/dso_ops.h"

void elf_job_start(struct dso *dso, const struct job_type *type, struct dso_file *file,
                   const struct simpleperf_tables *fallback)
{
	struct elf_job *const job = emalloc(sizeof(*job));

	*job = (struct elf_job){ .base = dso_job_for(dso), .fallback = fallback, .file = file };
	loader_submit(&job->base, type);
}

/* A shortage of memory or descriptors must not be blamed on the file. */
void elf_job_read_file(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;

	errno = 0;

	AUTO_HELD struct held_file *debug = dso_file_find_debug(job->file, ELF_HAS_SYMTAB);
	const enum dso_error failure = dso_error_of_errno(errno, DSO_ERROR_NONE);
	const enum dso_error error = parse_functions(job->file->located.file, debug, &job->table);

	symtab_move_segments(&job->table, job->file->located.start);
	job->file->error = error && dso_error_is_transient(failure) ? failure : error;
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
