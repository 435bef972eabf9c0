#include "symbols/annotate/cache.h"

#include <stdatomic.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "symbols/annotate/download.h"
#include "symbols/annotate/source.h"
#include "symbols/dso/dso_ops.h"

#define MAX_IDLE_NS (60 * SECOND)
#define DOWNLOAD_WAIT_NS (5 * SECOND)

/* A parser is kept for further lines, though it holds their memory and keeps their mount busy. */
#define PARSER_IDLE_NS (10 * SECOND)
#define ENDED_PARSER_IDLE_NS (250 * MILLISECOND)

/* With rations, a sample without its line is worth this much reading: 1% of the time that it stands for at 97 Hz. */
#define CREDIT_OF_SAMPLE_NS (MILLISECOND / 10)

enum {
	MAX_IDLE_PARSERS = 8,
	MAX_RATIONED_LINES = 65536 /* of a DSO */
};

struct cached_srcline {
	uint64_t offset;
	struct line_info info;
	bool is_found;
};

/* What the cache holds for one DSO. */
struct dso_lines {
	struct dso *dso;
	struct map srclines;
	struct strings strings;
	VECTOR(uint64_t) wanted;          /* offsets that no job has been given yet */
	struct line_parser *parser;       /* NULL while a job has it */
	const struct annotation_job *job; /* the one that is running, or NULL */
	bool is_outdated;                 /* `job` began before a better debug file arrived */
	bool has_no_lines;
	enum dso_error error;
	uint64_t used_ns;
	uint64_t started_ns; /* of `job`, if it needs a new parser; else 0 */
	uint64_t cost_ns,
		credit_ns; /* how long the last job with a new parser took, and what samples have earned since */
	struct download download;
};

struct dso_slot {
	const struct dso *dso;
	struct dso_lines *lines;
};

struct annotation_cache {
	struct workers *workers;
	struct workers *downloaders; /* separate, so that a silent server blocks no other job; NULL until needed */
	struct map dsos;
	struct listings listings;
	bool is_rationed;
	bool has_new_requests; /* since annotation_cache_submit */
};

struct annotation_cache *annotation_cache_create(struct workers *workers, struct dso *kernel)
{
	struct annotation_cache *const cache = emalloc(sizeof(*cache));

	*cache = (struct annotation_cache){ .workers = workers, .listings.kernel = kernel };
	map_init(&cache->dsos, offsetof(struct dso_slot, lines), sizeof(struct dso_slot));
	return cache;
}

/* Returns NULL if nothing has been requested for the DSO. */
static struct dso_lines *find_lines(const struct annotation_cache *cache, const struct dso *dso)
{
	const struct dso_slot *const slot = map_find(&cache->dsos, &dso);

	return slot ? slot->lines : NULL;
}

static struct dso_lines *lines_of(struct annotation_cache *cache, struct dso *dso)
{
	struct dso_slot *const slot = map_insert(&cache->dsos, &dso, NULL);

	if (!slot->lines) {
		slot->lines = emalloc(sizeof(*slot->lines));
		*slot->lines = (struct dso_lines){ .dso = dso };
		map_init(&slot->lines->srclines, sizeof(uint64_t), sizeof(struct cached_srcline));
	}
	return slot->lines;
}

static void drop_parser(struct dso_lines *lines)
{
	line_parser_close(lines->parser);
	lines->parser = NULL;
}

/* Forgets the DSO's listings and, unless `keeps_lines` is set, its lines, so that they are read again. */
static void reset(struct annotation_cache *cache, struct dso_lines *lines, bool keeps_lines)
{
	listings_forget(&cache->listings, lines->dso);
	if (!keeps_lines) {
		map_deinit(&lines->srclines);
		strings_deinit(&lines->strings);
	}
	vector_deinit(&lines->wanted);
	drop_parser(lines);
	lines->has_no_lines = false;
	lines->cost_ns = 0;
	lines->is_outdated = lines->job;
}

