#include "symbols/kinds/vdso.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#include "symbols/kinds/elf_job.h"

#define MAX_VDSO_SIZE MIB

/* A process with ptop's word size has the same vdso as ptop. Any other's is read from its memory, if it runs here. */
static struct held_file *copy_vdso(const struct mapping_owner *owner, bool runs_here)
{
	const uint64_t ours = getauxval(AT_SYSINFO_EHDR);
	const bool is_like_ours = (owner->start > UINT32_MAX) == (ours > UINT32_MAX);
	const size_t size = (size_t)MIN(owner->end - owner->start, MAX_VDSO_SIZE);
	AUTO_FREE char *bytes = ecalloc(size, 1);
	const struct iovec to = { bytes, size },
			   from = { (void *)(uintptr_t)(is_like_ours ? ours : owner->start), size };
	const ssize_t length = is_like_ours || runs_here
	                               ? process_vm_readv(is_like_ours ? getpid() : owner->tid, &to, 1, &from, 1, 0)
	                               : 0;

	errno = 0;
	return length >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0 ? held_file_of_bytes(bytes, (size_t)length)
	                                                                : NULL;
}

/* The copy is a file in memory, so that the vdso is read and annotated as any file is. */
static void read_copy(struct elf_job *job, struct held_file *copy)
{
	job->file->located.file = held_file_dup(copy);
	job->file->located.stamp = locate_stamp(copy);
	elf_job_read_file(&job->base.job);
}

static void read_running(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;
	AUTO_HELD struct held_file *copy = copy_vdso(&job->file->wanted.owner, true);

	if (copy)
		read_copy(job, copy);
	else
		job->file->error = dso_error_of_errno(errno, DSO_ERROR_GONE);
}

/* Whether ptop's own vdso is the recorded one, by the build id or, if the recording has none, by the kernel release. */
static bool matches_recording(const struct held_file *copy, const struct wanted_file *wanted)
{
	const struct build_id id = parse_summary(copy).build_id;

	return wanted->identity.build_id.size ? build_id_equals(&id, &wanted->identity.build_id)
	                                      : wanted->origin.has_this_release;
}

static void read_recorded(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;
	struct dso_file *const file = job->file;
	AUTO_HELD struct held_file *copy = copy_vdso(&file->wanted.owner, false);

	if (copy && matches_recording(copy, &file->wanted))
		read_copy(job, copy);
	else if (!(file->error = locate_recorded(&file->wanted, &file->located)))
		elf_job_read_file(base);
}

static void load_running(struct dso *dso)
{
	static const struct job_type type = { read_running, elf_job_finish, elf_job_destroy, JOB_URGENT };

	elf_job_start(dso, &type, dso_copy_file(dso, NULL), dso_data(dso));
}

static void load_recorded(struct dso *dso)
{
	static const struct job_type type = { read_recorded, elf_job_finish, elf_job_destroy, JOB_URGENT };

	elf_job_start(dso, &type, dso_copy_file(dso, NULL), dso_data(dso));
}

const struct dso_ops running_vdso_ops = { .load = load_running };
const struct dso_ops recorded_vdso_ops = { .load = load_recorded };
