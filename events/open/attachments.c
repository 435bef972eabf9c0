/* Opens counters: on every CPU, for whole CPUs or for one thread at a time. */
#include "events/open/attachments.h"

#include <errno.h>
#include <sys/resource.h>

#include "events/open/clock_periods.h"
#include "events/probe/attr.h"
#include "src/base/clock.h"
#include "src/base/hash.h"

void attachment_deinit(struct counters *counters, struct attachment *attachment)
{
	vector_for_each(counter, &attachment->counters)
		close_fd(&counter->fd);
	counters->descriptors -= attachment->counters.count;
	vector_deinit(&attachment->counters);
}

/* Keeps it if all its counters have opened. */
static int attachment_finish(struct counters *counters, struct attachment *attachment, int code)
{
	if (code || !attachment->counters.count)
		attachment_deinit(counters, attachment);
	else
		vector_push(&counters->attachments, *attachment);
	return code;
}

/* These return 0 or the errno. */
static int add_counter(struct counters *counters, struct attachment *attachment, struct counter counter,
                       struct counter_request *request)
{
	struct perf_event_attr *const attr = &request->attr;
	const bool tracks = counter.event == TRACKER;

	counter.leads = request->leader_fd < 0;
	request->tid = attachment->tid;
	request->origin = counters->origin;

	/* Trackers are always inherited: a new thread can map code that a sampled one runs. */
	attr->inherit = attachment->tid >= 0 && (tracks || counters->inherit);
	attr->enable_on_exec = counter.leads && attachment->mode == ATTACH_FROM_EXEC;
	attr->disabled = counter.leads && (attr->enable_on_exec || !(tracks || counters->enabled));

	const int code = counter_open(&counter, request);
	vector_push(&attachment->counters, counter);
	counters->descriptors++;
	return code;
}

static int last_fd(const struct attachment *attachment)
{
	return attachment->counters.items[attachment->counters.count - 1].fd;
}

/*
 * Timers that all start at once have no tick for several mean periods, and by then lag half a tick each. One more
 * timer makes up for that, so that the first moments of a run count as any others.
 */
static int add_first_ticks(struct counters *counters, struct attachment *attachment, struct counter counter,
                           struct counter_request request)
{
	counter.role = COUNTER_FIRST_TICKS;
	counter.first_ticks = (uint8_t)(counters->clocks / 2);
	request.attr.sample_period = request.weight + request.weight / 4;
	request.leader_fd = -1;
	return add_counter(counters, attachment, counter, &request);
}

/* In a group, all of a clock's timers are members, so that they have the same turns. */
static int add_clocks(struct counters *counters, struct attachment *attachment, struct counter counter,
                      struct counter_request request, bool is_in_group)
{
	const uint64_t mean_ns = request.attr.freq ? SECOND / request.attr.sample_freq : request.attr.sample_period;
	uint64_t periods_ns[MAX_CLOCKS];
	int code = 0;

	clock_periods_draw(mean_ns, counters->clocks, hash_word(now_ns(), counters->descriptors), periods_ns);
	counter.is_clock = true;
	request.attr.freq = 0;
	request.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	request.weight = counters->clocks > 1 ? mean_ns : 0;
	for (size_t i = 0; !code && i < counters->clocks; i++) {
		counter.role = i ? COUNTER_EXTRA_CLOCK : COUNTER_MAIN;
		request.attr.sample_period = MAX(periods_ns[i], (uint64_t)MIN_CLOCK_PERIOD_NS);
		code = add_counter(counters, attachment, counter, &request);
		request.leader_fd = is_in_group && request.leader_fd < 0 ? last_fd(attachment) : request.leader_fd;
	}
	return code || counters->clocks == 1 ? code : add_first_ticks(counters, attachment, counter, request);
}

static bool is_multiplexed(const event_vector *events, const struct event *event)
{
	vector_for_each(other, events)
		if ((other == event || (event->group && other->group == event->group)) && !event_is_software(other))
			return true;
	return false;
}

/*
 * A thread that blocks on a CPU that is sampled may be woken from any, and resume on any. On one that is sampled, the
 * event of the waits has the kernel's switch records, unless those of BPF take their place.
 */
