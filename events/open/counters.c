#include "events/open/counters.h"

#include <errno.h>
#include <sys/resource.h>

#include "events/open/clock_periods.h"
#include "src/base/clock.h"

struct counters {
	struct attachment_config config;
	const struct cpu_rings *rings;
	VECTOR(struct attachment) attachments;
	size_t descriptors, descriptors_of_earlier;
	uint64_t first_periods[MAX_EVENTS]; /* the tuned periods at opening, which inherited counters may still have */
	uint64_t tuned_ns;
	size_t counted_threads;
	bool is_on_cpus, lacks_threads;
};

/* Keeps a newly opened attachment, or closes it if `code` is an errno or it has no counters. Returns `code`. */
static int keep_attachment(struct counters *counters, struct attachment *attachment, int code)
{
	if (code || !attachment->counters.count) {
		attachment_deinit(attachment);
		return code;
	}
	counters->descriptors += attachment->counters.count;
	vector_push(&counters->attachments, *attachment);
	return 0;
}

/* Core types are looked up each time, because some PMUs list only their online CPUs. */
static void add_cpu_slots(struct counters *counters, const struct counters_config *config)
{
	id_vector cpus = { 0 };

	vector_for_each(cpu, config->online_cpus)
		vector_push(&counters->config.cpu_slots,
		            (struct cpu_slot){ .ring = cpu_rings_find(config->rings, *cpu),
		                               .sampled = id_vector_has(config->sampled_cpus, *cpu) });
	for (size_t i = 0; config->pmus->core_count > 1 && i < config->pmus->core_count; i++) {
		pmu_box_cpus(config->pmus->cores[i]->boxes.items, &cpus);
		vector_for_each(slot, &counters->config.cpu_slots)
			if (id_vector_has(&cpus, slot->ring->cpu))
				slot->core = config->pmus->cores[i];
	}
	vector_deinit(&cpus);
}

static void start_tunings(struct counters *counters, const struct counters *earlier)
{
	vector_for_each(event, &counters->config.events) {
		struct tuning *const tuning = &counters->config.tunings[event->id];

		if (!event_is_tuned(event))
			continue;
		*tuning = earlier && events_find_id(&earlier->config.events, event->id)
		                  ? earlier->config.tunings[event->id]
		                  : tuning_start(event->busy_rate, event->rate.frequency);
		tuning_update(tuning, 0, 0, event->rate.frequency);
		counters->first_periods[event->id] = tuning->period;
	}
}

struct counters *counters_create(const struct counters_config *config, struct error *error)
{
	struct counters *const counters = ecalloc(1, sizeof(*counters));

	*counters = (struct counters){
		.config.features = config->features,
		.config.bpf = config->bpf,
		.config.tracers = config->tracers,
		.config.frames = config->frames,
		.config.inherit = config->inherit,
		.config.clocks = 1,
		.config.origin = config->earlier ? origin_next_generation(config->earlier->config.origin) : 0,
		.rings = config->rings,
		.tuned_ns = now_ns(),
		.descriptors_of_earlier = config->earlier ? config->earlier->descriptors : 0,
	};
	vector_append(&counters->config.events, config->events->items, config->events->count);
	add_cpu_slots(counters, config);
	start_tunings(counters, config->earlier);
	vector_for_each(event, &counters->config.events) {
		struct attachment attachment;

		if (!event_is_uncore(event))
			continue;

		const int code = keep_attachment(counters, &attachment,
		                                 attachment_open_uncore(&attachment, &counters->config, event));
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
		attachment_deinit(attachment);
	vector_deinit(&counters->attachments);
	vector_deinit(&counters->config.cpu_slots);
	vector_deinit(&counters->config.events);
	free(counters);
}

/*
 * Returns how many timers each clock event may have on a CPU. Timers take at most a quarter of the remaining
 * descriptors, because new counters are opened before the old ones are closed.
 */
static size_t affordable_clocks(const struct counters *counters)
{
	struct rlimit limit = { 0 };
	size_t clock_events = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	vector_for_each(event, &counters->config.events)
		clock_events += event_is_clock(event);

	const uint64_t left = minus_or_zero(limit.rlim_cur, counters_descriptors(counters, 1));
	return (size_t)CLAMP(left / 4 / MAX(clock_events * counters->config.cpu_slots.count, 1), 1, MAX_CLOCKS);
}

static int attach(struct counters *counters, struct attachment *attachment, int32_t tid, int cgroup_fd,
                  enum attach_mode mode)
{
	counters->config.origin++;
	return keep_attachment(counters, attachment,
	                       attachment_open(attachment, &counters->config, tid, cgroup_fd, mode));
}

/* A timer that follows a task or a cgroup stops while the target sleeps, so it cannot wake it, and one is enough. */
bool counters_attach_cpus(struct counters *counters, int cgroup_fd, struct error *error)
{
	struct attachment attachment;

	counters->is_on_cpus = true;
	counters->config.clocks = cgroup_fd < 0 ? affordable_clocks(counters) : 1;

	const int code = attach(counters, &attachment, -1, cgroup_fd, ATTACH_SAMPLE);

	return !code || FAIL(error, ERROR_SYSTEM, "cannot open %s on every CPU%s: %s%s",
	                     attachment.refused ? attachment.refused->name : "the events",
	                     cgroup_fd >= 0 ? " for that cgroup" : "", strerror(code),
	                     code == EMFILE ? ". Raise the limit (ulimit -n), or ask for fewer events or CPUs" : "");
}

int counters_attach_thread(struct counters *counters, int32_t tid, enum attach_mode mode)
{
	struct attachment attachment;

	return attach(counters, &attachment, tid, -1, mode);
}

bool counters_need_threads(const struct counters *counters)
{
	vector_for_each(event, &counters->config.events)
		if (event->follows_threads)
			return counters->is_on_cpus && !counters->lacks_threads;
	return false;
}

void counters_count_thread(struct counters *counters, int32_t tid, bool from_exec)
{
	if (!counters_need_threads(counters))
		return;

	const int code =
		++counters->counted_threads > MAX_COUNTED_THREADS
			? EMFILE
			: counters_attach_thread(counters, tid, from_exec ? ATTACH_COUNT_FROM_EXEC : ATTACH_COUNT);
	counters->lacks_threads = code && code != ESRCH;
	for (size_t i = counters->attachments.count; counters->lacks_threads && i--;) {
		if (!counters->attachments.items[i].only_counts)
			continue;
		counters->descriptors -= counters->attachments.items[i].counters.count;
		attachment_deinit(&counters->attachments.items[i]);
		vector_splice(&counters->attachments, i, 1, NULL, 0);
	}
}

bool counters_lack_threads(const struct counters *counters)
{
	return counters->lacks_threads;
}

size_t counters_descriptors(const struct counters *counters, size_t more_threads)
{
	const bool has_syscalls = events_find_computed(&counters->config.events, COMPUTED_SYSCALLS);
	size_t each = 0;

	vector_for_each(slot, &counters->config.cpu_slots)
		each += 1 + (slot->sampled ? counters->config.events.count + has_syscalls
		                           : events_have_wait(&counters->config.events));
	return 2 * counters->rings->rings.count + /* each ring, and its reader's wakeup */
	       counters->descriptors_of_earlier + counters->descriptors + more_threads * each;
}

void counters_enable(struct counters *counters, bool enable)
{
	counters->config.enabled = enable;
	vector_for_each(attachment, &counters->attachments)
		attachment_enable(attachment, &counters->config, enable);
}

void counters_read(struct counters *counters, struct readings *readings)
{
	size_t kept = 0;

	vector_for_each(attachment, &counters->attachments) {
		const bool ended = attachment_has_ended(attachment);

		attachment_read(attachment, readings);
		counters->descriptors -= ended ? attachment->counters.count : 0;
		if (ended)
			attachment_deinit(attachment);
		else
			counters->attachments.items[kept++] = *attachment;
	}
	counters->attachments.count = kept;
}

void counters_zero(struct counters *counters)
{
	struct readings ignored = { 0 };

	counters_read(counters, &ignored);
	readings_deinit(&ignored);
}

void counters_take_over(struct counters *counters, struct counters *earlier, struct readings *readings)
{
	const bool enable = earlier->config.enabled;

	counters_zero(counters);
	counters_enable(earlier, false);
	counters_enable(counters, enable);
	counters_read(earlier, readings);
	counters->descriptors_of_earlier = 0;
}

struct lost_records counters_take_lost(struct counters *counters, int32_t cpu, uint64_t overflow_ns)
{
	struct lost_records lost = { 0 };

