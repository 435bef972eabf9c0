#include "events/plan.h"

#include <errno.h>
#include <inttypes.h>

#include "src/base/clock.h"

/* The kernel's timer never fires sooner, whatever period it is given. */
enum {
	MIN_CLOCK_PERIOD_NS = 10000
};

struct perf_event_attr plan_ring_attr(const struct features *features)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (features->has[FEATURE_LOST_COUNT])
		attr.read_format |= READ_FORMAT_LOST;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

struct perf_event_attr plan_tracking_attr(const struct features *features)
{
	struct perf_event_attr attr = plan_ring_attr(features);

	attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
	attr.ksymbol = features->has[FEATURE_KSYMBOL] && features->has[FEATURE_KERNEL];
	attr.cgroup = features->has[FEATURE_CGROUP];
	attr.build_id = features->has[FEATURE_BUILD_ID];
	return attr;
}

struct perf_event_attr plan_sampling_attr(const struct event *event, const struct features *features)
{
	struct perf_event_attr attr = plan_ring_attr(features);

	attr.type = event->type;
	attr.config = event->config;
	attr.config1 = event->config1;
	attr.config2 = event->config2;
	attr.exclude_user = event->exclude_user;
	attr.exclude_kernel = event->exclude_kernel || !features->has[FEATURE_KERNEL];
	attr.exclude_hv = event->exclude_hypervisor || !features->has[FEATURE_KERNEL];
	attr.exclude_guest = event->exclude_guest;
	attr.exclude_idle = event_is_clock(event);
	attr.sample_type |= PERF_SAMPLE_IP;
	if (features->has[FEATURE_CGROUP])
		attr.sample_type |= PERF_SAMPLE_CGROUP;

	/* With a fixed period, PERF_SAMPLE_PERIOD would make a software event sample every occurrence. */
	attr.freq = !event->rate.period;
	if (attr.freq) {
		attr.sample_freq = event->rate.frequency;
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	} else {
		attr.sample_period = event->rate.period;
	}
	return attr;
}

char *plan_describe_attr(const char *name, const struct perf_event_attr *attr)
{
#define FLAG(flag) (attr->flag ? " " #flag : "")
	return easprintf("%s: type=%u config=%#llx config1=%#llx config2=%#llx %s=%llu sample_type=%#llx "
	                 "read_format=%#llx%s%s%s%s%s%s%s%s%s%s%s",
	                 name, attr->type, attr->config, attr->config1, attr->config2,
	                 attr->freq ? "sample_freq" : "sample_period", attr->sample_period, attr->sample_type,
	                 attr->read_format, FLAG(exclude_user), FLAG(exclude_kernel), FLAG(exclude_hv),
	                 FLAG(exclude_guest), FLAG(exclude_idle), FLAG(task), FLAG(comm), FLAG(mmap2), FLAG(ksymbol),
	                 FLAG(cgroup), FLAG(build_id));
#undef FLAG
}

struct planner {
	const struct plan_request *request;
	const struct features *features;
	event_vector *events;
	notice_vector *notices;
};

static void choose_rate(const struct planner *planner, struct event *event)
{
	struct rate *const rate = &event->rate;

	if (!rate->frequency && !rate->period)
		*rate = planner->request->rate;
	if (!rate->frequency && !rate->period)
		*rate = event->usual_period ? (struct rate){ .period = event->usual_period }
		                            : (struct rate){ .frequency = DEFAULT_FREQUENCY };
	if (rate->frequency == FREQUENCY_MAX)
		rate->frequency = planner->features->max_frequency;
}

static struct rate allowed_rate(const struct event *event, const struct features *features)
{
	struct rate rate = { .frequency = MIN(event->rate.frequency, features->max_frequency),
		             .period = event->rate.period };

	if (event_is_clock(event)) {
		rate.frequency = MIN(rate.frequency, SECOND / MIN_CLOCK_PERIOD_NS);
		rate.period = rate.period ? MAX(rate.period, MIN_CLOCK_PERIOD_NS) : 0;
	}
	return rate;
}