static int attach_switches(struct counters *counters, struct attachment *attachment, const struct cpu_slot *slot,
                           int cgroup_fd)
{
	const struct event *const wait = events_first_wait(&counters->events);
	struct counter counter = { .cpu = (uint16_t)slot->ring->cpu, .role = COUNTER_SWITCHES };
	struct counter_request request = { .attr = attr_for_switches(counters->features),
		                           .cgroup_fd = cgroup_fd,
		                           .leader_fd = -1,
		                           .ring = slot->ring,
		                           .only_ends_waits = !slot->sampled };

	if (!wait)
		return 0;
	counter.event = (uint16_t)wait->id;

	const int code = slot->sampled || target_bpf_filters(counters->bpf)
	                         ? 0
	                         : add_counter(counters, attachment, counter, &request);
	request.attr = attr_for_bpf_output(counters->features);
	request.cgroup_fd = -1;
	counter.is_bpf_output = true;
	return code || !counters->bpf ? code : add_counter(counters, attachment, counter, &request);
}

/* The first of a group that this type of core has leads it there. */
static int attach_events(struct counters *counters, struct attachment *attachment, const struct cpu_slot *slot,
                         int cgroup_fd)
{
	int leader_fds[MAX_EVENTS + 1];

	memset(leader_fds, -1, sizeof(leader_fds));
	vector_for_each(event, &counters->events) {
		const struct encoding *const encoding = event_encoding_on(event, slot->core);

		if (!encoding || (event_is_wait(event) && event != events_first_wait(&counters->events)))
			continue;

		struct counter_request request = {
			.attr = attr_for_event(event, encoding, counters->features),
			.cgroup_fd = cgroup_fd,
			.leader_fd = leader_fds[event->group],
			.filter = event->filter,
			.ring = event->counts_only ? NULL : slot->ring,
			.branch_event = event->branch_event,
			.is_wait = event_is_wait(event),
			.peeks = event->stacks.mode == STACKS_NONE,
			.bpf = target_bpf_filters(counters->bpf) && event_can_be_filtered(event) ? counters->bpf : NULL,
		};
		request.attr.context_switch &= !request.bpf;
		if (event_is_tuned(event))
			request.attr.sample_period = counters->tunings[event->id].period;

		const struct counter counter = { .event = (uint16_t)event->id,
			                         .cpu = (uint16_t)slot->ring->cpu,
			                         .is_multiplexed = is_multiplexed(&counters->events, event) };
		const size_t first = attachment->counters.count;
		const int code = event_is_clock(event) && !event->counts_only
		                         ? add_clocks(counters, attachment, counter, request, event->group)
		                         : add_counter(counters, attachment, counter, &request);

		if (code) {
			counters->refused = event;
			return code;
		}
		if (event->group && request.leader_fd < 0)
			leader_fds[event->group] = attachment->counters.items[first].fd;
	}
	return 0;
}

static int attach(struct counters *counters, struct attachment attachment, int cgroup_fd)
{
	int code = 0;

	counters->origin++;
	for (const struct cpu_slot *slot = counters->cpu_slots.items;
	     !code && slot < counters->cpu_slots.items + counters->cpu_slots.count; slot++) {
		struct counter_request request = { .attr = attr_for_tracking(counters->features),
			                           .cgroup_fd = -1,
			                           .leader_fd = -1,
			                           .ring = slot->ring };

		request.attr.mmap_data = events_find_sample_attr(&counters->events, SAMPLE_ATTR_DATA) != NULL;

		/* On every CPU: task and map records go only to the one where they happen. */
		code = add_counter(counters, &attachment,
		                   (struct counter){ .event = TRACKER, .cpu = (uint16_t)slot->ring->cpu }, &request);
		if (!code && attachment.mode != ATTACH_TRACK_ONLY && slot->sampled)
			code = attach_events(counters, &attachment, slot, cgroup_fd);
		if (!code && attachment.mode != ATTACH_TRACK_ONLY)
			code = attach_switches(counters, &attachment, slot, cgroup_fd);
	}
	return attachment_finish(counters, &attachment, code);
}

/* On every box, and on each CPU that stands for a package. The kernel moves it when that CPU goes offline. */
static int attach_uncore(struct counters *counters, const struct event *event)
{
	struct attachment attachment = { .tid = -1 };
	id_vector cpus = { 0 };
	int code = 0;

	vector_for_each(box, &event->encodings->pmu->boxes) {
		pmu_box_cpus(box, &cpus);
		for (size_t i = 0; !code && i < cpus.count; i++) {
			const struct counter counter = { .event = (uint16_t)event->id,
				                         .cpu = (uint16_t)cpus.items[i],
				                         .is_multiplexed = true };
			struct counter_request request = { .attr = attr_for_event(event, event->encodings,
				                                                  counters->features),
				                           .cgroup_fd = -1,
				                           .leader_fd = -1 };

			request.attr.type = box->type;
			code = add_counter(counters, &attachment, counter, &request);
		}
	}
	vector_deinit(&cpus);
	return attachment_finish(counters, &attachment, code);
}

