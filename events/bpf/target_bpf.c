#include "events/bpf/target_bpf.h"

#include <errno.h>

#include "config.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static const _Alignas(uint64_t) uint8_t object_file[] = {
#include "events/bpf/target.bpf.inc"
};

struct target_bpf {
	struct target_settings settings;
	struct bpf_object *object;
	struct bpf_link *forks, *switches, *wakeups;
	bool filters;
	/* The page of marks that was written last, or NULL. Mapping all pages would add 4 MiB to ptop's memory. */
	uint8_t *marks;
	size_t marks_offset;
};

static struct bpf_program *program_of(const struct target_bpf *bpf, const char *name)
{
	return bpf_object__find_program_by_name(bpf->object, name);
}

/* This function and load return 0 or the errno. */
static int attach(const struct target_bpf *bpf, const char *name, struct bpf_link **link)
{
	if (!*link)
		*link = bpf_program__attach(program_of(bpf, name));
	return *link ? 0 : errno;
}

static struct bpf_object *open_object(const struct target_bpf *bpf, struct cursor file)
{
	struct bpf_object *const object = bpf_object__open_mem(
		file.next, file.left,
		&(struct bpf_object_open_opts){ .sz = sizeof(struct bpf_object_open_opts), .object_name = "ptop" });

	if (!object || !bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &bpf->settings,
	                                           sizeof(bpf->settings)))
		return object;
	bpf_object__close(object);
	errno = EINVAL;
	return NULL;
}

static bool share_map(const struct target_bpf *bpf, struct bpf_object *object, const char *name)
{
	return !bpf_map__reuse_fd(bpf_object__find_map_by_name(object, name),
	                          bpf_object__find_map_fd_by_name(bpf->object, name));
}

struct bpf_object *target_bpf_open_beside(const struct target_bpf *bpf, struct cursor file)
{
	struct bpf_object *const object = open_object(bpf, file);

	if (!object || (share_map(bpf, object, "marks") && share_map(bpf, object, "steps")))
		return object;

	const int code = errno;
	bpf_object__close(object);
	errno = code;
	return NULL;
}

static int load(struct target_bpf *bpf)
{
	libbpf_set_print(NULL);
	bpf->object = open_object(bpf, cursor_over(object_file, sizeof(object_file)));
	if (!bpf->object ||
	    (!bpf->filters && bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, "marks"), 1)) ||
	    bpf_object__load(bpf->object))
		return errno;
	return bpf->filters ? attach(bpf, "follow_fork", &bpf->forks) : 0;
}

struct target_bpf *target_bpf_create(struct target_settings settings, struct error *error)
{
	if (access(KERNEL_BTF, R_OK)) {
		error_set(error, ERROR_SYSTEM, "the kernel's types cannot be read from " KERNEL_BTF ": %m");
		return NULL;
	}

	struct target_bpf *const bpf = ecalloc(1, sizeof(*bpf));
	bpf->settings = settings;
	bpf->filters = settings.kind != TARGET_ALL;

	const int code = load(bpf);
	if (!code)
		return bpf;
	error_set(error, ERROR_SYSTEM, "its programs do not load: %s%s", strerror(code),
	          code == EPERM ? "; that takes CAP_BPF and CAP_PERFMON" : "");
	target_bpf_destroy(bpf);
	return NULL;
}

static void unmap_marks(struct target_bpf *bpf)
{
	if (bpf->marks)
		munmap(bpf->marks, (size_t)getpagesize());
	bpf->marks = NULL;
}

void target_bpf_destroy(struct target_bpf *bpf)
{
	if (!bpf)
		return;
	unmap_marks(bpf);
	target_bpf_report_switches(bpf, false);
	bpf_link__destroy(bpf->forks);
	bpf_object__close(bpf->object);
	free(bpf);
}

bool target_bpf_filters(const struct target_bpf *bpf)
{
	return bpf && bpf->filters;
}

int target_bpf_mark(struct target_bpf *bpf, int32_t tid)
{
	const size_t page_size = (size_t)getpagesize(), offset = (size_t)tid / page_size * page_size;

	if (!bpf->marks || bpf->marks_offset != offset) {
		uint8_t *const page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		                           bpf_object__find_map_fd_by_name(bpf->object, "marks"), (off_t)offset);

		if (page == MAP_FAILED)
			return errno;
		unmap_marks(bpf);
		bpf->marks = page;
		bpf->marks_offset = offset;
	}
	bpf->marks[(size_t)tid - offset] = 1;
	return 0;
}

int target_bpf_filter(const struct target_bpf *bpf, int counter_fd)
{
	return ioctl(counter_fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program_of(bpf, "filter_sample"))) ? errno : 0;
}

int target_bpf_set_output(const struct target_bpf *bpf, int32_t cpu, int output_fd)
{
	return -bpf_map_update_elem(bpf_object__find_map_fd_by_name(bpf->object, "outputs"), &cpu, &output_fd, BPF_ANY);
}

int target_bpf_set_step(const struct target_bpf *bpf, enum bpf_step step, int program_fd)
{
	const int steps = bpf_object__find_map_fd_by_name(bpf->object, "steps");
	const uint32_t slot = step;
	const int code = program_fd < 0 ? -bpf_map_delete_elem(steps, &slot)
	                                : -bpf_map_update_elem(steps, &slot, &program_fd, BPF_ANY);

	return code == ENOENT ? 0 : code;
}

int target_bpf_report_switches(struct target_bpf *bpf, bool reports)
{
	const int code = reports && bpf->filters ? attach(bpf, "report_switch", &bpf->switches) : 0;

	if (reports)
		return code ? code : attach(bpf, "report_wakeup", &bpf->wakeups);
	bpf_link__destroy(bpf->switches);
	bpf_link__destroy(bpf->wakeups);
	bpf->switches = bpf->wakeups = NULL;
	return 0;
}

#else

struct target_bpf *target_bpf_create(UNUSED struct target_settings settings, struct error *error)
{
	error_set(error, ERROR_SYSTEM, "this ptop was built without libbpf");
	return NULL;
}

void target_bpf_destroy(UNUSED struct target_bpf *bpf)
{
}

bool target_bpf_filters(UNUSED const struct target_bpf *bpf)
{
	return false;
}

struct bpf_object *target_bpf_open_beside(UNUSED const struct target_bpf *bpf, UNUSED struct cursor file)
{
	errno = ENOSYS;
	return NULL;
}

int target_bpf_mark(UNUSED struct target_bpf *bpf, UNUSED int32_t tid)
{
	return ENOSYS;
}

int target_bpf_filter(UNUSED const struct target_bpf *bpf, UNUSED int counter_fd)
{
	return ENOSYS;
}

int target_bpf_set_output(UNUSED const struct target_bpf *bpf, UNUSED int32_t cpu, UNUSED int output_fd)
{
	return ENOSYS;
}

int target_bpf_set_step(UNUSED const struct target_bpf *bpf, UNUSED enum bpf_step step, UNUSED int program_fd)
{
	return ENOSYS;
}

int target_bpf_report_switches(UNUSED struct target_bpf *bpf, UNUSED bool reports)
{
	return ENOSYS;
}

#endif
