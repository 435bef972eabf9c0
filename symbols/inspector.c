#include "symbols/inspection.h"

#include "src/base/clock.h"
#include "src/base/text.h"

#define KEEP_NS (60 * SECOND)
#define FETCH_PATIENCE_NS (5 * SECOND)

enum {
	MAX_LISTINGS = 32
};

struct inspector *inspector_create(struct loader *loader, struct image *kernel)
{
	struct inspector *const inspector = ecalloc(1, sizeof(*inspector));

	inspector->loader = loader;
	inspector->kernel = kernel;
	return inspector;
}

static void drop_listing(struct inspector *inspector, size_t index)
{
	listing_deinit(&inspector->listings.items[index].listing);
	vector_deinit(&inspector->listings.items[index].callees);
	vector_splice(&inspector->listings, index, 1, NULL, 0);
}

static void close_reader(void *reader)
{
	line_reader_close(reader);
}

static void drop_reader(struct inspector *inspector, struct inspection *inspection)
{
	if (inspection->reader)
		workers_dispose(inspector->loader->workers, close_reader, inspection->reader);
	inspection->reader = NULL;
}

void inspector_release_roots(struct inspector *inspector)
{
	vector_for_each(image, &inspector->images)
		if ((*image)->file.root_fd < 0 && (*image)->file.access.is_confined)
			drop_reader(inspector, (*image)->inspection);
}

void inspection_reset(struct inspector *inspector, struct image *image)
{
	struct inspection *const inspection = image->inspection;

	for (size_t i = inspector->listings.count; i--;)
		if (inspector->listings.items[i].function.image == image)
			drop_listing(inspector, i);
	if (!image->is_saved) {
		map_deinit(&inspection->sites);
		strings_deinit(&inspection->strings);
	}
	vector_deinit(&inspection->wanted);
	drop_reader(inspector, inspection);
	inspection->has_no_lines = false;
	inspection->is_outdated = inspection->study;
}

void inspector_forget(struct inspector *inspector, struct image *image)
{
	if (!image->inspection)
		return;
	inspection_reset(inspector, image);
	map_deinit(&image->inspection->sites);
	strings_deinit(&image->inspection->strings);
	workers_close(inspector->loader->workers, &image->inspection->fetched_fd);
	free(image->inspection);
	image->inspection = NULL;
	for (size_t i = inspector->images.count; i--;)
		if (inspector->images.items[i] == image)
			vector_splice(&inspector->images, i, 1, NULL, 0);
}

void inspector_destroy(struct inspector *inspector)
{
	workers_destroy(inspector->fetchers);
	while (inspector->images.count)
		inspector_forget(inspector, inspector->images.items[0]);
	vector_deinit(&inspector->images);
	vector_deinit(&inspector->listings);
	free(inspector);
}

struct inspection *inspection_of(struct inspector *inspector, struct image *image)
{
	if (!image->inspection) {
		image->inspection = ecalloc(1, sizeof(*image->inspection));
		image->inspection->fetched_fd = -1;
		map_init(&image->inspection->sites, sizeof(uint64_t), sizeof(struct known_site));
		vector_push(&inspector->images, image);
	}
	return image->inspection;
}

const struct line_info *inspector_line(struct inspector *inspector, struct image *image, const struct place *place)
{
	static const struct line_info none;
	const bool may_have_lines =
		image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO || image->kind == IMAGE_KERNEL;
	bool added;

	if (image->is_saved) {
		const struct known_site *const saved =
			image->inspection ? map_find(&image->inspection->sites, &place->offset) : NULL;

		return saved ? &saved->info : &none;
	}
	if (image->state != IMAGE_SETTLED)
		return NULL;
	if (!may_have_lines || place->module || !image->table.symbols.count)
		return &none;

	struct inspection *const inspection = inspection_of(inspector, image);
	if (inspection->has_no_lines)
		return &none;

	const struct known_site *const known = map_insert(&inspection->sites, &place->offset, &added);
	if (added) {
		vector_push(&inspection->wanted, place->offset);
		inspector->has_asked = true;
	}
	return known->is_found ? &known->info : NULL;
}