/* Types of core are looked up anew, as some list only the CPUs that are online. */
static void add_srclines(struct counters *counters, const struct counters_config *config)
{
	id_vector cpus = { 0 };

	vector_for_each(cpu, config->online_cpus)
		vector_push(&counters->cpu_slots,
		            (struct cpu_slot){ .ring = cpu_rings_find(config->rings, *cpu),
		                               .sampled = id_vector_has(config->sampled_cpus, *cpu) });
	for (size_t i = 0; config->pmus->core_count > 1 && i < config->pmus->core_count; i++) {
		pmu_box_cpus(config->pmus->cores[i]->boxes.items, &cpus);
		vector_for_each(slot, &counters->cpu_slots)
			if (id_vector_has(&cpus, slot->ring->cpu))
				slot->core = config->pmus->cores[i];
	}
	vector_deinit(&cpus);
}

static void start_tunings(struct counters *counters, const struct counters *earlier)
{
	vector_for_each(event, &counters->events) {
		struct tuning *const tuning = &counters->tunings[event->id];

		if (!event_is_tuned(event))
			continue;
		*tuning = earlier && events_find_id(&earlier->events, event->id)
		                  ? earlier->tunings[event->id]
		                  : tuning_start(event->busy_rate, event->rate.frequency);
		tuning_update(tuning, 0, 0, event->rate.frequency);
		counters->first_periods[event->id] = tuning->period;
	}
}

struct counters *counters_create(const struct counters_config *config, struct error *error)
{
	struct counters *const counters = ecalloc(1, sizeof(*counters));

	*counters = (struct counters){
		.features = config->features,
		.rings = config->rings,
		.bpf = config->bpf,
		.inherit = config->inherit,
		.tuned_ns = now_ns(),
		.clocks = 1,
		.descriptors_of_earlier = config->earlier ? config->earlier->descriptors : 0,
		.origin = config->earlier ? origin_next_generation(config->earlier->origin) : 0,
	};
	vector_append(&counters->events, config->events->items, config->events->count);
	add_srclines(counters, config);
	start_tunings(counters, config->earlier);
	vector_for_each(event, &counters->events) {
		const int code = event_is_uncore(event) ? attach_uncore(counters, event) : 0;

		if (code) {
			error_set(error, ERROR_SYSTEM, "cannot open '%s' on every package: %s", event->name,
			          strerror(code));
			counters_destroy(counters);
			return NULL;
		}
	}
	return counters;
}

void counters_destroy(struct counters *counters)
{
	if (!counters)
		return;
	vector_for_each(attachment, &counters->attachments)
		attachment_deinit(counters, attachment);
	vector_deinit(&counters->attachments);
	vector_deinit(&counters->cpu_slots);
	vector_deinit(&counters->events);
	free(counters);
}

/* They take at most a quarter of the descriptors that are left, as new counters are opened beside the old. */
static size_t affordable_clocks(const struct counters *counters)
{
	struct rlimit limit = { 0 };
	size_t clock_events = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	vector_for_each(event, &counters->events)
		clock_events += event_is_clock(event);

	const uint64_t left = minus_or_zero(limit.rlim_cur, counters_descriptors(counters, 1));
	return (size_t)CLAMP(left / 4 / MAX(clock_events * counters->cpu_slots.count, 1), 1, MAX_CLOCKS);
}

/* A timer that follows a task or a cgroup stops while that sleeps, so it cannot wake it, and one is enough. */
bool counters_attach_cpus(struct counters *counters, int cgroup_fd, struct error *error)
{
	counters->clocks = cgroup_fd < 0 ? affordable_clocks(counters) : 1;

	const int code = attach(counters, (struct attachment){ .tid = -1 }, cgroup_fd);

	return !code || FAIL(error, ERROR_SYSTEM, "cannot open %s on every CPU%s: %s%s",
	                     counters->refused ? counters->refused->name : "the events",
	                     cgroup_fd >= 0 ? " for that cgroup" : "", strerror(code),
	                     code == EMFILE ? ". Raise the limit (ulimit -n), or ask for fewer events or CPUs" : "");
}

int counters_attach_thread(struct counters *counters, int32_t tid, enum attach_mode mode)
{
	return attach(counters, (struct attachment){ .tid = tid, .mode = mode }, -1);
}

size_t counters_descriptors(const struct counters *counters, size_t more_threads)
{
	size_t each = 0;

	vector_for_each(slot, &counters->cpu_slots)
		each += 1 + (slot->sampled ? counters->events.count : events_have_wait(&counters->events));
	return 2 * counters->rings->rings.count + /* a ring's reader has one too */
	       counters->descriptors_of_earlier + counters->descriptors + more_threads * each;
}
