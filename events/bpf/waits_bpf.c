#include "events/bpf/waits_bpf.h"

#include <errno.h>

#include "config.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "events/bpf/resource_names.h"

static const _Alignas(uint64_t) uint8_t object_file[] = {
#include "events/bpf/waits.bpf.inc"
};

/* In the order of attaching. An interrupt's exit comes before its entry, so that no entry goes without its exit. */
static const struct hook {
	const char *program, *tracepoint;
	bool is_optional;
} hooks[] = {
	{ "leave_handler", "irq_handler_exit", false },
	{ "enter_handler", "irq_handler_entry", false },
	{ "leave_handler", "irq_work_exit", true }, /* on x86, where this interrupt has no handler of the usual kind */
	{ "enter_handler", "irq_work_entry", true },
	{ "leave_hrtimer", "hrtimer_expire_exit", false },
	{ "enter_hrtimer", "hrtimer_expire_entry", false },
	{ "leave_softirq", "softirq_exit", false },
	{ "enter_softirq", "softirq_entry", false },
	{ "on_packet", "netif_rx", true },
	{ "on_switch", "sched_switch", false },
	{ "on_new_task", "sched_wakeup_new", false },
	{ "on_wakeup", "sched_wakeup", false },
	{ "on_waking", "sched_waking", false },
};

struct waits_bpf {
	const struct target_bpf *target;
	struct bpf_object *object;
	int link_fds[ARRAY_SIZE(hooks)];
	uint32_t link_count;
	bool has_step;
};

static int program_fd(const struct waits_bpf *bpf, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(bpf->object, name));
}

/* This function and load return 0 or the errno. */
static int attach(struct waits_bpf *bpf)
{
	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		const int fd = bpf_raw_tracepoint_open(hook->tracepoint, program_fd(bpf, hook->program));

		if (fd >= 0)
			bpf->link_fds[bpf->link_count++] = fd;
		else if (fd != -ENOENT || !hook->is_optional)
			return -fd;
	}
	return 0;
}

static int load(struct waits_bpf *bpf)
{
	bpf->object = target_bpf_open_beside(bpf->target, cursor_over(object_file, sizeof(object_file)));
	if (!bpf->object || bpf_object__load(bpf->object))
		return errno;

	int code = resource_names_set_up(bpf->object);
	if (!code)
		code = target_bpf_set_step(bpf->target, STEP_WAKER_SAMPLE, program_fd(bpf, "sample_waker"));
	bpf->has_step = !code;
	return code ? code : attach(bpf);
}

struct waits_bpf *waits_bpf_create(const struct target_bpf *target, struct error *error)
{
	struct waits_bpf *const bpf = emalloc(sizeof(*bpf));

	*bpf = (struct waits_bpf){ .target = target };

	const int code = load(bpf);
	if (!code)
		return bpf;
	error_set(error, ERROR_SYSTEM, "its programs for the causes of waits, which take Linux 5.15, do not load: %s",
	          strerror(code));
	waits_bpf_destroy(bpf);
	return NULL;
}

void waits_bpf_destroy(struct waits_bpf *bpf)
{
	if (!bpf)
		return;
	while (bpf->link_count)
		close(bpf->link_fds[--bpf->link_count]);
	if (bpf->has_step)
		target_bpf_set_step(bpf->target, STEP_WAKER_SAMPLE, -1);
	bpf_object__close(bpf->object);
	free(bpf);
}

int waits_bpf_set_output(const struct waits_bpf *bpf, int32_t cpu, int output_fd, bool has_stacks)
{
	return -bpf_map_update_elem(
		bpf_object__find_map_fd_by_name(bpf->object, has_stacks ? "stack_outputs" : "outputs"), &cpu,
		&output_fd, BPF_ANY);
}

char *waits_bpf_resource_name(const struct waits_bpf *bpf, uint64_t resource)
{
	return resource_names_look_up(bpf->object, resource);
}

#else

struct waits_bpf *waits_bpf_create(UNUSED const struct target_bpf *target, struct error *error)
{
	error_set(error, ERROR_SYSTEM, "this ptop was built without libbpf");
	return NULL;
}

void waits_bpf_destroy(UNUSED struct waits_bpf *bpf)
{
}

int waits_bpf_set_output(UNUSED const struct waits_bpf *bpf, UNUSED int32_t cpu, UNUSED int output_fd,
                         UNUSED bool has_stacks)
{
	return ENOSYS;
}

char *waits_bpf_resource_name(UNUSED const struct waits_bpf *bpf, UNUSED uint64_t resource)
{
	return NULL;
}

#endif