	vector_for_each(attachment, &counters->attachments)
		attachment_take_lost(attachment, cpu, overflow_ns, &lost);
	return lost;
}

/* Only CPU-wide counters die when their CPU goes offline. A task's counters survive that. */
bool counters_miss_any(const struct counters *counters, const id_vector *cpus)
{
	size_t known = 0;

	vector_for_each(slot, &counters->config.cpu_slots)
		known += id_vector_has(cpus, slot->ring->cpu);
	if (known < cpus->count)
		return true;
	vector_for_each(attachment, &counters->attachments)
		vector_for_each(counter, &attachment->counters)
			if (attachment->tid < 0 && counter->event == TRACKING_EVENT &&
			    id_vector_has(cpus, counter->cpu) && counter_is_dead(counter))
				return true;
	return false;
}

/* The rate of a counter that has run only briefly is unreliable, so at least 1/16 of the time is assumed. */
static void find_highest_rates(struct counters *counters, uint64_t elapsed_ns, double rates[MAX_EVENTS])
{
	vector_for_each(attachment, &counters->attachments) {
		vector_for_each(counter, &attachment->counters) {
			const double rate = counter_take_rate(counter, elapsed_ns / 16 + 1);

			if (counter->event != TRACKING_EVENT)
				rates[counter->event] = MAX(rates[counter->event], rate);
		}
	}
}

static void set_periods(struct counters *counters, uint32_t event, uint64_t period)
{
	vector_for_each(attachment, &counters->attachments)
		vector_for_each(counter, &attachment->counters)
			if (counter->event == event && counter->period != period)
				counter_set_period(counter, period);
}

bool counters_tune(struct counters *counters)
{
	enum {
		TOLERATED_FACTOR = 6
	};
	const uint64_t now = now_ns(), elapsed_ns = now - counters->tuned_ns;
	const bool are_inherited = counters->config.inherit && !counters->is_on_cpus;
	double rates[MAX_EVENTS] = { 0 };
	bool are_far_off = false;

	counters->tuned_ns = now;
	find_highest_rates(counters, elapsed_ns, rates);
	vector_for_each(event, &counters->config.events) {
		struct tuning *const tuning = &counters->config.tunings[event->id];
		uint64_t *const first = &counters->first_periods[event->id];

		if (!event_is_tuned(event) || !counters->config.enabled)
			continue;
		tuning_update(tuning, rates[event->id], elapsed_ns, event->rate.frequency);
		set_periods(counters, event->id, tuning->period);
		if (MAX(*first, tuning->period) > TOLERATED_FACTOR * MIN(*first, tuning->period)) {
			*first = tuning->period;
			are_far_off = true;
		}
	}
	return are_far_off && are_inherited;
}