/* Adds the event if the kernel would open it. Returns 0 or the errno. */
static int try_event(const struct planner *planner, struct event event)
{
	choose_rate(planner, &event);

	const struct rate asked = event.rate;
	event.rate = allowed_rate(&event, planner->features);

	struct perf_event_attr attr = plan_sampling_attr(&event, planner->features);
	int code = features_try(planner->features, &attr);

	/* Some PMUs cannot count while a guest runs, and want to be told so. */
	if (code == EOPNOTSUPP || code == EINVAL) {
		attr.exclude_guest = event.exclude_guest = true;
		code = features_try(planner->features, &attr);
	}
	if (code)
		return code;
	if (asked.frequency != event.rate.frequency)
		notices_add(planner->notices, NOTICE_RATE_CLAMPED,
		            "%s is sampled at %" PRIu64 " Hz, not %" PRIu64 ": the kernel allows no more "
		            "(sysctl kernel.perf_event_max_sample_rate).",
		            event.name, event.rate.frequency, asked.frequency);
	if (asked.period != event.rate.period)
		notices_add(planner->notices, NOTICE_RATE_CLAMPED,
		            "%s is sampled every %" PRIu64 " ns, not %" PRIu64 ": the kernel's timer is no finer.",
		            event.name, event.rate.period, asked.period);
	vector_push(planner->events, event);
	return 0;
}

static bool add_asked(const struct planner *planner, const struct event *event, struct error *error)
{
	if (event_needs_kernel(event) && !planner->features->has[FEATURE_KERNEL]) {
		AUTO_FREE char *remedy = features_remedy(PARANOID_KERNEL);

		return FAIL(error, ERROR_SYSTEM,
		            "'%s' is a kernel event, which kernel.perf_event_paranoid=%d forbids.\n%s", event->name,
		            planner->features->paranoid, remedy);
	}

	const int code = try_event(planner, *event);
	if (code == ENOENT || code == ENODEV || code == ENXIO)
		return FAIL(error, ERROR_SYSTEM,
		            "this machine cannot count '%s': its CPU has no such counter, or it is a virtual machine "
		            "without a PMU. Try -e cpu-clock",
		            event->name);
	if (code == EOPNOTSUPP)
		return FAIL(error, ERROR_SYSTEM, "this machine can count '%s' but not sample it. Try -e cpu-clock",
		            event->name);
	return !code || FAIL(error, ERROR_SYSTEM, "the kernel refuses the event '%s': %s", event->name, strerror(code));
}

static void add_if_there(const struct planner *planner, const char *name, struct rate rate)
{
	struct event event;
	struct error ignored;

	if (!event_parse(name, &event, &ignored) ||
	    (event_needs_kernel(&event) && !planner->features->has[FEATURE_KERNEL]))
		return;
	event.rate = rate;
	try_event(planner, event);
}

static void add_defaults(const struct planner *planner)
{
	static const char *const hardware[] = { "cycles", "instructions", "cache-misses", "branch-misses" };
	static const char *const software[] = { "cpu-clock", "page-faults", "context-switches" };

	for (size_t i = 0; i < ARRAY_SIZE(hardware); i++)
		add_if_there(planner, hardware[i], (struct rate){ 0 });
	if (planner->events->count)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(software); i++)
		add_if_there(planner, software[i], (struct rate){ 0 });
	notices_add(planner->notices, NOTICE_NO_PMU,
	            "No hardware counters (PMU) here: sampling software events. "
	            "In a virtual machine, enable its virtual PMU to get cycles and misses.");
}

/* CPU% needs a clock. A period given with -c counts other things than nanoseconds, so the clock ignores it. */
static void add_companions(const struct planner *planner)
{
	const uint64_t frequency = planner->request->rate.frequency;

	vector_for_each(event, planner->events)
		if (event_is_clock(event))
			return;
	if (planner->events->count < MAX_EVENTS)
		add_if_there(planner, "cpu-clock",
		             (struct rate){ .frequency = frequency ? frequency : DEFAULT_FREQUENCY });
}

bool plan_events(const struct plan_request *request, const struct features *features, event_vector *events,
                 notice_vector *notices, struct error *error)
{
	const struct planner planner = { request, features, events, notices };

	vector_for_each(event, request->events)
		if (!add_asked(&planner, event, error))
			return false;
	if (!request->events->count)
		add_defaults(&planner);
	if (request->companions)
		add_companions(&planner);
	if (!features->has[FEATURE_KERNEL]) {
		AUTO_FREE char *remedy = features_remedy(PARANOID_KERNEL);

		notices_add(notices, NOTICE_USER_ONLY,
		            "Kernel time is not measured: kernel.perf_event_paranoid is %d. %s", features->paranoid,
		            remedy);
	}
	return events->count ||
	       FAIL(error, ERROR_SYSTEM, "the kernel refuses every default event. See why with -e cpu-clock");
}
