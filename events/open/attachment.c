#include "events/open/attachment.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "events/open/clock_periods.h"
#include "events/probe/attr.h"
#include "src/base/clock.h"
#include "src/base/hash.h"

void attachment_deinit(struct attachment *attachment)
{
	vector_for_each(counter, &attachment->counters)
		close_fd(&counter->fd);
	vector_deinit(&attachment->counters);
}

/* The add_ functions open counters, and return 0 or the errno. */
static int add_counter(struct attachment *attachment, const struct attachment_config *config, struct counter counter,
                       struct counter_request *request)
{
	struct perf_event_attr *const attr = &request->attr;
	const bool tracks = counter.event == TRACKING_EVENT, is_leader = request->leader_fd < 0;

	request->tid = attachment->tid;
	request->origin = config->origin;
	request->is_on_any_cpu = attachment->only_counts;

	/* The tracking event is always inherited: a new thread can map code that a sampled thread runs. */
	attr->inherit = attachment->tid >= 0 && (tracks || config->inherit);
	attr->enable_on_exec = is_leader && attachment->mode == ATTACH_FROM_EXEC;
	attr->disabled = is_leader && (attr->enable_on_exec || !(tracks || config->enabled));

	const int code = counter_open(&counter, request);
	vector_push(&attachment->counters, counter);
	return code;
}

static int last_fd(const struct attachment *attachment)
{
	return attachment->counters.items[attachment->counters.count - 1].fd;
}

/*
 * Timers that all start at once have no tick for several mean periods, and by then each lags by half a tick. One extra
 * timer makes up for that, so that the first moments of a run are sampled like any others.
 */
static int add_first_ticks(struct attachment *attachment, const struct attachment_config *config,
                           struct counter counter, struct counter_request request)
{
	counter.role = COUNTER_FIRST_TICKS;
	counter.first_ticks = (uint8_t)(config->clocks / 2);
	request.attr.sample_period = request.weight + request.weight / 4;
	request.leader_fd = -1;
	return add_counter(attachment, config, counter, &request);
}

/* Opens the timers of a clock event. In a group, all timers are members, so that they are multiplexed together. */
static int add_clocks(struct attachment *attachment, const struct attachment_config *config, struct counter counter,
                      struct counter_request request, bool is_in_group)
{
	const uint64_t mean_ns = request.attr.freq ? SECOND / request.attr.sample_freq : request.attr.sample_period;
	uint64_t periods_ns[MAX_CLOCKS];
	int code = 0;

	clock_periods_draw(mean_ns, config->clocks, hash_word(now_ns(), attachment->counters.count), periods_ns);
	counter.is_clock = true;
	request.attr.freq = 0;
	request.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	request.weight = config->clocks > 1 ? mean_ns : 0;
	for (size_t i = 0; !code && i < config->clocks; i++) {
		counter.role = i ? COUNTER_EXTRA_CLOCK : COUNTER_MAIN;
		request.attr.sample_period = MAX(periods_ns[i], (uint64_t)MIN_CLOCK_PERIOD_NS);
		code = add_counter(attachment, config, counter, &request);
		request.leader_fd = is_in_group && request.leader_fd < 0 ? last_fd(attachment) : request.leader_fd;
	}
	return code || config->clocks == 1 ? code : add_first_ticks(attachment, config, counter, request);
}

static bool is_multiplexed(const event_vector *events, const struct event *event)
{
	vector_for_each(other, events)
		if ((other == event || (event->group && other->group == event->group)) && !event_is_software(other))
			return true;
	return false;
}

static const struct waits_bpf *waits_bpf_of(const struct attachment_config *config)
{
	return config->bpf && config->tracers && events_have_wait(&config->events) ? config->tracers->waits : NULL;
}

static bool bpf_reports_switches(const struct attachment_config *config)
{
	return target_bpf_filters(config->bpf) || waits_bpf_of(config);
}

/*
 * Opens the counters that see waits end. A thread that blocks on a sampled CPU may be woken from any CPU, and resume on
 * any. On a sampled CPU, a wait event itself reports switches, unless BPF reports them instead.
 */
