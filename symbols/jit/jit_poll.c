/* The job that looks at a process's generated code: for its names, and for text that only seems generated. */
#include "src/base/clock.h"
#include "symbols/dso/loader.h"
#include "symbols/jit/jit.h"

struct look {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct dso *dso;

	struct mapping_owner owner;
	char *dump_path;
	bool seeks_remaps;
	struct jit_cursor cursor;
	struct jit_news news;
	remap_vector remaps;
};

static void run(struct job *job)
{
	struct look *const look = (struct look *)job;

	jit_file_read(&look->cursor, &look->owner, look->dump_path, &look->news);
	if (look->seeks_remaps)
		remaps_find(&look->owner, &look->remaps);
}

static void finish(struct job *job)
{
	struct look *const look = (struct look *)job;
	struct jit *const jit = look->dso->jit;

	jit->cursor = look->cursor;
	jit->is_looking = jit->seeks_remaps = false;
	jit->is_reading_first = !jit->cursor.read_ns;
	jit_add_news(look->dso, &look->news);
	if (look->news.ranges.count)
		loader_rename(look->loader, look->dso);
	vector_append(&jit->remaps, look->remaps.items, look->remaps.count);
	look->remaps.count = 0;
	loader_release(look->loader, look->dso);
	loader_poll_jit(look->loader, look->dso, jit->wanted_ns);
}

static void destroy(struct job *job)
{
	struct look *const look = (struct look *)job;

	jit_news_deinit(&look->news);
	remaps_deinit(&look->remaps);
	free(look->dump_path);
	free(look);
}

void loader_poll_jit(struct loader *loader, struct dso *dso, uint64_t after_ns)
{
	static const struct job_type type = { run, finish, destroy, JOB_URGENT };
	struct jit *const jit = dso->jit;
	const bool is_owed = jit->wanted_ns > jit->cursor.read_ns; /* to samples from before the last look ended */

	jit->wanted_ns = MAX(jit->wanted_ns, MIN(after_ns, now_ns()));
	if (jit->is_looking || (jit->cursor.read_ns >= jit->wanted_ns && !jit->remaps_are_due))
		return;

	struct look *const look = ecalloc(1, sizeof(*look));
	*look = (struct look){
		.job.type = &type,
		.loader = loader,
		.dso = dso,
		.owner = jit->owner,
		.dump_path = estrdup(jit->dump_path ? jit->dump_path : ""),
		.seeks_remaps = jit->remaps_are_due,
		.cursor = jit->cursor,
	};
	jit->is_looking = true;
	jit->seeks_remaps = jit->remaps_are_due;
	jit->remaps_are_due = false;
	dso->asked_ns = is_owed ? jit->cursor.read_ns : now_ns();
	vector_push(&loader->busy, dso);
	workers_submit(loader->workers, &look->job);
}
