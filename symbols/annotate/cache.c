#include "symbols/annotate/inspection.h"

#include "src/base/clock.h"
#include "src/base/text.h"

#define KEEP_NS (60 * SECOND)
#define FETCH_PATIENCE_NS (5 * SECOND)

enum {
	MAX_LISTINGS = 32
};

struct annotation_cache *annotation_cache_create(struct loader *loader, struct dso *kernel)
{
	struct annotation_cache *const annotations = ecalloc(1, sizeof(*annotations));

	annotations->loader = loader;
	annotations->kernel = kernel;
	return annotations;
}

static void drop_listing(struct annotation_cache *annotations, size_t index)
{
	listing_deinit(&annotations->listings.items[index].listing);
	vector_deinit(&annotations->listings.items[index].callees);
	vector_splice(&annotations->listings, index, 1, NULL, 0);
}

static void close_reader(void *reader)
{
	line_reader_close(reader);
}

static void drop_reader(struct annotation_cache *annotations, struct dso_annotations *inspection)
{
	if (inspection->reader)
		workers_dispose(annotations->loader->workers, close_reader, inspection->reader);
	inspection->reader = NULL;
}

void annotation_cache_release_roots(struct annotation_cache *annotations)
{
	vector_for_each(dso, &annotations->dsos)
		if ((*dso)->file.root_fd < 0 && (*dso)->file.access.is_confined)
			drop_reader(annotations, (*dso)->inspection);
}

void inspection_reset(struct annotation_cache *annotations, struct dso *dso)
{
	struct dso_annotations *const inspection = dso->inspection;

	for (size_t i = annotations->listings.count; i--;)
		if (annotations->listings.items[i].function.dso == dso)
			drop_listing(annotations, i);
	if (!dso->is_saved) {
		map_deinit(&inspection->srclines);
		strings_deinit(&inspection->strings);
	}
	vector_deinit(&inspection->wanted);
	drop_reader(annotations, inspection);
	inspection->has_no_lines = false;
	inspection->is_outdated = inspection->study;
}

void annotation_cache_forget(struct annotation_cache *annotations, struct dso *dso)
{
	if (!dso->inspection)
		return;
	inspection_reset(annotations, dso);
	map_deinit(&dso->inspection->srclines);
	strings_deinit(&dso->inspection->strings);
	workers_close(annotations->loader->workers, &dso->inspection->fetched_fd);
	free(dso->inspection);
	dso->inspection = NULL;
	for (size_t i = annotations->dsos.count; i--;)
		if (annotations->dsos.items[i] == dso)
			vector_splice(&annotations->dsos, i, 1, NULL, 0);
}

void annotation_cache_destroy(struct annotation_cache *annotations)
{
	workers_destroy(annotations->fetchers);
	while (annotations->dsos.count)
		annotation_cache_forget(annotations, annotations->dsos.items[0]);
	vector_deinit(&annotations->dsos);
	vector_deinit(&annotations->listings);
	free(annotations);
}

struct dso_annotations *inspection_of(struct annotation_cache *annotations, struct dso *dso)
{
	if (!dso->inspection) {
		dso->inspection = ecalloc(1, sizeof(*dso->inspection));
		dso->inspection->fetched_fd = -1;
		map_init(&dso->inspection->srclines, sizeof(uint64_t), sizeof(struct cached_srcline));
		vector_push(&annotations->dsos, dso);
	}
	return dso->inspection;
}

const struct line_info *annotation_cache_line(struct annotation_cache *annotations, struct dso *dso,
                                              const struct sym_location *sym)
{
	static const struct line_info none;
	const bool may_have_lines = dso->kind == DSO_FILE || dso->kind == DSO_VDSO || dso->kind == DSO_KERNEL;
	bool added;

	if (dso->is_saved) {
		const struct cached_srcline *const saved =
			dso->inspection ? map_find(&dso->inspection->srclines, &sym->offset) : NULL;

		return saved ? &saved->info : &none;
	}
	if (dso->state != DSO_SETTLED)
		return NULL;
	if (!may_have_lines || sym->module || !dso->table.symbols.count)
		return &none;

	struct dso_annotations *const inspection = inspection_of(annotations, dso);
	if (inspection->has_no_lines)
		return &none;

	const struct cached_srcline *const known = map_insert(&inspection->srclines, &sym->offset, &added);
	if (added) {
		vector_push(&inspection->wanted, sym->offset);
		annotations->has_asked = true;
	}
	return known->is_found ? &known->info : NULL;
}

