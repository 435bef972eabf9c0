#include "symbols/kinds/vdso.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "symbols/elf/elf_file.h"
#include "symbols/kinds/elf_job.h"

#define MAX_VDSO_SIZE MIB

struct vdso_copy {
	char *bytes;
	size_t size;
	Elf *elf; /* NULL if it could not be read */
};

static void copy_deinit(struct vdso_copy *copy)
{
	elf_end(copy->elf);
	free(copy->bytes);
}

/* A process with ptop's word size has the same vdso as ptop. Any other's is read from its memory, if it runs here. */
static struct vdso_copy copy_vdso(const struct mapping_owner *owner, bool runs_here)
{
	const uint64_t ours = getauxval(AT_SYSINFO_EHDR);
	const bool is_like_ours = (owner->start > UINT32_MAX) == (ours > UINT32_MAX);
	const size_t size = (size_t)MIN(owner->end - owner->start, MAX_VDSO_SIZE);
	struct vdso_copy copy = { .bytes = ecalloc(size, 1) };
	const struct iovec to = { copy.bytes, size },
			   from = { (void *)(uintptr_t)(is_like_ours ? ours : owner->start), size };
	const ssize_t length = is_like_ours || runs_here
	                               ? process_vm_readv(is_like_ours ? getpid() : owner->tid, &to, 1, &from, 1, 0)
	                               : 0;

	if (length >= SELFMAG && memcmp(copy.bytes, ELFMAG, SELFMAG) == 0)
		copy.elf = elf_memory(copy.bytes, copy.size = (size_t)length);
	return copy;
}

/* The copy becomes a memfd, so that the vdso is annotated as any file is. */
static void read_copy(struct elf_job *job, const struct vdso_copy *copy)
{
	struct located_file *const located = &job->file->located;

	located->fd = memfd_create("vdso", MFD_CLOEXEC);
	if (write(located->fd, copy->bytes, copy->size) != (ssize_t)copy->size)
		close_fd(&located->fd);
	located->stamp = locate_stamp(located->fd);
	errno = 0;
	elf_job_read_symbols(job, copy->elf);
}

static void read_running(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;
	struct vdso_copy copy = copy_vdso(&job->file->wanted.owner, true);

	if (elf_kind(copy.elf) == ELF_K_ELF)
		read_copy(job, &copy);
	else
		job->file->error = DSO_ERROR_GONE;
	copy_deinit(&copy);
}

/* Whether ptop's own vdso is the recorded one, by the build id or, if the recording has none, by the kernel release. */
static bool matches_recording(Elf *elf, const struct wanted_file *wanted)
{
	const struct build_id id = elf_file_build_id(elf);

	return wanted->identity.build_id.size ? build_id_equals(&id, &wanted->identity.build_id)
	                                      : wanted->origin.has_this_release;
}

static void read_recorded(struct job *base)
{
	struct elf_job *const job = (struct elf_job *)base;
	struct dso_file *const file = job->file;
	struct vdso_copy copy = copy_vdso(&file->wanted.owner, false);

	if (elf_kind(copy.elf) == ELF_K_ELF && matches_recording(copy.elf, &file->wanted))
		read_copy(job, &copy);
	else if (!(file->error = locate_recorded(&file->wanted, &file->located)))
		elf_job_read_file(base);
	copy_deinit(&copy);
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
