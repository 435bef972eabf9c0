/* The job that reads an image's global variables. */
#include "symbols/elf_file.h"
#include "symbols/loader.h"
#include "symbols/study.h"

struct variables_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct image *image;
	struct study_subject subject;
	struct symtab table;
};

static void run(struct job *base)
{
	struct variables_job *const job = (struct variables_job *)base;
	struct study_subject *const subject = &job->subject;
	AUTO_ELF Elf *elf = study_subject_open(subject) ? elf_file_open(subject->file.fd) : NULL;

	if (!elf)
		return;

	const struct debug_search search = { subject->path, subject->file.root_fd, subject->search.symfs,
		                             elf_file_has_symtab };
	AUTO_CLOSE int debug_fd = elf_file_has_symtab(elf) ? -1 : locate_debug_file(elf, &search);
	AUTO_ELF Elf *debug = elf_file_open(debug_fd);
	elf_file_read_variables(elf, debug, &job->table);
}

static void finish(struct job *base)
{
	struct variables_job *const job = (struct variables_job *)base;

	job->image->variables = job->table;
	job->image->variables_state = IMAGE_SETTLED;
	job->table = (struct symtab){ 0 };
	loader_release(job->loader, job->image);
}

static void destroy(struct job *base)
{
	struct variables_job *const job = (struct variables_job *)base;

	study_subject_deinit(&job->subject);
	symtab_deinit(&job->table);
	free(job);
}

void loader_read_variables(struct loader *loader, struct image *image)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct variables_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = &type;
	job->loader = loader;
	job->image = image;
	study_subject_init(&job->subject, image, &loader->search);
	image->variables_state = IMAGE_LOADING;
	vector_push(&loader->busy, image);
	workers_submit(loader->workers, &job->job);
}
