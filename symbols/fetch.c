/* The job that gets an image's debug file from debuginfod, and with it the names that the image lacks. */
#include <errno.h>

#include "src/base/clock.h"
#include "symbols/debuginfod.h"
#include "symbols/elf_file.h"
#include "symbols/inspection.h"

struct fetch {
	struct job job;
	struct inspector *inspector; /* these two are for `finish` alone */
	struct image *image;

	struct study_subject subject;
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
	if (fetch->wants_names && elf_file_has_symtab(debug) && study_subject_open(&fetch->subject)) {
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
	struct inspection *const inspection = fetch->image->inspection;

	inspection->fetch = FETCH_DONE;
	inspection->fetch_error = fetch->error;
	inspection->fetched_fd = take_fd(&fetch->fd);
	loader_rename(fetch->inspector->loader, fetch->image);
	if (fetch->table.symbols.count) {
		image_replace_table(fetch->image, &fetch->table);
		fetch->image->trouble = TROUBLE_NONE;
	}
	if (!fetch->error)
		inspection_reset(fetch->inspector, fetch->image);
}

static void destroy(struct job *job)
{
	struct fetch *const fetch = (struct fetch *)job;

	study_subject_deinit(&fetch->subject);
	symtab_deinit(&fetch->table);
	close_fd(&fetch->fd);
	free(fetch);
}

void inspector_fetch(struct inspector *inspector, struct image *image)
{
	static const struct job_type type = { run, finish, destroy, JOB_ORDINARY };
	struct error ignored;

	if (image->kind != IMAGE_FILE || !image->file.build_id.size || !debuginfod_is_configured() ||
	    inspection_of(inspector, image)->fetch != FETCH_NONE)
		return;
	if (!inspector->fetchers &&
	    !(inspector->fetchers = workers_create_beside(inspector->loader->workers, &ignored)))
		return;

	struct fetch *const fetch = ecalloc(1, sizeof(*fetch));
	*fetch = (struct fetch){ .job.type = &type,
		                 .inspector = inspector,
		                 .image = image,
		                 .id = image->file.build_id,
		                 .wants_names = image->trouble == TROUBLE_STRIPPED,
		                 .fd = -1 };
	study_subject_init(&fetch->subject, image, &inspector->loader->search);
	image->inspection->fetch = FETCH_RUNNING;
	image->inspection->fetch_began_ns = now_ns();
	inspector->has_asked = true;
	workers_submit(inspector->fetchers, &fetch->job);
}

char *inspector_fetch_news(const struct image *image)
{
	const struct inspection *const inspection = image->inspection;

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