static void forget(struct annotation_cache *cache, struct dso_lines *lines)
{
	reset(cache, lines, false);
	held_file_close(&lines->download.file);
	map_remove(&cache->dsos, &lines->dso);
	free(lines);
}

void annotation_cache_destroy(struct annotation_cache *cache)
{
	workers_destroy(cache->downloaders);
	while (cache->dsos.count)
		forget(cache, ((struct dso_slot *)map_at(&cache->dsos, 0))->lines);
	map_deinit(&cache->dsos);
	listings_deinit(&cache->listings);
	free(cache);
}

static const struct line_info *add_srcline(struct dso_lines *lines, uint64_t offset, const struct srcline *srcline)
{
	struct cached_srcline *const cached = map_insert(&lines->srclines, &offset, NULL);

	cached->is_found = true;
	cached->info = (struct line_info){
		.srcline = { strings_intern(&lines->strings, srcline->file),
		             strings_intern(&lines->strings, srcline->inlined),
		             strings_intern(&lines->strings, srcline->chain), srcline->line },
		.line_id = srcline->file ? hash_string(srcline->line, srcline->file) : 0,
		.inlined_id = srcline->inlined ? hash_string(0, srcline->inlined) : 0,
	};
	return &cached->info;
}

void annotation_cache_ration(struct annotation_cache *cache)
{
	cache->is_rationed = true;
}

void annotation_cache_note_samples(struct annotation_cache *cache, const struct dso *dso, uint64_t offset,
                                   uint64_t samples)
{
	struct dso_lines *const lines = cache->is_rationed ? find_lines(cache, dso) : NULL;

	if (lines && !map_find(&lines->srclines, &offset))
		lines->credit_ns += samples * CREDIT_OF_SAMPLE_NS;
}

const struct line_info *annotation_cache_line(struct annotation_cache *cache, struct dso *dso,
                                              const struct sym_location *sym)
{
	static const struct line_info none;
	bool added;

	if (dso_ops(dso)->is_saved || dso_is_interpreted(dso)) {
		const struct cached_srcline *const known = map_find(&lines_of(cache, dso)->srclines, &sym->offset);

		if (known || !sym->file || sym->offset == sym->symbol->start)
			return known ? &known->info : &none;
		return add_srcline(lines_of(cache, dso), sym->offset,
		                   &(struct srcline){ .file = sym->file, .line = source_line_at(sym->offset) });
	}
	if (dso_state(dso) != DSO_LOADED)
		return NULL;
	if (!dso_kinds[dso_kind(dso)].has_lines || sym->module || !dso_symtab(dso)->symbols.count)
		return &none;

	struct dso_lines *const lines = lines_of(cache, dso);
	if (lines->has_no_lines ||
	    (cache->is_rationed && lines->credit_ns < lines->cost_ns && !map_find(&lines->srclines, &sym->offset)))
		return &none;

	const struct cached_srcline *const cached = map_insert(&lines->srclines, &sym->offset, &added);
	if (added) {
		vector_push(&lines->wanted, sym->offset);
		cache->has_new_requests = true;
	}
	return cached->is_found ? &cached->info : NULL;
}

void annotation_cache_restore_srcline(struct annotation_cache *cache, struct dso *dso, uint64_t offset,
                                      const struct srcline *srcline)
{
	add_srcline(lines_of(cache, dso), offset, srcline);
}

const struct listing *annotation_cache_listing(struct annotation_cache *cache, const struct function *function,
                                               enum syntax syntax)
{
	lines_of(cache, function->dso);
	return listings_get(&cache->listings, function, syntax, &cache->has_new_requests);
}

bool annotation_cache_find_function(const struct annotation_cache *cache, struct function_id id,
                                    struct function *function)
{
	return listings_find_function(&cache->listings, id, function);
}

