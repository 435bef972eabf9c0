#include "symbols/kinds/file.h"

#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/kinds/elf_job.h"

struct canonical_dso {
	uint64_t id;
	struct dso *dso;
};

void file_dsos_init(struct file_dsos *files, const struct simpleperf_tables *tables)
{
	files->tables = tables;
	map_init(&files->canonical, sizeof(uint64_t), sizeof(struct canonical_dso));
}

void file_dsos_deinit(struct file_dsos *files)
{
	map_deinit(&files->canonical);
}

void file_dsos_sweep(struct file_dsos *files)
{
	for (size_t i = files->canonical.count; i--;) {
		const struct canonical_dso known = *(const struct canonical_dso *)map_at(&files->canonical, i);

		if (!dso_stays_whole(known.dso))
			map_remove(&files->canonical, &known.id);
	}
}

static bool is_bare_memfd(const struct dso *dso)
{
	return text_starts_with(dso_path(dso), "/memfd:") && !dso_wanted(dso)->identity.build_id.size;
}

/* A DSO gets another id once its file has been opened. */
bool file_dso_may_be_generated(const struct dso *dso)
{
	return dso_state(dso) == DSO_LOADING && is_bare_memfd(dso) && dso_id(dso) == hash_string(0, dso_name(dso));
}

static void locate(struct job *base)
{
	struct dso_file *const file = ((struct elf_job *)base)->file;

	file->error = file->locate(&file->wanted, &file->located);
}

/*
 * Opening and reading are two jobs. Opening is urgent, as the process may exit, and it often shows that the same file
 * has been read before.
 */
static void finish_locating(struct job *base)
{
	static const struct job_type read_type = { elf_job_read_file, elf_job_finish, elf_job_destroy, JOB_ORDINARY };
	struct elf_job *const job = (struct elf_job *)base;
	struct dso *const dso = job->base.request.dso;
	struct file_dsos *const files = dso_data(dso);
	bool is_first = false;

	if (!job->file->error) {
		dso_set_id(dso, hash_string(job->file->located.content_id, dso_name(dso)));

		struct canonical_dso *const known =
			map_insert(&files->canonical, &(uint64_t){ dso_id(dso) }, &is_first);
		known->dso = is_first ? dso : known->dso;
		dso_set_canonical(dso, known->dso);
	} else if (!dso_error_is_transient(job->file->error) && is_bare_memfd(dso)) {
		/* Only root can open a memfd, to see that it is no ELF file. */
		dso_set_kind(dso, DSO_JIT, "[jit]");
		job->file->error = DSO_ERROR_GENERATED;
	}
	if (!is_first) {
		elf_job_finish(base);
		return;
	}
	elf_job_start(dso, &read_type, job->file, files->tables);
	job->file = NULL;
	loader_finish(&job->base);
}

static void load(struct dso *dso)
{
	static const struct job_type type = { locate, finish_locating, elf_job_destroy, JOB_URGENT };

	elf_job_start(dso, &type, dso_copy_file(dso, NULL), ((const struct file_dsos *)dso_data(dso))->tables);
}

/* The access rights and the stamp stay those of the first opening, so that a later change to the file is noticed. */
static void reopen(struct dso_file *file)
{
	const struct located_file first = file->located;

	file->error = file->locate(&file->wanted, &file->located);
	file->located.access = first.access;
	file->located.stamp = first.stamp;
}

static void describe_running(UNUSED const struct dso *dso, UNUSED const struct sym_location *function,
                             struct dso_file *file)
{
	file->open = reopen;
	file->locate = locate_running;
}

static void describe_recorded(UNUSED const struct dso *dso, UNUSED const struct sym_location *function,
                              struct dso_file *file)
{
	file->open = reopen;
	file->locate = locate_recorded;
	file->missing = MISSING_HERE;
}

const struct dso_ops running_file_ops = { .load = load, .describe_file = describe_running };
const struct dso_ops recorded_file_ops = { .load = load, .describe_file = describe_recorded };