void inspector_recall_site(struct inspector *inspector, struct image *image, uint64_t offset, const struct site *site)
{
	inspection_keep_site(inspection_of(inspector, image), offset, site);
}

const struct listing *inspector_listing(struct inspector *inspector, const struct function *function,
                                        enum syntax syntax)
{
	size_t oldest = 0;

	vector_for_each(kept, &inspector->listings) {
		if (kept->used_ns < inspector->listings.items[oldest].used_ns)
			oldest = (size_t)(kept - inspector->listings.items);
		if (kept->function.image != function->image || kept->function.offset != function->offset ||
		    kept->syntax != syntax)
			continue;
		kept->used_ns = now_ns();
		return kept->state == LISTING_READY ? &kept->listing : NULL;
	}
	if (inspector->listings.count == MAX_LISTINGS)
		drop_listing(inspector, oldest);
	inspection_of(inspector, function->image);
	vector_push(&inspector->listings,
	            (struct kept_listing){
			    .function = *function, .syntax = syntax, .asked_ns = now_ns(), .used_ns = now_ns() });
	inspector->has_asked = true;
	return NULL;
}

char *inspector_progress(const struct inspector *inspector, const struct function *function)
{
	static const char *const stages[] = { [STAGE_WAITING] = "Opening",
		                              [STAGE_DEBUG_INFO] = "Reading the debug information of",
		                              [STAGE_LINES] = "Reading lines and source of" };
	const struct study *const study = function->image->inspection ? function->image->inspection->study : NULL;
	uint64_t asked_ns = now_ns();

	vector_for_each(kept, &inspector->listings)
		if (kept->function.image == function->image && kept->state != LISTING_READY)
			asked_ns = MIN(asked_ns, kept->asked_ns);
	return easprintf("%s %s (%.0f s)", stages[study ? atomic_load(&study->stage) : STAGE_WAITING],
	                 function->image->name, seconds_of(now_ns() - asked_ns));
}

static bool is_function(const struct function *function, struct function_id id)
{
	return function->id.dso == id.dso && function->id.symbol == id.symbol;
}

bool inspector_recall(const struct inspector *inspector, struct function_id id, struct function *function)
{
	vector_for_each(kept, &inspector->listings) {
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

bool inspector_submit(struct inspector *inspector)
{
	const bool has_asked = inspector->has_asked;

	inspector->has_asked = false;
	for (size_t i = 0; i < inspector->images.count; i++)
		inspection_study(inspector, inspector->images.items[i]);
	return has_asked;
}

bool inspector_finish(struct inspector *inspector)
{
	return inspector->fetchers && workers_finish(inspector->fetchers);
}

bool inspector_is_idle(const struct inspector *inspector)
{
	vector_for_each(image, &inspector->images) {
		const struct inspection *const inspection = (*image)->inspection;

		if (inspection->study ||
		    (inspection->fetch == FETCH_RUNNING && now_ns() - inspection->fetch_began_ns < FETCH_PATIENCE_NS))
			return false;
	}
	return true;
}

/* A listing is kept while any is looked at, as the user may go back to it. */
void inspector_mark(struct inspector *inspector)
{
	const uint64_t stale_ns = minus_or_zero(now_ns(), KEEP_NS);
	bool is_any_used = false;

	vector_for_each(kept, &inspector->listings)
		is_any_used |= kept->used_ns > stale_ns || kept->state != LISTING_READY;
	while (!is_any_used && inspector->listings.count)
		drop_listing(inspector, 0);
	vector_for_each(kept, &inspector->listings)
		kept->function.image->in_use = true;
	vector_for_each(image, &inspector->images) {
		struct inspection *const inspection = (*image)->inspection;

		(*image)->in_use |= inspection->study || inspection->fetch == FETCH_RUNNING;
		if (inspection->used_ns < stale_ns)
			drop_reader(inspector, inspection);
	}
}
