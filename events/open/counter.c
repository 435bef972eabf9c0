#include "events/open/counter.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "src/base/clock.h"

/* Returns the cpu_modes whose samples ptop must discard, because software events ignore the modifiers G and H. */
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
	const bool in_cgroup = request->cgroup_fd >= 0;

	counter->is_leader = request->leader_fd < 0;
	counter->fd = perf_open(attr, in_cgroup ? request->cgroup_fd : request->tid,
	                        request->is_on_any_cpu ? -1 : counter->cpu, request->leader_fd,
	                        in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	if (counter->fd < 0)
		return errno;

	struct record_layout layout = record_layout_of_attr(attr);
	counter->period = attr->freq ? UINT64_MAX : attr->sample_period;

	layout.origin = request->origin;
	layout.event = counter->event;
	layout.period = request->weight ? request->weight : layout.period;
	layout.branch_event = request->branch_event;
	layout.unwanted_modes = unwanted_modes(attr);
	layout.is_wait = request->is_wait;
	layout.is_bpf_output = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT;
	layout.is_runtime_output = request->is_runtime_output;
	layout.syscall_records = (uint8_t)request->syscall_records;
	layout.needs_times = request->needs_times;
	layout.awaits_frames = attr->wakeup_events == 1;
	layout.only_ends_waits = request->only_ends_waits;
	layout.copies_top_only = request->copies_top_only;
	if (request->filter && *request->filter && ioctl(counter->fd, PERF_EVENT_IOC_SET_FILTER, request->filter))
		return errno;
	if (request->frames ? frames_bpf_attach(request->frames, request->frames_program, counter->fd)
	                    : request->bpf && target_bpf_filter(request->bpf, counter->fd))
		return errno;
	if (!request->ring)
		return 0;
	if (ioctl(counter->fd, PERF_EVENT_IOC_ID, &layout.id))
		return errno;
	id_table_add(&request->ring->id_table, &layout);
	return ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, request->ring->fd) ? errno : 0;
}

/* What read() returns for a counter. `lost` is present only with FEATURE_LOST_COUNT. */
struct totals {
	struct reading reading;
	uint64_t lost;
};

static bool read_totals(const struct counter *counter, struct totals *totals)
{
	*totals = (struct totals){ 0 };
	return read(counter->fd, totals, sizeof(*totals)) > 0;
}

struct reading counter_read(struct counter *counter)
{
	const struct reading last = counter->last;
	struct totals totals;

	if (!read_totals(counter, &totals))
		return totals.reading;
	counter->last = totals.reading;
	return (struct reading){ minus_or_zero(counter->last.count, last.count),
		                 minus_or_zero(counter->last.enabled_ns, last.enabled_ns),
		                 minus_or_zero(counter->last.running_ns, last.running_ns) };
}

double counter_take_rate(struct counter *counter, uint64_t min_running_ns)
{
	const uint64_t count = counter->last.count - counter->tuned.count;
	const uint64_t running_ns = counter->last.running_ns - counter->tuned.running_ns;

	counter->tuned = counter->last;
	return (double)count / seconds_of(MAX(running_ns, min_running_ns));
}

uint64_t counter_take_lost(struct counter *counter)
{
	struct totals totals;
	const uint64_t lost = read_totals(counter, &totals) ? minus_or_zero(totals.lost, counter->lost) : 0;

	counter->lost += lost;
	return lost;
}

void counter_enable(struct counter *counter, bool enable)
{
	if (!enable || counter->role != COUNTER_FIRST_TICKS)
		ioctl(counter->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	else if (counter->first_ticks)
		ioctl(counter->fd, PERF_EVENT_IOC_REFRESH, (int)counter->first_ticks);
	counter->first_ticks = enable ? 0 : counter->first_ticks;
}

/* The period is retried rounded down, because AMD's instruction-based sampling takes only multiples of 16. */
void counter_set_period(struct counter *counter, uint64_t period)
{
	const uint64_t rounded = period / 16 * 16;

	if (!ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &period) || !ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &rounded))
		counter->period = period;
}

bool counter_is_dead(const struct counter *counter)
{
	enum {
		READS = 4 /* several, as the kernel's clock may not advance within one system call */
	};
	struct totals first, later;

	if (!read_totals(counter, &first))
		return true;
	for (size_t i = 0; i < READS; i++)
		if (read_totals(counter, &later) && later.reading.enabled_ns != first.reading.enabled_ns)
			return false;
	return true;
}
