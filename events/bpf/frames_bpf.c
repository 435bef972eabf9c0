#include "events/bpf/frames_bpf.h"

#include <errno.h>

#include "config.h"
#include "src/base/vector.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

static const char *const program_names[2 * HOOK_COUNT] = { "sample_top",  "sample_stack", "trace_top", "trace_stack",
	                                                   "probe_top",   "probe_stack",  "waker_top", "waker_stack",
	                                                   "syscall_top", "syscall_stack" };

struct frames_bpf {
	struct cursor file;
	const struct target_bpf *target;
	VECTOR(struct bpf_object *) objects; /* one for each load; the first has the maps that all share */
	struct bpf_object *first;            /* opened for the first load, and NULL from then on */
	int first_error;
	uint32_t loaded;
	int program_fds[ARRAY_SIZE(program_names)];
	int site_fds[ARRAY_SIZE(program_names)]; /* for HOOK_SYSCALL: the site program that shares its cache */
};

struct frames_bpf *frames_bpf_create(struct cursor object, const struct target_bpf *target)
{
	struct frames_bpf *const bpf = emalloc(sizeof(*bpf));

	*bpf = (struct frames_bpf){ .file = object, .target = target, .first = target_bpf_open_beside(target, object) };
	bpf->first_error = bpf->first ? 0 : errno;
	return bpf;
}

void frames_bpf_destroy(struct frames_bpf *bpf)
{
	if (!bpf)
		return;
	vector_for_each(object, &bpf->objects)
		bpf_object__close(*object);
	bpf_object__close(bpf->first);
	vector_deinit(&bpf->objects);
	free(bpf);
}

static int map_fd(const struct frames_bpf *bpf, const char *name)
{
	return bpf_object__find_map_fd_by_name(bpf->objects.items[0], name);
}

static bool share_map(const struct frames_bpf *bpf, struct bpf_object *object, const char *name)
{
	return !bpf->objects.count || !bpf_map__reuse_fd(bpf_object__find_map_by_name(object, name), map_fd(bpf, name));
}

static uint32_t programs_of(enum hook hook)
{
	return BIT(frames_program(hook, false)) | BIT(frames_program(hook, true));
}

static int load_object(struct frames_bpf *bpf, uint32_t programs)
{
	const uint32_t missing = programs & ~bpf->loaded;

	if (!missing || bpf->first_error)
		return bpf->first_error;

	struct bpf_object *const object = bpf->first ? bpf->first : target_bpf_open_beside(bpf->target, bpf->file);
	bpf->first = NULL;
	if (!object)
		return errno;

	struct bpf_program *const site = bpf_object__find_program_by_name(object, "syscall_site");
	bpf_program__set_autoload(site, missing & programs_of(HOOK_SYSCALL));
	for (uint32_t i = 0; i < ARRAY_SIZE(program_names); i++)
		bpf_program__set_autoload(bpf_object__find_program_by_name(object, program_names[i]), missing & BIT(i));
	if (!share_map(bpf, object, "instances") || !share_map(bpf, object, "outputs") ||
	    !share_map(bpf, object, "sites") || bpf_object__load(object)) {
		const int code = errno;

		bpf_object__close(object);
		return code;
	}
	for (uint32_t i = 0; i < ARRAY_SIZE(program_names); i++)
		if (missing & BIT(i)) {
			bpf->program_fds[i] =
				bpf_program__fd(bpf_object__find_program_by_name(object, program_names[i]));
			bpf->site_fds[i] = bpf_program__fd(site);
		}
	bpf->loaded |= missing;
	vector_push(&bpf->objects, object);
	return 0;
}

/* Each kind of step has an object, and so a scratch space, of its own: a sample can interrupt its walk. */
int frames_bpf_load(struct frames_bpf *bpf, uint32_t programs)
{
	const uint32_t wakers = programs_of(HOOK_WAKER), syscalls = programs_of(HOOK_SYSCALL);
	int code = load_object(bpf, programs & ~(wakers | syscalls));

	if (!code)
		code = load_object(bpf, programs & wakers);
	return code ? code : load_object(bpf, programs & syscalls);
}

static int set_step(const struct frames_bpf *bpf, enum bpf_step step, const int *fds, uint32_t programs)
{
	const uint32_t usable = programs & bpf->loaded;

	/* If both are wanted, the last is the one that reads the whole stack. */
	return target_bpf_set_step(bpf->target, step, usable ? fds[31 - __builtin_clz(usable)] : -1);
}

int frames_bpf_set_steps(const struct frames_bpf *bpf, uint32_t programs)
{
	const uint32_t syscalls = programs & programs_of(HOOK_SYSCALL);
	int code = set_step(bpf, STEP_WAKER_FRAMES, bpf->program_fds, programs & programs_of(HOOK_WAKER));

	if (!code)
		code = set_step(bpf, STEP_SYSCALL_FRAMES, bpf->program_fds, syscalls);
	return code ? code : set_step(bpf, STEP_SYSCALL_SITE, bpf->site_fds, syscalls);
}

int frames_bpf_sites_fd(const struct frames_bpf *bpf)
{
	return bpf->objects.count ? map_fd(bpf, "sites") : -1;
}

int frames_bpf_attach(const struct frames_bpf *bpf, uint32_t program, int counter_fd)
{
	return ioctl(counter_fd, PERF_EVENT_IOC_SET_BPF, bpf->program_fds[program]) ? errno : 0;
}

int frames_bpf_set_output(const struct frames_bpf *bpf, int32_t cpu, int output_fd)
{
	return -bpf_map_update_elem(map_fd(bpf, "outputs"), &cpu, &output_fd, BPF_ANY);
}

int frames_bpf_set_instance(const struct frames_bpf *bpf, const void *key, const void *instance)
{
	return instance ? -bpf_map_update_elem(map_fd(bpf, "instances"), key, instance, BPF_ANY)
	                : -bpf_map_delete_elem(map_fd(bpf, "instances"), key);
}

#else

struct frames_bpf *frames_bpf_create(UNUSED struct cursor object, UNUSED const struct target_bpf *target)
{
	return NULL;
}

void frames_bpf_destroy(UNUSED struct frames_bpf *bpf)
{
}

int frames_bpf_sites_fd(UNUSED const struct frames_bpf *bpf)
{
	return -1;
}

int frames_bpf_load(UNUSED struct frames_bpf *bpf, UNUSED uint32_t programs)
{
	return ENOSYS;
}

int frames_bpf_attach(UNUSED const struct frames_bpf *bpf, UNUSED uint32_t program, UNUSED int counter_fd)
{
	return ENOSYS;
}

int frames_bpf_set_steps(UNUSED const struct frames_bpf *bpf, UNUSED uint32_t programs)
{
	return ENOSYS;
}

int frames_bpf_set_output(UNUSED const struct frames_bpf *bpf, UNUSED int32_t cpu, UNUSED int output_fd)
{
	return ENOSYS;
}

int frames_bpf_set_instance(UNUSED const struct frames_bpf *bpf, UNUSED const void *key, UNUSED const void *instance)
{
	return ENOSYS;
}

#endif
