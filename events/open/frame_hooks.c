#include "events/open/frame_hooks.h"

#include "events/probe/attr.h"

static bool needs_whole_stack(const struct event *event)
{
	return event->stacks.mode != STACKS_NONE;
}

uint32_t frame_hooks_program(const struct event *event)
{
	const enum hook hook = event_can_be_filtered(event)                     ? HOOK_SAMPLE
	                       : event->encodings->type == PERF_TYPE_TRACEPOINT ? HOOK_TRACEPOINT
	                                                                        : HOOK_PROBE;

	return frames_program(hook, needs_whole_stack(event));
}

uint32_t frame_hooks_programs(const event_vector *events)
{
	uint32_t programs = 0;

	vector_for_each(event, events)
		programs |= event->counts_only ? 0 : BIT(frame_hooks_program(event));
	return programs;
}

uint32_t frame_hooks_steps(const event_vector *events)
{
	uint32_t programs = 0;

	vector_for_each(event, events)
		if (event_is_timed(event))
			programs |= BIT(frames_program(event_is_wait(event) ? HOOK_WAKER : HOOK_SYSCALL,
			                               needs_whole_stack(event)));
	return programs;
}

static void add_output(struct frame_hooks *hooks, const struct frames_bpf *bpf, const struct cpu_rings *rings,
                       int32_t cpu)
{
	struct counter counter = { .cpu = (uint16_t)cpu };
	struct counter_request request = { .attr = attr_for_bpf_output(rings->features),
		                           .tid = -1,
		                           .cgroup_fd = -1,
		                           .leader_fd = -1,
		                           .ring = cpu_rings_find(rings, cpu),
		                           .is_runtime_output = true };

	request.attr.disabled = 0;
	if (!counter_open(&counter, &request))
		frames_bpf_set_output(bpf, cpu, counter.fd);
	vector_push(&hooks->counters, counter);
}

/* The event stays disabled. A kprobe or uprobe that was made in tracefs looks like a tracepoint, but refuses its
 * program. */
static void add_tracepoint(struct frame_hooks *hooks, struct frames_bpf *bpf, const struct event *event,
                           const struct features *features)
{
	const uint32_t of_probe = frames_program(HOOK_PROBE, needs_whole_stack(event));
	struct perf_event_attr attr = attr_for_event(event, event->encodings, features);
	const struct counter counter = { .fd = perf_open(&attr, 0, -1, -1, 0) };

	if (frames_bpf_attach(bpf, frame_hooks_program(event), counter.fd) == EINVAL &&
	    !frames_bpf_load(bpf, BIT(of_probe)))
		frames_bpf_attach(bpf, of_probe, counter.fd);
	vector_push(&hooks->counters, counter);
}

void frame_hooks_open(struct frame_hooks *hooks, struct frames_bpf *bpf, const event_vector *events,
                      const struct cpu_rings *rings, const id_vector *cpus)
{
	struct frame_hooks opened = { 0 };

	vector_for_each(cpu, cpus)
		add_output(&opened, bpf, rings, *cpu);
	frame_hooks_close(hooks);
	vector_for_each(event, events)
		if (!event->counts_only && event->encodings->type == PERF_TYPE_TRACEPOINT)
			add_tracepoint(&opened, bpf, event, rings->features);
	*hooks = opened;
}

void frame_hooks_close(struct frame_hooks *hooks)
{
	vector_for_each(counter, &hooks->counters)
		close_fd(&counter->fd);
	vector_deinit(&hooks->counters);
}