static int add_switch_counters(struct attachment *attachment, const struct attachment_config *config,
                               const struct cpu_slot *slot, int cgroup_fd)
{
	const struct event *const wait = events_first_wait(&config->events);
	const struct event *const event = wait ? wait : events_find_computed(&config->events, COMPUTED_WALL);
	struct counter counter = { .cpu = (uint16_t)slot->ring->cpu, .role = COUNTER_SWITCHES };
	struct counter_request request = { .attr = attr_for_switches(config->features),
		                           .cgroup_fd = cgroup_fd,
		                           .leader_fd = -1,
		                           .ring = slot->ring,
		                           .only_ends_waits = !slot->sampled };

	if (!event || (!wait && !slot->sampled))
		return 0;
	counter.event = (uint16_t)event->id;

	int code = (wait && slot->sampled) || bpf_reports_switches(config)
	                   ? 0
	                   : add_counter(attachment, config, counter, &request);
	request.attr = attr_for_bpf_output(config->features);
	request.cgroup_fd = -1;
	counter.is_bpf_output = true;
	code = code || !config->bpf ? code : add_counter(attachment, config, counter, &request);
	if (code || !waits_bpf_of(config))
		return code;
	request.attr = attr_for_callers(event, config->features);
	request.copies_top_only = event->stacks.mode == STACKS_NONE;
	counter.role = COUNTER_WAKERS;
	return add_counter(attachment, config, counter, &request);
}

/* Opens the event that BPF writes the stacks of some system calls to, or else the tracepoints of all of them. */
static int add_syscall_counters(struct attachment *attachment, const struct attachment_config *config,
                                const struct cpu_slot *slot, int cgroup_fd)
{
	const struct event *const event = events_find_computed(&config->events, COMPUTED_SYSCALLS);

	if (!event || !slot->sampled)
		return 0;

	const struct counter counter = { .event = (uint16_t)event->id,
		                         .cpu = (uint16_t)slot->ring->cpu,
		                         .role = COUNTER_SYSCALLS,
		                         .is_bpf_output = config->bpf };
	struct counter_request request = { .attr = attr_for_callers(event, config->features),
		                           .cgroup_fd = config->bpf ? -1 : cgroup_fd,
		                           .leader_fd = -1,
		                           .ring = slot->ring,
		                           .syscall_records = SYSCALL_RECORDS_SAMPLES,
		                           .copies_top_only = event->stacks.mode == STACKS_NONE };

	if (config->bpf)
		return add_counter(attachment, config, counter, &request);
	request.attr = attr_for_syscall_tracepoint(event, config->tracers->entry_tracepoint, false, config->features);
	request.syscall_records = SYSCALL_RECORDS_ENTRIES;

	const int code = add_counter(attachment, config, counter, &request);
	request.attr = attr_for_syscall_tracepoint(event, config->tracers->exit_tracepoint, true, config->features);
	request.syscall_records = SYSCALL_RECORDS_EXITS;
	return code ? code : add_counter(attachment, config, counter, &request);
}

