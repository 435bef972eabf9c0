#include "symbols/annotate/job.h"

#include <sys/uio.h>

#include "src/base/clock.h"
#include "symbols/annotate/disassemble.h"
#include "symbols/annotate/source.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/got.h"
#include "symbols/kernel/kcore.h"

/* The ELF file of the subject, while a study runs. */
struct code_file {
	Elf *elf; /* NULL if there is none */
	uint64_t shift;
};

void dso_file_init(struct dso_file *subject, const struct dso *dso, const struct search_paths *search)
{
	*subject = (struct dso_file){
		dso->kind,     estrdup(dso->path), dso->identity,
		dso->owner,    dso->mapped_ns,     dso->file,
		*search,       dso->is_saved,      dso->kind == DSO_FILE && dso->table.segments.count,
		DSO_ERROR_NONE
	};
	subject->file.fd = fcntl(dso->file.fd, F_DUPFD_CLOEXEC, 0);
	subject->file.root_fd = fcntl(dso->file.root_fd, F_DUPFD_CLOEXEC, 0);
}

void dso_file_deinit(struct dso_file *subject)
{
	free(subject->path);
	close_fd(&subject->file.fd);
	close_fd(&subject->file.root_fd);
}

bool dso_file_open(struct dso_file *subject)
{
	const struct wanted_file wanted = {
		subject->path,         subject->identity,         subject->owner, subject->mapped_ns,
		subject->search.symfs, subject->search.recording, false
	};
	const struct access access = subject->file.access;
	const uint64_t stamp = subject->file.stamp;

	if (subject->is_saved) {
		errno = 0;
		if (subject->has_code && subject->file.fd < 0 &&
		    !locate_saved(subject->path, &subject->file, subject->search.symfs))
			subject->dso_error = dso_error_of_errno(errno, DSO_ERROR_ELSEWHERE);
		return subject->has_code && !subject->dso_error;
	}
	if (subject->file.fd < 0 && subject->kind == DSO_FILE) {
		close_fd(&subject->file.root_fd);
		subject->dso_error = locate_file(&wanted, &subject->file);
		subject->file.access = access;
	}
	if (subject->file.fd >= 0 && locate_stamp(subject->file.fd) != stamp)
		subject->dso_error = DSO_ERROR_CHANGED;
	return subject->file.fd >= 0 && !subject->dso_error;
}

struct debug_search dso_file_search(const struct dso_file *subject, bool (*is_useful)(Elf *candidate))
{
	return (struct debug_search){ subject->path, &subject->file, subject->search.symfs, is_useful };
}

void annotation_job_deinit(struct annotation_job *study)
{
	dso_file_deinit(&study->subject);
	close_fd(&study->fetched_fd);
	line_reader_close(study->reader);
	vector_deinit(&study->srclines);
	strings_deinit(&study->strings);
	listing_deinit(&study->listing);
	free(study->fleeting_name);
	free(study->debug_remedy);
}

static struct code_file open_code(struct annotation_job *study)
{
	struct dso_file *const subject = &study->subject;
	struct code_file file = { 0 };

	if (subject->kind == DSO_KERNEL && !subject->is_saved)
		subject->file.fd = kernel_open_vmlinux(&subject->search, study->kernel_text_start, &file.shift);
	if (subject->kind == DSO_KERNEL || dso_file_open(subject))
		file.elf = elf_file_open(subject->file.fd);
	return file;
}

static void open_lines(struct annotation_job *study, Elf *elf)
{
	struct dso_file *const subject = &study->subject;
	const struct debug_search search = dso_file_search(subject, elf_file_has_lines);

	errno = 0;

	AUTO_CLOSE int debug_fd = elf_file_has_lines(elf) ? -1 : locate_debug_file(elf, &search);
	const int fd = elf_file_has_lines(elf) ? subject->file.fd : debug_fd >= 0 ? debug_fd : study->fetched_fd;

	study->reader = fd < 0 ? NULL : line_reader_open(fd, &search);
	subject->dso_error = study->reader ? DSO_ERROR_NONE : dso_error_of_errno(errno, DSO_ERROR_NONE);
	study->has_no_lines = !study->reader && !subject->dso_error;
}

/* These return why there is no code, or NULL. */
static const char *read_generated(const struct annotation_job *study, uint8_t *bytes, size_t size)
{
	const struct mapping_owner *const owner = &study->subject.owner;
	const struct iovec to = { bytes, size }, from = { (void *)(uintptr_t)study->listing.address, size };
	AUTO_CLOSE int root_fd = locate_root(owner);
	struct stat status;
	AUTO_CLOSE int fd = study->dump_offset
	                            ? access_open(&study->subject.file.access, root_fd, study->subject.path, &status)
	                            : -1;

	if (fd >= 0 && status.st_ino == study->subject.identity.inode &&
	    pread(fd, bytes, size, (off_t)study->dump_offset) == (ssize_t)size)
		return NULL;
	if (study->is_overwritten)
		return "Other code has taken its place. A jitdump would have kept it.";
	if (process_vm_readv(owner->tid, &to, 1, &from, 1, 0) == (ssize_t)size ||
	    process_vm_readv(owner->pid, &to, 1, &from, 1, 0) == (ssize_t)size)
		return NULL;
	return errno == EPERM ? "This user may not read its process's memory. A jitdump would have the code."
	                      : "Its process has gone, or no longer has that code. A jitdump would have kept it.";
}