void annotation_cache_restore_srcline(struct annotation_cache *annotations, struct dso *dso, uint64_t offset,
                                      const struct srcline *srcline)
{
	inspection_add_srcline(inspection_of(annotations, dso), offset, srcline);
}

const struct listing *annotation_cache_listing(struct annotation_cache *annotations, const struct function *function,
                                               enum syntax syntax)
{
	size_t oldest = 0;

	vector_for_each(kept, &annotations->listings) {
		if (kept->used_ns < annotations->listings.items[oldest].used_ns)
			oldest = (size_t)(kept - annotations->listings.items);
		if (kept->function.dso != function->dso || kept->function.offset != function->offset ||
		    kept->syntax != syntax)
			continue;
		kept->used_ns = now_ns();
		return kept->state == LISTING_READY ? &kept->listing : NULL;
	}
	if (annotations->listings.count == MAX_LISTINGS)
		drop_listing(annotations, oldest);
	inspection_of(annotations, function->dso);
	vector_push(&annotations->listings,
	            (struct kept_listing){
			    .function = *function, .syntax = syntax, .asked_ns = now_ns(), .used_ns = now_ns() });
	annotations->has_asked = true;
	return NULL;
}

char *annotation_cache_progress(const struct annotation_cache *annotations, const struct function *function)
{
	static const char *const stages[] = { [STAGE_WAITING] = "Opening",
		                              [STAGE_DEBUG_INFO] = "Reading the debug information of",
		                              [STAGE_LINES] = "Reading lines and source of" };
	const struct annotation_job *const study = function->dso->inspection ? function->dso->inspection->study : NULL;
	uint64_t asked_ns = now_ns();

	vector_for_each(kept, &annotations->listings)
		if (kept->function.dso == function->dso && kept->state != LISTING_READY)
			asked_ns = MIN(asked_ns, kept->asked_ns);
	return easprintf("%s %s (%.0f s)", stages[study ? atomic_load(&study->stage) : STAGE_WAITING],
	                 function->dso->name, seconds_of(now_ns() - asked_ns));
}

static bool is_function(const struct function *function, struct function_id id)
{
	return function->id.dso == id.dso && function->id.symbol == id.symbol;
}

bool annotation_cache_recall(const struct annotation_cache *annotations, struct function_id id,
                             struct function *function)
{
	vector_for_each(kept, &annotations->listings) {
		*function = kept->function;
		if (is_function(function, id))
			return true;
		vector_for_each(callee, &kept->callees) {
			*function = *callee;
			if (is_function(function, id))
				return true;
		}
	}
	return false;
}

bool annotation_cache_submit(struct annotation_cache *annotations)
{
	const bool has_asked = annotations->has_asked;

	annotations->has_asked = false;
	for (size_t i = 0; i < annotations->dsos.count; i++)
		inspection_study(annotations, annotations->dsos.items[i]);
	return has_asked;
}

bool annotation_cache_finish(struct annotation_cache *annotations)
{
	return annotations->fetchers && workers_finish(annotations->fetchers);
}

bool annotation_cache_is_idle(const struct annotation_cache *annotations)
{
	vector_for_each(dso, &annotations->dsos) {
		const struct dso_annotations *const inspection = (*dso)->inspection;

		if (inspection->study ||
		    (inspection->fetch == FETCH_RUNNING && now_ns() - inspection->fetch_began_ns < FETCH_PATIENCE_NS))
			return false;
	}
	return true;
}

/* A listing is kept while any is looked at, as the user may go back to it. */
void annotation_cache_mark(struct annotation_cache *annotations)
{
	const uint64_t stale_ns = minus_or_zero(now_ns(), KEEP_NS);
	bool is_any_used = false;

	vector_for_each(kept, &annotations->listings)
		is_any_used |= kept->used_ns > stale_ns || kept->state != LISTING_READY;
	while (!is_any_used && annotations->listings.count)
		drop_listing(annotations, 0);
	vector_for_each(kept, &annotations->listings)
		kept->function.dso->in_use = true;
	vector_for_each(dso, &annotations->dsos) {
		struct dso_annotations *const inspection = (*dso)->inspection;

		(*dso)->in_use |= inspection->study || inspection->fetch == FETCH_RUNNING;
		if (inspection->used_ns < stale_ns)
			drop_reader(annotations, inspection);
	}
}