/* Opens the events on one CPU. A group is led by its first member that the CPU's core type has. */
static int add_event_counters(struct attachment *attachment, const struct attachment_config *config,
                              const struct cpu_slot *slot, int cgroup_fd)
{
	int leader_fds[MAX_EVENTS + 1];

	memset(leader_fds, -1, sizeof(leader_fds));
	vector_for_each(event, &config->events) {
		const struct encoding *const encoding = event_encoding_on(event, slot->core);

		if (!encoding || (event_computed(event) && event != events_first_wait(&config->events)) ||
		    (attachment->only_counts ? !event->follows_threads : event->follows_threads && attachment->tid < 0))
			continue;

		struct counter_request request = {
			.attr = attr_for_event(event, encoding, config->features),
			.cgroup_fd = cgroup_fd,
			.leader_fd = leader_fds[event->group],
			.filter = event->filter,
			.ring = event->counts_only ? NULL : slot->ring,
			.branch_event = event->branch_event,
			.is_wait = event_is_wait(event),
			.copies_top_only = event->stacks.mode == STACKS_NONE,
			.bpf = target_bpf_filters(config->bpf) && event_can_be_filtered(event) ? config->bpf : NULL,
			.frames = event->counts_only || encoding->type == PERF_TYPE_TRACEPOINT ? NULL
			                                                                       : config->frames.bpf,
			.frames_program = frame_hooks_program(event),
		};
		request.attr.context_switch &= !bpf_reports_switches(config);
		request.needs_times = event == events_first_clock(&config->events) &&
		                      events_find_computed(&config->events, COMPUTED_WALL);
		request.attr.wakeup_events = (config->frames.waking_events & EVENT_BIT(event->id)) != 0;
		if (event_is_tuned(event))
			request.attr.sample_period = config->tunings[event->id].period;

		/* On a hybrid CPU, a counter on any CPU would take the thread's time on other cores for multiplexing.
		 */
		const struct counter counter = { .event = (uint16_t)event->id,
			                         .cpu = (uint16_t)slot->ring->cpu,
			                         .is_multiplexed = is_multiplexed(&config->events, event) &&
			                                           !(attachment->only_counts && slot->core) };
		const size_t first = attachment->counters.count;
		const int code = event_is_clock(event) && !event->counts_only
		                         ? add_clocks(attachment, config, counter, request, event->group)
		                         : add_counter(attachment, config, counter, &request);

		if (code) {
			attachment->refused = event;
			return code;
		}
		if (event->group && request.leader_fd < 0)
			leader_fds[event->group] = attachment->counters.items[first].fd;
	}
	return 0;
}

/* Opens one counter of each event for each type of core. */
static int add_thread_counters(struct attachment *attachment, const struct attachment_config *config)
{
	uint32_t done = 0;
	int code = 0;

	vector_for_each(slot, &config->cpu_slots) {
		const uint32_t type = BIT(slot->core ? slot->core->core_index : MAX_CORE_TYPES);

		code = code || done & type ? code : add_event_counters(attachment, config, slot, -1);
		done |= type;
	}
	return code;
}

int attachment_open(struct attachment *attachment, const struct attachment_config *config, int32_t tid, int cgroup_fd,
                    enum attach_mode mode)
{
	int code = 0;

	*attachment = (struct attachment){ .tid = tid,
		                           .mode = mode == ATTACH_COUNT_FROM_EXEC ? ATTACH_FROM_EXEC : mode,
		                           .only_counts = mode >= ATTACH_COUNT };
	if (attachment->only_counts)
		return add_thread_counters(attachment, config);
	for (const struct cpu_slot *slot = config->cpu_slots.items;
	     !code && slot < config->cpu_slots.items + config->cpu_slots.count; slot++) {
		struct counter_request request = { .attr = attr_for_tracking(config->features),
			                           .cgroup_fd = -1,
			                           .leader_fd = -1,
			                           .ring = slot->ring };

		request.attr.mmap_data = events_find_sample_attr(&config->events, SAMPLE_ATTR_DATA) != NULL;

		/* Track on every CPU: the kernel writes a sideband record only on the CPU where it happens. */
		code = add_counter(attachment, config,
		                   (struct counter){ .event = TRACKING_EVENT, .cpu = (uint16_t)slot->ring->cpu },
		                   &request);
		if (!code && mode != ATTACH_TRACK_ONLY && slot->sampled)
			code = add_event_counters(attachment, config, slot, cgroup_fd);
		if (!code && mode != ATTACH_TRACK_ONLY)
			code = add_switch_counters(attachment, config, slot, cgroup_fd);
		if (!code && mode != ATTACH_TRACK_ONLY)
			code = add_syscall_counters(attachment, config, slot, cgroup_fd);
	}
	return code;
}

/*
 * Opens the event on every box, on each CPU that represents a package. The kernel migrates the counter when that CPU
 * goes offline.
 */
