#include "symbols/annotate/job.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "symbols/annotate/disassemble.h"
#include "symbols/annotate/source.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/go_file.h"
#include "symbols/elf/got.h"

void annotation_job_deinit(struct annotation_job *job)
{
	dso_file_destroy(job->file);
	close_fd(&job->downloaded_fd);
	line_reader_close(job->reader);
	vector_deinit(&job->srclines);
	strings_deinit(&job->strings);
	listing_deinit(&job->listing);
	free(job->lines_remedy);
}

static void open_lines(struct annotation_job *job, Elf *elf)
{
	struct dso_file *const file = job->file;
	const struct debug_search search = dso_file_search(file, elf_file_has_lines);

	errno = 0;

	AUTO_CLOSE int debug_fd = elf_file_has_lines(elf) ? -1 : locate_debug_file(elf, &search);
	const int fd = elf_file_has_lines(elf) ? file->located.fd : debug_fd >= 0 ? debug_fd : job->downloaded_fd;

	job->reader = fd < 0 ? NULL : line_reader_open(fd, &search);
	if (go_file_is_possible(elf))
		job->reader = line_reader_add_go(job->reader, file->located.fd);
	file->error = job->reader ? DSO_ERROR_NONE : dso_error_of_errno(errno, DSO_ERROR_NONE);
	job->has_no_lines = !job->reader && !file->error;
}

/* Returns NULL on success, and else why there is no code. */
static const char *read_code(const struct dso_file *file, Elf *elf, const struct listing *listing, uint8_t *bytes)
{
	const size_t size = (size_t)listing->size;

	if (file->read_code)
		return file->read_code(file, elf, listing->address, bytes, size);
	if (!elf)
		return file->missing;
	return elf_file_read_at(elf, listing->address, bytes, size)
	               ? NULL
	               : "The file does not have this code: it is damaged.";
}

/* Names the targets of calls that go through the GOT, as all calls into libraries do with -fno-plt. */
static void resolve_slots(struct listing *listing, Elf *elf)
{
	struct map slots;

	got_init(&slots);
	vector_for_each(instruction, &listing->instructions)
		if (instruction->slot)
			map_insert(&slots, &instruction->slot, NULL);
	got_resolve(elf, &slots);
	vector_for_each(instruction, &listing->instructions) {
		const struct got_slot *const slot = instruction->slot ? map_find(&slots, &instruction->slot) : NULL;

		if (slot) {
			instruction->target_name = strings_intern(&listing->strings, slot->name);
			instruction->target = slot->is_ifunc ? 0 : slot->target;
		}
	}
	map_deinit(&slots);
}

/* Names call targets from the file, as a saved profile has only the functions that were on a stack. */
static void name_targets(struct listing *listing, Elf *elf)
{
	struct symtab table = { 0 };

	elf_read_functions(elf, NULL, &table);
	vector_deinit(&table.segments);
	vector_for_each(instruction, &listing->instructions) {
		const struct symbol *const symbol =
			instruction->target ? symtab_find(&table, instruction->target) : NULL;

		if (symbol && symbol->start == instruction->target && symbol->start != listing->address &&
		    !instruction->target_name)
			instruction->target_name = strings_intern(&listing->strings, symtab_name(&table, symbol));
	}
	symtab_deinit(&table);
}

static char *explain_no_lines(const struct annotation_job *job)
{
	if (job->file->no_lines)
		return estrdup(job->file->no_lines);
	if (job->file->error)
		return easprintf("No lines: its debug information %s", dso_error_explain(job->file->error));
	return easprintf("No lines. %s", job->lines_remedy);
}

static void make_listing(struct annotation_job *job, Elf *elf)
{
	const struct dso_file *const file = job->file;
	struct listing *const listing = &job->listing;
	AUTO_FREE uint8_t *bytes = ecalloc((size_t)listing->size, 1);
	const char *const failure = read_code(file, elf, listing, bytes);
	struct source_search search = { &file->search, &file->located, 0 };
	GElf_Ehdr header = { .e_machine = disassemble_own_machine() };
	struct stat status;

	if (failure) {
		vector_push(&listing->remarks, dso_error_is_transient(file->error) || file->error == DSO_ERROR_DENIED
		                                       ? easprintf("Its file %s", dso_error_explain(file->error))
		                                       : estrdup(failure));
		return;
	}
	if (elf)
		gelf_getehdr(elf, &header);
	disassemble(listing, bytes, header.e_machine, job->syntax);
	if (elf && file->kind == DSO_FILE)
		resolve_slots(listing, elf);
	if (elf && file->is_saved)
		name_targets(listing, elf);
	if (file->kind != DSO_VDSO && fstat(file->located.fd, &status) == 0)
		search.built_ns = timespec_ns(status.st_mtim);
	if (listing->instructions.count &&
	    !(job->reader && source_add_lines(listing, job->reader, file->load_bias, &search)))
		vector_push(&listing->remarks, explain_no_lines(job));
}

static int compare_srclines(const void *a, const void *b)
{
	return COMPARE(((const struct found_srcline *)a)->address, ((const struct found_srcline *)b)->address);
}

void annotation_job_run(struct annotation_job *job)
{
	AUTO_ELF Elf *elf = dso_file_open(job->file);

	atomic_store(&job->stage, STAGE_DEBUG_INFO);
	if (!job->reader && !job->has_no_lines && elf)
		open_lines(job, elf);
	atomic_store(&job->stage, STAGE_LINES);
	vector_sort(&job->srclines, compare_srclines);
	vector_for_each(found, &job->srclines)
		if (job->reader)
			found->srcline =
				line_reader_find(job->reader, found->address - job->file->load_bias, &job->strings);
	if (job->listing.size)
		make_listing(job, elf);
	if (job->reader && line_reader_has_copies(job->reader)) {
		line_reader_close(job->reader);
		job->reader = NULL;
	}
}
