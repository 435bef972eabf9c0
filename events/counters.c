#include "events/counters.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "events/plan.h"
#include "src/base/clock.h"

/* The index of the dummy event that reports tasks and mappings. */
enum {
	TRACKER = MAX_EVENTS
};

struct counter {
	int fd;
	uint16_t event;
	bool on_sampled_cpu;
	struct reading last; /* totals */
};

struct attachment {
	int32_t tid; /* -1 for whole CPUs */
	enum attach_mode mode;
	VECTOR(struct counter) counters;
};

struct counters {
	struct counters_config config;
	VECTOR(struct cpu_ring) rings;
	VECTOR(struct attachment) attachments;
	uint32_t origins;
	bool enabled;
	bool lost_changes;
};

static void close_rings(struct counters *counters)
{
	vector_for_each(ring, &counters->rings) {
		if (ring->mapping != MAP_FAILED)
			munmap(ring->mapping, ring->mapping_size);
		close_fd(&ring->fd);
		sources_deinit(&ring->sources);
	}
	vector_deinit(&counters->rings);
}

/* Returns 0 or the errno. */
static int open_ring(const struct features *features, size_t pages, struct cpu_ring *ring)
{
	const size_t page_size = (size_t)getpagesize();
	struct perf_event_attr attr = plan_ring_attr(features);

	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)MIN(pages * page_size / 4, 64 * KIB);
	ring->fd = perf_open(&attr, features->has[FEATURE_CPU_WIDE] ? -1 : 0, ring->cpu, 0);
	if (ring->fd < 0)
		return errno;
	ring->mapping_size = (pages + 1) * page_size;
	ring->mapping = mmap(NULL, ring->mapping_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (ring->mapping == MAP_FAILED)
		return errno;

	struct perf_event_mmap_page *const control = ring->mapping;
	ring->ring = (struct ring){
		.head = (void *)&control->data_head,
		.tail = (void *)&control->data_tail,
		.data = (uint8_t *)ring->mapping + page_size,
		.size = pages * page_size,
	};
	return 0;
}

static int open_rings(struct counters *counters, size_t pages)
{
	const struct counters_config *const config = &counters->config;

	vector_for_each(cpu, config->online_cpus) {
		struct cpu_ring ring = { .cpu = *cpu,
			                 .sampled = id_vector_has(config->sampled_cpus, *cpu),
			                 .mapping = MAP_FAILED };
		const int code = open_ring(config->features, pages, &ring);

		vector_push(&counters->rings, ring);
		if (code) {
			close_rings(counters);
			return code;
		}
	}
	return 0;
}

struct counters *counters_create(const struct counters_config *config, struct error *error)
{
	struct counters *const counters = ecalloc(1, sizeof(*counters));
	size_t pages = config->ring_pages;
	int code;

	counters->config = *config;
	while ((code = open_rings(counters, pages)) && (code == EPERM || code == ENOMEM) && pages > 1)
		pages /= 2;
	if (!code)
		return counters;
	error_set(error, ERROR_SYSTEM, "cannot set up a ring on each of %zu CPUs: %s. %s", config->online_cpus->count,
	          strerror(code),
	          code == EMFILE ? "Raise the limit (ulimit -n)"
	                         : "End other profilers, or allow more locked memory (ulimit -l, or "
	                           "sudo sysctl kernel.perf_event_mlock_kb=2048)");
	free(counters);
	return NULL;
}

static void attachment_deinit(struct attachment *attachment)
{
	vector_for_each(counter, &attachment->counters)
		close_fd(&counter->fd);
	vector_deinit(&attachment->counters);
}

void counters_destroy(struct counters *counters)
{
	if (!counters)
		return;
	vector_for_each(attachment, &counters->attachments)
		attachment_deinit(attachment);
	vector_deinit(&counters->attachments);
	close_rings(counters);
	free(counters);
}

const struct cpu_ring *counters_rings(const struct counters *counters, size_t *count)
{
	*count = counters->rings.count;
	return counters->rings.items;
}