int attachment_open_uncore(struct attachment *attachment, const struct attachment_config *config,
                           const struct event *event)
{
	id_vector cpus = { 0 };
	int code = 0;

	*attachment = (struct attachment){ .tid = -1 };
	vector_for_each(box, &event->encodings->pmu->boxes) {
		pmu_box_cpus(box, &cpus);
		for (size_t i = 0; !code && i < cpus.count; i++) {
			const struct counter counter = { .event = (uint16_t)event->id,
				                         .cpu = (uint16_t)cpus.items[i],
				                         .is_multiplexed = true };
			struct counter_request request = { .attr = attr_for_event(event, event->encodings,
				                                                  config->features),
				                           .cgroup_fd = -1,
				                           .leader_fd = -1 };

			request.attr.type = box->type;
			code = add_counter(attachment, config, counter, &request);
		}
	}
	vector_deinit(&cpus);
	return code;
}

static void set_output(const struct attachment_config *config, const struct counter *counter)
{
	if (counter->role == COUNTER_SYSCALLS)
		syscalls_bpf_set_output(config->tracers->syscalls, counter->cpu, counter->fd);
	else if (waits_bpf_of(config))
		waits_bpf_set_output(waits_bpf_of(config), counter->cpu, counter->fd, counter->role == COUNTER_WAKERS);
	else
		target_bpf_set_output(config->bpf, counter->cpu, counter->fd);
}

void attachment_enable(struct attachment *attachment, const struct attachment_config *config, bool enable)
{
	/* The kernel enables a command's counters for the first time, at its exec. */
	if (attachment->mode == ATTACH_FROM_EXEC) {
		attachment->mode = ATTACH_SAMPLE;
		if (enable)
			return;
	}
	vector_for_each(counter, &attachment->counters) {
		if (enable && counter->is_bpf_output)
			set_output(config, counter);
		if (counter->is_leader && counter->event != TRACKING_EVENT)
			counter_enable(counter, enable);
	}
}

/*
 * A task's counter on one CPU counts as enabled while the task runs on any CPU. The tracking event before it is never
 * multiplexed, so its running time is the time that the task spent on this CPU. It is read only when needed.
 */
void attachment_read(struct attachment *attachment, struct readings *readings)
{
	struct counter *unread_tracking = NULL;
	uint64_t on_cpu_ns = 0;

	vector_for_each(counter, &attachment->counters) {
		if (counter->event == TRACKING_EVENT)
			unread_tracking = attachment->tid >= 0 ? counter : NULL;
		if (counter->event == TRACKING_EVENT || counter->role != COUNTER_MAIN)
			continue;
		if (counter->is_multiplexed && unread_tracking) {
			on_cpu_ns = counter_read(unread_tracking).running_ns;
			unread_tracking = NULL;
		}

		struct reading reading = counter_read(counter);
		if (!counter->is_multiplexed)
			reading.enabled_ns = reading.running_ns = 0;
		else if (attachment->tid >= 0 && !attachment->only_counts)
			reading.enabled_ns = MIN(reading.enabled_ns, on_cpu_ns);
		readings_add(readings, counter->cpu, counter->event, &reading);
		readings->partial_periods[counter->event] += MIN(reading.count, counter->period);
	}
}

/*
 * A counter reports POLLHUP once its thread and all threads that inherited it have exited. One without a ring always
 * does, so those stay open.
 */
bool attachment_has_ended(const struct attachment *attachment)
{
	struct pollfd first = { .fd = attachment->counters.items[0].fd };

	/* Poll only after the thread has exited: polling a live counter would take a wake-up from the ring's reader. */
	return attachment->tid >= 0 && !attachment->only_counts && kill(attachment->tid, 0) && errno == ESRCH &&
	       poll(&first, 1, 0) > 0;
}

/*
 * Some kernels count a tick of a clock as lost although its ring had room, and even where it would have been no sample
 * (idle, or at an excluded level). So a clock's loss is capped at the number of ticks within the overflow.
 */
void attachment_take_lost(struct attachment *attachment, int32_t cpu, uint64_t overflow_ns, struct lost_records *lost)
{
	vector_for_each(counter, &attachment->counters) {
		const uint64_t count = counter->cpu == cpu ? counter_take_lost(counter) : 0;

		if (counter->event == TRACKING_EVENT)
			lost->has_sideband |= count != 0;
		else
			lost->samples += counter->is_clock ? MIN(count, overflow_ns / counter->period + 1) : count;
	}
}
