/* The job that gets a DSO's debug file from debuginfod, and with it the names that the DSO lacks. */
#include <errno.h>

#include "src/base/clock.h"
#include "symbols/annotate/inspection.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/debuginfod.h"

struct fetch {
	struct job job;
	struct annotation_cache *annotations; /* these two are for `finish` alone */
	struct dso *dso;

	struct dso_file subject;
	struct build_id id;
	bool wants_names;
	int fd, error;
	struct symtab table;
};

/* A server is trusted no more than a path is. */
static void run(struct job *job)
{
	struct fetch *const fetch = (struct fetch *)job;
	const int result = debuginfod_fetch(&fetch->id, FETCH_DEBUG_FILE);
	AUTO_CLOSE int fd = MAX(result, -1);
	AUTO_ELF Elf *debug = elf_file_open(fd);
	const struct build_id id = debug ? elf_file_build_id(debug) : (struct build_id){ 0 };

	fetch->error = result < 0 ? -result : memcmp(&id, &fetch->id, sizeof(id)) != 0 ? ENOEXEC : 0;
	if (fetch->error)
		return;
	if (fetch->wants_names && elf_file_has_symtab(debug) && dso_file_open(&fetch->subject)) {
		AUTO_ELF Elf *elf = elf_file_open(fetch->subject.file.fd);

		if (elf && elf_file_read_functions(elf, debug, &fetch->table))
			symtab_deinit(&fetch->table);
		symtab_move_segments(&fetch->table, fetch->subject.file.start);
	}
	fetch->fd = take_fd(&fd);
}

static void finish(struct job *job)
{
	struct fetch *const fetch = (struct fetch *)job;
	struct dso_annotations *const inspection = fetch->dso->inspection;

	inspection->fetch = FETCH_DONE;
	inspection->fetch_error = fetch->error;
	inspection->fetched_fd = take_fd(&fetch->fd);
	loader_rename(fetch->annotations->loader, fetch->dso);
	if (fetch->table.symbols.count) {
		dso_replace_table(fetch->dso, &fetch->table);
		fetch->dso->dso_error = DSO_ERROR_NONE;
	}
	if (!fetch->error)
		inspection_reset(fetch->annotations, fetch->dso);
}

static void destroy(struct job *job)
{
	struct fetch *const fetch = (struct fetch *)job;

	dso_file_deinit(&fetch->subject);
	symtab_deinit(&fetch->table);
	close_fd(&fetch->fd);
	free(fetch);
}

void annotation_cache_fetch(struct annotation_cache *annotations, struct dso *dso)
{
	static const struct job_type type = { run, finish, destroy, JOB_ORDINARY };
	struct error ignored;

	if (dso->kind != DSO_FILE || !dso->file.build_id.size || !debuginfod_is_configured() ||
	    inspection_of(annotations, dso)->fetch != FETCH_NONE)
		return;
	if (!annotations->fetchers &&
	    !(annotations->fetchers = workers_create_beside(annotations->loader->workers, &ignored)))
		return;

	struct fetch *const fetch = ecalloc(1, sizeof(*fetch));
	*fetch = (struct fetch){ .job.type = &type,
		                 .annotations = annotations,
		                 .dso = dso,
		                 .id = dso->file.build_id,
		                 .wants_names = dso->dso_error == DSO_ERROR_STRIPPED,
		                 .fd = -1 };
	dso_file_init(&fetch->subject, dso, &annotations->loader->search);
	dso->inspection->fetch = FETCH_RUNNING;
	dso->inspection->fetch_began_ns = now_ns();
	annotations->has_asked = true;
	workers_submit(annotations->fetchers, &fetch->job);
}

char *annotation_cache_fetch_news(const struct dso *dso)
{
	const struct dso_annotations *const inspection = dso->inspection;

	if (inspection && inspection->fetch == FETCH_RUNNING)
		return easprintf("debuginfod is being asked for its debug file (%.0f s).",
		                 seconds_of(now_ns() - inspection->fetch_began_ns));
	if (!inspection || !inspection->fetch_error)
		return NULL;
	if (inspection->fetch_error == ELIBACC)
		return estrdup("DEBUGINFOD_URLS needs libdebuginfod (libdebuginfod1).");
	return easprintf("debuginfod gave no debug file: %s.", inspection->fetch_error == ENOENT ? "no server has it"
	                                                       : inspection->fetch_error == ENOEXEC
	                                                               ? "what came has another build id"
	                                                               : strerror(inspection->fetch_error));
}