char *annotation_cache_progress(const struct annotation_cache *cache, const struct dso *dso)
{
	static const char *const stages[] = { [STAGE_WAITING] = "Opening",
		                              [STAGE_DEBUG_INFO] = "Reading the debug information of",
		                              [STAGE_LINES] = "Reading lines and source of" };
	const struct dso_lines *const lines = find_lines(cache, dso);
	const uint64_t since_ns = listings_waiting_since(&cache->listings, dso);

	return easprintf("%s %s (%.0f s)",
	                 stages[lines && lines->job ? atomic_load(&lines->job->stage) : STAGE_WAITING], dso_name(dso),
	                 seconds_of(now_ns() - since_ns));
}

enum dso_error annotation_cache_lines_error(const struct annotation_cache *cache, const struct dso *dso)
{
	const struct dso_lines *const lines = find_lines(cache, dso);

	return lines ? lines->error : DSO_ERROR_NONE;
}

void annotation_cache_download(struct annotation_cache *cache, struct dso *dso)
{
	struct error ignored;

	if (!download_is_possible(dso) || lines_of(cache, dso)->download.state != DOWNLOAD_NONE)
		return;
	if (!cache->downloaders && !(cache->downloaders = workers_create_beside(cache->workers, &ignored)))
		return;
	download_start(&lines_of(cache, dso)->download, dso, cache->downloaders);
	cache->has_new_requests = true;
}

char *annotation_cache_describe_download(const struct annotation_cache *cache, const struct dso *dso)
{
	const struct dso_lines *const lines = find_lines(cache, dso);

	return lines ? download_describe(&lines->download) : NULL;
}

struct lines_job {
	struct job job;
	struct annotation_cache *cache; /* only `finish` may use `cache` and `lines` */
	struct dso_lines *lines;
	struct annotation_job work;
	char *source; /* the file of an interpreted function; may be NULL */
};

static void start_job(struct annotation_cache *cache, struct dso_lines *lines);

static void run_job(struct job *base)
{
	struct lines_job *const job = (struct lines_job *)base;
	struct dso_file *const file = job->work.file;

	if (file->kind != DSO_INTERPRETED) {
		annotation_job_run(&job->work);
		return;
	}
	if (file->open)
		file->open(file);
	source_list_function(&job->work.listing, job->source,
	                     &(struct source_search){ &file->search->paths, &file->located, file->located.stamp });
}

static void finish_job(struct job *base)
{
	struct lines_job *const job = (struct lines_job *)base;
	struct dso_lines *const lines = job->lines;
	struct annotation_job *const work = &job->work;

	lines->job = NULL;
	lines->used_ns = now_ns();
	lines->cost_ns = lines->started_ns ? lines->used_ns - lines->started_ns : lines->cost_ns;
	lines->credit_ns = 0;
	if (!lines->is_outdated) {
		lines->parser = work->parser;
		lines->has_no_lines = work->has_no_lines;
		lines->error = work->file->error ? work->file->error : lines->error;
		work->parser = NULL;
		vector_for_each(found, &work->srclines)
			add_srcline(lines, found->offset, &found->srcline);
		listings_finish(&job->cache->listings, lines->dso, &work->listing);
	}
	lines->is_outdated = false;
	if (lines->has_no_lines)
		annotation_cache_download(job->cache, lines->dso);
	start_job(job->cache, lines);
	annotation_cache_release_parsers(job->cache);
}

static void destroy_job(struct job *base)
{
	annotation_job_deinit(&((struct lines_job *)base)->work);
	free(((struct lines_job *)base)->source);
	free(base);
}

