#include "symbols/dso/sections.h"

#include "src/base/clock.h"

#define CODE_PAGE_BYTES (128 * KIB)

enum {
	MAX_CODE_PAGES = 64 /* of one DSO */
};

struct section_job {
	struct dso_job base;
	struct sections *sections; /* only `finish` may use it */
	enum section which;
	struct dso_file *file;
	struct cfi *cfi;
	struct symtab variables;
	struct code_page page;
};

void sections_drop(struct sections *sections)
{
	cfi_destroy(sections->cfi);
	sections->cfi = NULL;
	symtab_deinit(&sections->variables);
	vector_for_each(page, &sections->pages)
		free(page->bytes);
	vector_deinit(&sections->pages);
}

static struct code_page *find_page(const struct sections *sections, uint64_t offset)
{
	vector_for_each(page, &sections->pages)
		if (offset - page->offset < CODE_PAGE_BYTES)
			return page;
	return NULL;
}

bool sections_have_page(const struct sections *sections, uint64_t offset)
{
	return find_page(sections, offset);
}

enum code_read sections_read_code(const struct sections *sections, uint64_t offset, uint8_t *bytes)
{
	const struct code_page *const page = find_page(sections, offset);

	if (!page || !page->bytes)
		return page && page->state == SECTION_LOADING ? CODE_PENDING : CODE_ABSENT;
	memcpy(bytes, page->bytes + (offset - page->offset), CODE_WINDOW);
	return CODE_READ;
}

/* A library inside an archive may start within the page. */
static uint8_t *read_page(const struct located_file *file, uint64_t offset)
{
	const size_t size = CODE_PAGE_BYTES + CODE_WINDOW;
	const uint64_t gap = minus_or_zero(file->start, offset);
	uint8_t *const bytes = ecalloc(size, 1);

	if (gap < size && held_file_read(file->file, bytes + gap, size - gap, offset + gap - file->start))
		return bytes;
	free(bytes);
	return NULL;
}

static void run(struct job *base)
{
	struct section_job *const job = (struct section_job *)base;
	const struct located_file *const located = &job->file->located;

	if (!dso_file_open(job->file))
		return;
	if (job->which == SECTION_CODE) {
		job->page.bytes = read_page(located, job->page.offset);
		return;
	}

	AUTO_HELD struct held_file *debug =
		dso_file_find_debug(job->file, job->which == SECTION_CFI ? ELF_HAS_DEBUG_FRAME : ELF_HAS_SYMTAB);
	if (job->which == SECTION_CFI) {
		job->cfi = parse_cfi(located->file, debug);
	} else {
		parse_variables(located->file, debug, &job->variables);
		symtab_move_segments(&job->variables, located->start);
	}
}

static void finish(struct job *base)
{
	struct section_job *const job = (struct section_job *)base;
	struct sections *const sections = job->sections;

	if (job->which == SECTION_CODE)
		*find_page(sections, job->page.offset) = job->page;
	else
		sections->states[job->which] = SECTION_LOADED;
	if (job->which == SECTION_CFI)
		sections->cfi = job->cfi;
	if (job->which == SECTION_VARIABLES)
		sections->variables = job->variables;
	job->cfi = NULL;
	job->page.bytes = NULL;
	job->variables = (struct symtab){ 0 };
	loader_finish(&job->base);
}

static void destroy(struct job *base)
{
	struct section_job *const job = (struct section_job *)base;

	dso_file_destroy(job->file);
	cfi_destroy(job->cfi);
	free(job->page.bytes);
	symtab_deinit(&job->variables);
	free(job);
}

/* At the limit, the oldest page is dropped unless it is still loading. */
static void add_page(struct sections *sections, uint64_t offset)
{
	if (sections->pages.count >= MAX_CODE_PAGES && sections->pages.items->state == SECTION_LOADED) {
		free(sections->pages.items->bytes);
		vector_splice(&sections->pages, 0, 1, NULL, 0);
	}
	vector_push(&sections->pages, (struct code_page){ offset, NULL, SECTION_LOADING });
}

void sections_load(struct sections *sections, enum section which, uint64_t offset, struct dso_job base,
                   struct dso_file *file)
{
	static const struct job_type type = { run, finish, destroy, JOB_URGENT };
	struct section_job *const job = emalloc(sizeof(*job));

	*job = (struct section_job){ .base = base,
		                     .sections = sections,
		                     .which = which,
		                     .file = file,
		                     .page = { offset - offset % CODE_PAGE_BYTES, NULL, SECTION_LOADED } };
	if (which == SECTION_CODE)
		add_page(sections, job->page.offset);
	else
		sections->states[which] = SECTION_LOADING;
	loader_submit(&job->base, &type);
}