/* Returns 0 or the errno. */
static int open_counter(struct counters *counters, struct attachment *attachment, struct cpu_ring *ring, uint16_t event,
                        int cgroup_fd)
{
	const struct counters_config *const config = &counters->config;
	const bool tracks = event == TRACKER, in_cgroup = cgroup_fd >= 0 && !tracks;
	struct perf_event_attr attr = tracks ? plan_tracking_attr(config->features)
	                                     : plan_sampling_attr(&config->events->items[event], config->features);

	/* Trackers are always inherited: a new thread can map code that a sampled one runs. */
	attr.inherit = attachment->tid >= 0 && (tracks || config->inherit);
	attr.enable_on_exec = attachment->mode == ATTACH_FROM_EXEC;
	attr.disabled = attr.enable_on_exec || !(tracks || counters->enabled);

	const int fd = perf_open(&attr, in_cgroup ? cgroup_fd : attachment->tid, ring->cpu,
	                         in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	struct source source = {
		.sample_type = attr.sample_type,
		.period = attr.freq ? 0 : attr.sample_period,
		.origin = counters->origins,
		.event = event,
	};

	if (fd < 0)
		return errno;
	vector_push(&attachment->counters,
	            (struct counter){ .fd = fd, .event = event, .on_sampled_cpu = ring->sampled });
	if (ioctl(fd, PERF_EVENT_IOC_ID, &source.id))
		return errno;
	sources_add(&ring->sources, &source);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? errno : 0;
}

static int attach(struct counters *counters, struct attachment attachment, int cgroup_fd)
{
	int code = 0;

	counters->origins++;
	vector_for_each(ring, &counters->rings) {
		const size_t events =
			ring->sampled && attachment.mode != ATTACH_TRACK_ONLY ? counters->config.events->count : 0;

		/* On every CPU: task and map records go only to the one where they happen. */
		code = open_counter(counters, &attachment, ring, TRACKER, cgroup_fd);
		for (uint16_t event = 0; !code && event < events; event++)
			code = open_counter(counters, &attachment, ring, event, cgroup_fd);
		if (code) {
			attachment_deinit(&attachment);
			return code;
		}
	}
	vector_push(&counters->attachments, attachment);
	return 0;
}

bool counters_attach_cpus(struct counters *counters, int cgroup_fd, struct error *error)
{
	const int code = attach(counters, (struct attachment){ .tid = -1 }, cgroup_fd);

	return !code || FAIL(error, ERROR_SYSTEM, "cannot open the events on every CPU%s: %s%s",
	                     cgroup_fd >= 0 ? " for that cgroup" : "", strerror(code),
	                     code == EMFILE ? ". Raise the limit (ulimit -n), or ask for fewer events or CPUs" : "");
}

int counters_attach_thread(struct counters *counters, int32_t tid, enum attach_mode mode)
{
	return attach(counters, (struct attachment){ .tid = tid, .mode = mode }, -1);
}

size_t counters_descriptors_with_another(const struct counters *counters)
{
	const struct counters_config *const config = &counters->config;
	const size_t each = counters->rings.count + config->sampled_cpus->count * config->events->count;

	return 2 * counters->rings.count + (counters->attachments.count + 1) * each; /* a ring's reader has one too */
}

void counters_enable(struct counters *counters, bool enable)
{
	counters->enabled = enable;
	vector_for_each(attachment, &counters->attachments) {
		/* The first start of a command's counters is its exec. */
		if (attachment->mode == ATTACH_FROM_EXEC) {
			attachment->mode = ATTACH_SAMPLE;
			if (enable)
				continue;
		}
		vector_for_each(counter, &attachment->counters)
			if (counter->event != TRACKER)
				ioctl(counter->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

/* What the counter saw since it was last read. */
static struct reading read_counter(struct counters *counters, struct counter *counter)
{
	struct reading total = { 0 }; /* laid out as the kernel writes it; `lost` comes only with FEATURE_LOST_COUNT */
	const struct reading last = counter->last;

	if (read(counter->fd, &total, sizeof(total)) <= 0)
		return total;
	counter->last = total;
	if (counter->event == TRACKER && total.lost != last.lost)
		counters->lost_changes = true;
	return (struct reading){ minus_or_zero(total.count, last.count),
		                 minus_or_zero(total.enabled_ns, last.enabled_ns),
		                 minus_or_zero(total.running_ns, last.running_ns), total.lost - last.lost };
}

static void read_attachment(struct counters *counters, struct attachment *attachment, struct reading *readings)
{
	uint64_t on_cpu_ns = 0;

	vector_for_each(counter, &attachment->counters) {
		const bool tracks = counter->event == TRACKER;

		if (tracks && (attachment->tid < 0 || !counter->on_sampled_cpu))
			continue;

		const struct reading reading = read_counter(counters, counter);
		if (tracks) {
			on_cpu_ns = reading.running_ns;
			continue;
		}

		/*
		 * A task's counter on one CPU counts as enabled while the task runs on any. The tracker before it never
		 * waits for hardware, so its running time is the time that the task spent on this CPU.
		 */
		struct reading *const sum = &readings[counter->event];

		if (!event_is_software(&counters->config.events->items[counter->event])) {
			sum->enabled_ns += attachment->tid >= 0 ? on_cpu_ns : reading.enabled_ns;
			sum->running_ns += reading.running_ns;
		}
		sum->count += reading.count;
		sum->lost += reading.lost;
	}
}

/* A counter hangs up once its thread and all that inherited it have gone. */
static bool has_ended(const struct attachment *attachment)
{
	struct pollfd first = { .fd = attachment->counters.items[0].fd };

	/* Only then poll: polling a live counter would take a wake-up away from the ring's reader. */
	return attachment->tid >= 0 && kill(attachment->tid, 0) && errno == ESRCH && poll(&first, 1, 0) > 0;
}

void counters_read(struct counters *counters, struct reading *readings)
{
	size_t kept = 0;

	memset(readings, 0, counters->config.events->count * sizeof(*readings));
	vector_for_each(attachment, &counters->attachments) {
		const bool ended = has_ended(attachment);

		read_attachment(counters, attachment, readings);
		if (ended)
			attachment_deinit(attachment);
		else
			counters->attachments.items[kept++] = *attachment;
	}
	counters->attachments.count = kept;
}

bool counters_lost_changes(struct counters *counters)
{
	if (!counters->config.features->has[FEATURE_LOST_COUNT])
		return true;
	vector_for_each(attachment, &counters->attachments) {
		vector_for_each(counter, &attachment->counters) {
			const struct reading last = counter->last;

			if (counter->event != TRACKER)
				continue;
			read_counter(counters, counter);
			counter->last.running_ns = last.running_ns; /* that is for counters_read to take */
		}
	}

	const bool lost = counters->lost_changes;
	counters->lost_changes = false;
	return lost;
}