static const char *read_kernel(const struct annotation_job *study, const struct code_file *file, uint8_t *bytes,
                               size_t size)
{
	const uint64_t address = study->listing.address;
	const struct recording_origin *const recording = &study->subject.search.recording;
	const bool is_read =
		((!recording->is_set || recording->is_this_boot) && kernel_read_code(address, bytes, size)) ||
		(file->elf && !study->fleeting_name && elf_file_read_at(file->elf, address - file->shift, bytes, size));

	if (!is_read && recording->is_set)
		return "Kernel code needs the vmlinux of the kernel that was recorded (-k).";
	if (!is_read)
		return "Kernel code needs /proc/kcore, which only root can read and some kernels lack, or this "
		       "kernel's vmlinux (-k).";
	return study->fleeting_name && !kernel_still_has(study->fleeting_name, address)
	               ? "It is no longer in the kernel."
	               : NULL;
}

static const char *read_code(const struct annotation_job *study, const struct code_file *file, uint8_t *bytes)
{
	const size_t size = (size_t)study->listing.size;

	if (study->subject.search.recording.is_set && study->subject.kind == DSO_FILE && !file->elf)
		return "The file that ran is not here, or is another build. --symfs names a folder that has it.";
	if (study->subject.is_saved && !file->elf)
		return study->subject.has_code
		               ? "The file that ran is not here, or is another build. --symfs names a folder that has "
		                 "it."
		               : "A saved profile has no code, and does not place this function in a file.";
	if (study->subject.kind == DSO_JIT)
		return read_generated(study, bytes, size);
	if (study->subject.kind != DSO_FILE && study->subject.kind != DSO_VDSO)
		return read_kernel(study, file, bytes, size);
	if (!file->elf)
		return "The file has been changed or deleted since it ran, so its code would be another's.";
	return elf_file_read_at(file->elf, study->listing.address, bytes, size)
	               ? NULL
	               : "The file does not have this code: it is damaged.";
}

/* Calls that go through the offset table, as all do with -fno-plt. */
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

/* A saved profile has the names of only those functions that were on a stack. */
static void name_targets(struct listing *listing, Elf *elf)
{
	struct symtab table = { 0 };

	elf_file_read_functions(elf, NULL, &table);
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

static char *explain_no_lines(const struct annotation_job *study)
{
	if (study->fleeting_name)
		return estrdup("No lines. ptop reads none for modules and BPF.");
	if (study->subject.kind == DSO_KERNEL && *study->subject.search.vmlinux && study->subject.file.fd < 0)
		return easprintf("No lines: %s is not the kernel that ran, by its build id.",
		                 study->subject.search.vmlinux);
	if (study->subject.dso_error)
		return easprintf("No lines: its debug information %s", dso_error_explain(study->subject.dso_error));
	return easprintf("No lines. %s", study->debug_remedy);
}

static void make_listing(struct annotation_job *study, const struct code_file *file)
{
	struct listing *const listing = &study->listing;
	AUTO_FREE uint8_t *bytes = ecalloc((size_t)listing->size, 1);
	const char *const dso_error = read_code(study, file, bytes);
	struct source_search search = { &study->subject.search, &study->subject.file, 0 };
	GElf_Ehdr header = { .e_machine = disassemble_own_machine() };
	struct stat status;

	if (dso_error) {
		const enum dso_error cause = study->subject.dso_error;

		vector_push(&listing->remarks, dso_error_is_transient(cause) || cause == DSO_ERROR_DENIED
		                                       ? easprintf("Its file %s", dso_error_explain(cause))
		                                       : estrdup(dso_error));
		return;
	}
	if (file->elf)
		gelf_getehdr(file->elf, &header);
	disassemble(listing, bytes, header.e_machine, study->syntax);
	if (file->elf && study->subject.kind == DSO_FILE)
		resolve_slots(listing, file->elf);
	if (file->elf && study->subject.is_saved)
		name_targets(listing, file->elf);
	if (study->subject.kind != DSO_VDSO && fstat(study->subject.file.fd, &status) == 0)
		search.built_ns = timespec_ns(status.st_mtim);
	if (listing->instructions.count &&
	    !(study->reader && source_add_lines(listing, study->reader, file->shift, &search)))
		vector_push(&listing->remarks, explain_no_lines(study));
}

static int compare_srclines(const void *a, const void *b)
{
	return COMPARE(((const struct found_srcline *)a)->address, ((const struct found_srcline *)b)->address);
}

void annotation_job_run(struct annotation_job *study)
{
	const struct code_file file = open_code(study);

	atomic_store(&study->stage, STAGE_DEBUG_INFO);
	if (!study->reader && !study->has_no_lines && file.elf)
		open_lines(study, file.elf);
	atomic_store(&study->stage, STAGE_LINES);
	vector_sort(&study->srclines, compare_srclines);
	vector_for_each(found, &study->srclines)
		if (study->reader)
			found->srcline = line_reader_find(study->reader, found->address - file.shift, &study->strings);
	if (study->listing.size)
		make_listing(study, &file);
	if (study->reader && line_reader_has_copies(study->reader)) {
		line_reader_close(study->reader);
		study->reader = NULL;
	}
	elf_end(file.elf);
}
