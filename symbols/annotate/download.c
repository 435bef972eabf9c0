#include "symbols/annotate/download.h"

#include "src/base/clock.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/find/debuginfod.h"

struct download_job {
	struct job job;
	struct download *download; /* only `finish` may use `download` and `dso` */
	struct dso *dso;

	struct dso_file *file;
	bool wants_symbols;
	struct held_file *debug;
	int error;
	struct symtab table;
};

/* A server is not trusted, so the build id of the downloaded file is checked. */
static void run(struct job *base)
{
	struct download_job *const job = (struct download_job *)base;
	const struct build_id wanted = job->file->located.build_id;
	AUTO_HELD struct held_file *debug = debuginfod_fetch(&wanted, FETCH_DEBUG_FILE);
	const int code = errno;
	const struct elf_summary summary = parse_summary(debug);

	job->error = !debug ? code : memcmp(&summary.build_id, &wanted, sizeof(wanted)) != 0 ? ENOEXEC : 0;
	if (job->error)
		return;
	if (job->wants_symbols && summary.features & ELF_HAS_SYMTAB && dso_file_open(job->file) &&
	    parse_functions(job->file->located.file, debug, &job->table))
		symtab_deinit(&job->table);
	symtab_move_segments(&job->table, job->file->located.start);
	job->debug = held_file_take(&debug);
}

static void finish(struct job *base)
{
	struct download_job *const job = (struct download_job *)base;

	*job->download =
		(struct download){ .state = DOWNLOAD_ENDED, .file = held_file_take(&job->debug), .error = job->error };
	dso_note_renaming(job->dso);
	if (job->table.symbols.count)
		dso_set_symbols(job->dso, &job->table, DSO_ERROR_NONE);
}

static void destroy(struct job *base)
{
	struct download_job *const job = (struct download_job *)base;

	dso_file_destroy(job->file);
	symtab_deinit(&job->table);
	held_file_close(&job->debug);
	free(job);
}

bool download_is_possible(const struct dso *dso)
{
	return dso_kind(dso) == DSO_FILE && dso_located(dso)->build_id.size && debuginfod_is_configured();
}

void download_start(struct download *download, struct dso *dso, struct workers *workers)
{
	static const struct job_type type = { run, finish, destroy, JOB_ORDINARY };
	struct download_job *const job = emalloc(sizeof(*job));

	*job = (struct download_job){ .job.type = &type,
		                      .download = download,
		                      .dso = dso,
		                      .file = dso_copy_file(dso, NULL),
		                      .wants_symbols = dso_error(dso) == DSO_ERROR_STRIPPED };
	*download = (struct download){ .state = DOWNLOAD_RUNNING, .began_ns = now_ns() };
	workers_submit(workers, &job->job);
}

bool download_take_result(struct download *download)
{
	if (download->state != DOWNLOAD_ENDED)
		return false;
	download->state = DOWNLOAD_DONE;
	return !download->error;
}

char *download_describe(const struct download *download)
{
	if (download->state == DOWNLOAD_RUNNING)
		return easprintf("debuginfod is being asked for its debug file (%.0f s).",
		                 seconds_of(now_ns() - download->began_ns));
	if (!download->error)
		return NULL;
	if (download->error == ELIBACC)
		return estrdup("DEBUGINFOD_URLS needs libdebuginfod (libdebuginfod1).");
	return easprintf("debuginfod gave no debug file: %s.", download->error == ENOENT ? "no server has it"
	                                                       : download->error == ENOEXEC
	                                                               ? "what came has another build id"
	                                                               : strerror(download->error));
}