/* Starts a job for the lines and one listing that are wanted of the DSO, unless it already has a job running. */
static void start_job(struct annotation_cache *cache, struct dso_lines *lines)
{
	static const struct job_type type = { run_job, finish_job, destroy_job, JOB_BACKGROUND };
	struct annotation_job work = { .parser = lines->parser, .has_no_lines = lines->has_no_lines };
	struct sym_location function;
	const bool has_listing = !lines->job && listings_start(&cache->listings, lines->dso, &work, &function);

	if (lines->job || !(has_listing || lines->wanted.count))
		return;
	work.file = dso_copy_file(lines->dso, has_listing ? &function : NULL);
	work.downloaded = held_file_dup(lines->download.file);
	vector_for_each(offset, &lines->wanted)
		vector_push(&work.srclines, (struct found_srcline){ .offset = *offset,
		                                                    .address = dso_address_of(lines->dso, *offset) });

	struct lines_job *const job = emalloc(sizeof(*job));
	*job = (struct lines_job){ .job.type = &type, .cache = cache, .lines = lines, .work = work };
	job->source = has_listing && function.file ? estrdup(function.file) : NULL;
	vector_deinit(&lines->wanted);
	lines->started_ns = lines->parser ? 0 : now_ns();
	lines->parser = NULL;
	lines->job = &job->work;
	workers_submit(cache->workers, &job->job);
}

bool annotation_cache_submit(struct annotation_cache *cache)
{
	const bool has_new_requests = cache->has_new_requests;

	cache->has_new_requests = false;
	map_for_each(const struct dso_slot, slot, &cache->dsos)
		start_job(cache, slot->lines);
	return has_new_requests;
}

bool annotation_cache_finish(struct annotation_cache *cache)
{
	if (!cache->downloaders || !workers_finish(cache->downloaders))
		return false;
	map_for_each(const struct dso_slot, slot, &cache->dsos)
		if (download_take_result(&slot->lines->download))
			reset(cache, slot->lines, dso_ops(slot->dso)->is_saved);
	return true;
}

bool annotation_cache_is_idle(const struct annotation_cache *cache)
{
	map_for_each(const struct dso_slot, slot, &cache->dsos) {
		const struct download *const download = &slot->lines->download;

		if (slot->lines->job ||
		    (download->state == DOWNLOAD_RUNNING && now_ns() - download->began_ns < DOWNLOAD_WAIT_NS))
			return false;
	}
	return true;
}

void annotation_cache_mark(struct annotation_cache *cache)
{
	const uint64_t stale_ns = minus_or_zero(now_ns(), MAX_IDLE_NS);

	listings_mark(&cache->listings, stale_ns);
	map_for_each(const struct dso_slot, slot, &cache->dsos) {
		if (slot->lines->job || slot->lines->download.state == DOWNLOAD_RUNNING)
			dso_mark_whole(slot->lines->dso);
	}
}

void annotation_cache_sweep(struct annotation_cache *cache)
{
	for (size_t i = cache->dsos.count; i--;) {
		const struct dso_slot *const slot = map_at(&cache->dsos, i);

		if (!dso_is_marked(slot->dso))
			forget(cache, slot->lines);
		else if (cache->is_rationed && !slot->lines->job && slot->lines->srclines.count > MAX_RATIONED_LINES &&
		         now_ns() - slot->lines->used_ns > PARSER_IDLE_NS)
			reset(cache, slot->lines, false);
	}
}

void annotation_cache_release_parsers(struct annotation_cache *cache)
{
	const uint64_t now = now_ns();
	struct dso_lines *oldest = NULL;
	size_t count = 0;

	map_for_each(const struct dso_slot, slot, &cache->dsos) {
		struct dso_lines *const lines = slot->lines;

		/* A DSO has a root directory until its program has ended. */
		if (now - lines->used_ns > (dso_located(lines->dso)->root ? PARSER_IDLE_NS : ENDED_PARSER_IDLE_NS))
			drop_parser(lines);
		count += lines->parser != NULL;
		oldest = lines->parser && (!oldest || lines->used_ns < oldest->used_ns) ? lines : oldest;
	}
	if (oldest && count > MAX_IDLE_PARSERS)
		drop_parser(oldest);
}
