#include "events/counter.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "src/base/clock.h"

static int open_descriptor(const struct counter *counter, struct counter_request *request)
{
	const bool in_cgroup = request->cgroup_fd >= 0;

	return perf_open(&request->attr, in_cgroup ? request->cgroup_fd : request->tid, counter->cpu,
	                 request->leader_fd, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

/* Software events pay no heed to G and H. */
static uint8_t unwanted_modes(const struct perf_event_attr *attr)
{
	const uint8_t guest = BIT(MODE_GUEST_KERNEL) | BIT(MODE_GUEST_USER);

	if (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT)
		return 0;
	return (uint8_t)((attr->exclude_guest ? guest : 0) | (attr->exclude_host ? ~guest : 0));
}

int counter_open(struct counter *counter, struct counter_request *request)
{
	struct perf_event_attr *const attr = &request->attr;

	while ((counter->fd = open_descriptor(counter, request)) < 0) {
		const int code = errno;
		const uint64_t allowed = code == EINVAL && attr->freq ? perf_max_frequency() : UINT64_MAX;

		if (attr->sample_freq <= allowed)
			return code;
		attr->sample_freq = allowed;
	}

	struct source source = source_of_attr(attr);

	source.origin = request->origin;
	source.event = counter->event;
	source.branch_event = request->branch_event;
	source.unwanted_modes = unwanted_modes(attr);
	source.is_wait = attr->context_switch;
	source.only_ends_waits = attr->context_switch && attr->config == PERF_COUNT_SW_DUMMY;
	source.peeks = request->peeks;
	if (request->filter && *request->filter && ioctl(counter->fd, PERF_EVENT_IOC_SET_FILTER, request->filter))
		return errno;
	if (!request->ring)
		return 0;
	if (ioctl(counter->fd, PERF_EVENT_IOC_ID, &source.id))
		return errno;
	sources_add(&request->ring->sources, &source);
	return ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, request->ring->fd) ? errno : 0;
}

/* A reading is laid out as the kernel writes it; `lost` comes only with FEATURE_LOST_COUNT. */
static bool read_totals(const struct counter *counter, struct reading *totals)
{
	*totals = (struct reading){ 0 };
	return read(counter->fd, totals, sizeof(*totals)) > 0;
}

struct reading counter_read(struct counter *counter)
{
	const struct reading last = counter->last;
	struct reading totals;

	if (!read_totals(counter, &totals))
		return totals;
	counter->last = totals;
	return (struct reading){ minus_or_zero(totals.count, last.count),
		                 minus_or_zero(totals.enabled_ns, last.enabled_ns),
		                 minus_or_zero(totals.running_ns, last.running_ns), totals.lost - last.lost };
}

bool counter_is_dead(const struct counter *counter)
{
	enum {
		LOOKS = 4 /* more than one, for a clock that is coarser than a system call is long */
	};
	struct reading first, later;

	if (!read_totals(counter, &first))
		return true;
	for (size_t look = 0; look < LOOKS; look++)
		if (read_totals(counter, &later) && later.enabled_ns != first.enabled_ns)
			return false;
	return true;
}
