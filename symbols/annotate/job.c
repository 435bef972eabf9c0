#include "symbols/annotate/job.h"

#include <stdatomic.h>

#include "src/base/clock.h"
#include "symbols/annotate/listing_parser.h"
#include "symbols/annotate/source.h"

void annotation_job_deinit(struct annotation_job *job)
{
	dso_file_destroy(job->file);
	held_file_close(&job->downloaded);
	line_parser_close(job->parser);
	vector_deinit(&job->srclines);
	strings_deinit(&job->strings);
	listing_deinit(&job->listing);
	free(job->lines_remedy);
}

/* A file that has made its parser fail is not tried again. */
static void note_failure(struct annotation_job *job)
{
	job->file->error = dso_error_of_errno(errno, DSO_ERROR_NONE);
	job->has_no_lines = !dso_error_is_transient(job->file->error);
	line_parser_close(job->parser);
	job->parser = NULL;
}

static void open_lines(struct annotation_job *job)
{
	struct dso_file *const file = job->file;
	const struct debug_search search = dso_file_search(file);

	errno = 0;

	const struct elf_summary summary = parse_summary(file->located.file);
	AUTO_HELD struct held_file *found = summary.features & ELF_HAS_LINES
	                                            ? held_file_dup(file->located.file)
	                                            : locate_debug_file(&summary, ELF_HAS_LINES, &search);
	struct held_file *const debug = found ? found : job->downloaded;
	const struct held_file *const go_program = summary.features & ELF_MAY_BE_GO ? file->located.file : NULL;

	if (debug || go_program)
		job->parser = line_parser_open(debug, go_program, &search);
	if (!job->parser)
		note_failure(job);
}

/* Returns a srcline for each address, to free. They are empty if there are no lines. */
static struct srcline *find_srclines(struct annotation_job *job, const uint64_t *addresses, size_t count,
                                     struct strings *strings)
{
	struct srcline *const srclines = ecalloc(count, sizeof(*srclines));

	if (job->parser && count && !line_parser_find(job->parser, addresses, count, strings, srclines))
		note_failure(job);
	return srclines;
}

/* Returns NULL on success, and else why there is no code. */
static const char *read_code(const struct dso_file *file, const struct held_file *elf, const struct listing *listing,
                             uint8_t *bytes)
{
	const size_t size = (size_t)listing->size;

	if (file->read_code)
		return file->read_code(file, elf, listing->address, bytes, size);
	if (!elf)
		return file->missing;
	return parse_code(elf, listing->address, bytes, size) ? NULL
	                                                      : "The file does not have this code: it is damaged.";
}

static char *explain_no_lines(const struct annotation_job *job)
{
	if (job->file->no_lines)
		return estrdup(job->file->no_lines);
	if (job->file->error)
		return easprintf("No lines: its debug information %s", dso_error_explain(job->file->error));
	return easprintf("No lines. %s", job->lines_remedy);
}

static void add_source(struct annotation_job *job)
{
	const struct dso_file *const file = job->file;
	struct listing *const listing = &job->listing;
	const size_t count = listing->instructions.count;
	struct source_search search = { &file->search->paths, &file->located, 0 };
	AUTO_FREE uint64_t *addresses = ecalloc(count, sizeof(*addresses));

	for (size_t i = 0; i < count; i++)
		addresses[i] = listing->instructions.items[i].address - file->load_bias;
	if (file->kind != DSO_VDSO && file->located.file)
		search.built_ns = timespec_ns(held_file_status(file->located.file)->stat.st_mtim);

	AUTO_FREE struct srcline *srclines = find_srclines(job, addresses, count, &listing->strings);
	if (!source_add_lines(listing, srclines, &search))
		vector_push(&listing->remarks, explain_no_lines(job));
}

static void make_listing(struct annotation_job *job, const struct held_file *elf)
{
	const struct dso_file *const file = job->file;
	struct listing *const listing = &job->listing;
	AUTO_FREE uint8_t *bytes = ecalloc((size_t)listing->size, 1);

	errno = 0;

	const char *const failure = read_code(file, elf, listing, bytes);
	const enum dso_error error = elf ? dso_error_of_errno(errno, file->error) : file->error;
	if (failure) {
		vector_push(&listing->remarks,
		            dso_error_is_transient(error) || dso_error_is_of_parser(error) || error == DSO_ERROR_DENIED
		                    ? easprintf("Its file %s", dso_error_explain(error))
		                    : estrdup(failure));
		return;
	}
	listing_parse(listing, bytes, elf, job->syntax,
	              file->is_saved           ? TARGETS_ALL
	              : file->kind == DSO_FILE ? TARGETS_THROUGH_GOT
	                                       : TARGETS_NONE);
	if (listing->instructions.count)
		add_source(job);
}

static int compare_srclines(const void *a, const void *b)
{
	return COMPARE(((const struct found_srcline *)a)->address, ((const struct found_srcline *)b)->address);
}

static void find_wanted(struct annotation_job *job)
{
	const size_t count = job->srclines.count;
	AUTO_FREE uint64_t *addresses = ecalloc(count, sizeof(*addresses));

	vector_sort(&job->srclines, compare_srclines);
	for (size_t i = 0; i < count; i++)
		addresses[i] = job->srclines.items[i].address - job->file->load_bias;

	AUTO_FREE struct srcline *srclines = find_srclines(job, addresses, count, &job->strings);
	for (size_t i = 0; i < count; i++)
		job->srclines.items[i].srcline = srclines[i];
}

static void close_if_spent(struct annotation_job *job)
{
	if (job->parser && line_parser_is_spent(job->parser)) {
		line_parser_close(job->parser);
		job->parser = NULL;
	}
}

void annotation_job_run(struct annotation_job *job)
{
	const struct held_file *const elf = dso_file_open(job->file) ? job->file->located.file : NULL;

	atomic_store(&job->stage, STAGE_DEBUG_INFO);
	close_if_spent(job);
	if (!job->parser && !job->has_no_lines && elf)
		open_lines(job);
	atomic_store(&job->stage, STAGE_LINES);
	find_wanted(job);
	if (job->listing.size)
		make_listing(job, elf);
	close_if_spent(job);
}
