#include "events/probe/probe.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "events/probe/attr.h"
#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/text.h"

/* Returns a CPU that has the PMU, or -1 while all such CPUs are offline. */
static int32_t cpu_for(const struct pmu *pmu)
{
	id_vector cpus = { 0 };
	const int32_t cpu = !pmu || !pmu_box_cpus(pmu->boxes.items, &cpus) ? MAX(sched_getcpu(), 0)
	                    : cpus.count                                   ? cpus.items[0]
	                                                                   : -1;

	vector_deinit(&cpus);
	return cpu;
}

static int open_on(struct perf_event_attr *attr, int32_t cpu, int leader_fd, const struct features *features)
{
	errno = ENODEV;
	return cpu < 0 ? -1 : perf_open(attr, features->has[FEATURE_CPU_WIDE] ? -1 : 0, cpu, leader_fd, 0);
}

/* Opens the event that must lead the group of this one. */
static int open_leader(const struct event *event, const struct encoding *encoding, const struct features *features)
{
	const struct event leader = { .modifiers.levels = event->modifiers.levels, .counts_only = true };
	const struct encoding leading = { .type = encoding->type,
		                          .config = { encoding->leader },
		                          .avoids_guest = encoding->avoids_guest };
	struct perf_event_attr attr = attr_for_event(&leader, &leading, features);

	return open_on(&attr, cpu_for(encoding->pmu), -1, features);
}

/* The try_ functions open the event and return 0 or the errno. A filter that the kernel refuses gives EILSEQ. */
static int try_open(const struct event *event, const struct encoding *encoding, const struct features *features)
{
	struct perf_event_attr attr = attr_for_event(event, encoding, features);
	AUTO_CLOSE int leader_fd = encoding->leader ? open_leader(event, encoding, features) : -1;
	AUTO_CLOSE int fd =
		encoding->leader && leader_fd < 0 ? -1 : open_on(&attr, cpu_for(encoding->pmu), leader_fd, features);

	if (fd < 0)
		return errno;
	return *event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) ? EILSEQ : 0;
}

static bool means_unsupported(int code)
{
	return code == EOPNOTSUPP || code == EINVAL;
}

static bool means_absent(int code)
{
	return code == ENOENT || code == ENODEV || code == ENXIO;
}

static int try_encoding(const struct event *event, struct encoding *encoding, const struct features *features)
{
	const bool is_generic = encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE;
	struct encoding other = *encoding;
	int code = try_open(event, encoding, features);

	if (means_absent(code) && is_generic && encoding->pmu) {
		other.untyped = true;
		code = try_open(event, &other, features);
	}
	if (means_unsupported(code) && !(event->modifiers.levels & LEVEL_GUEST)) {
		other.avoids_guest = !other.avoids_guest;
		code = try_open(event, &other, features) ? code : 0;
	}
	if (!code)
		*encoding = other;
	return code;
}

/* Tries each precision from the requested one down to 0. Returns 0 or the errno of the last attempt. */
static int find_precision(const struct event *event, struct encoding *encoding, const struct features *features)
{
	const struct modifiers *const modifiers = &event->modifiers;
	int code;

	encoding->precision =
		modifiers->most_precise && !event_is_software(event) ? MAX_PRECISION : modifiers->precision;
	while ((code = try_encoding(event, encoding, features)) && encoding->precision)
		encoding->precision--;
	return code;
}

/* Succeeds if at least one core type has the event, and marks the other encodings as absent. */
static int try_event(struct event *event, const struct features *features)
{
	int worst = ENOENT;
	bool any = false;

	event_for_each_encoding(encoding, event) {
		const int code = find_precision(event, encoding, features);

		encoding->absent = code;
		any |= !code;
		if (code && !means_absent(code))
			worst = code;
	}
	return any ? 0 : worst;
}

/* The kernel throttles a counter as soon as it reaches the limit within one tick, so ptop stays below that. */
uint64_t probe_max_frequency(void)
{
	return MAX(perf_max_frequency() * 4 / 5, 1);
}

static void clamp_rate(struct event *event)
{
	struct rate *const rate = &event->rate;
	const uint64_t max_frequency = probe_max_frequency();

	if (rate->frequency == FREQUENCY_MAX)
		rate->frequency = max_frequency;
	event->asked_rate = *rate;
	rate->frequency = MIN(rate->frequency, max_frequency);
	if (event_is_clock(event)) {
		rate->frequency = MIN(rate->frequency, SECOND / MIN_CLOCK_PERIOD_NS);
		rate->period = rate->period ? MAX(rate->period, MIN_CLOCK_PERIOD_NS) : 0;
	}
}

static bool check_permission(const struct event *event, const struct features *features, struct error *error)
{
	const bool needs_cpus = event_is_uncore(event) && !features->has[FEATURE_CPU_WIDE];
	const bool is_other =
		event->encodings->pmu && event->encodings->pmu->kind == PMU_OTHER && !event_is_software(event);
	const bool needs_kernel = (event_needs_kernel(event) || is_other) && !features->has[FEATURE_KERNEL];

	if (!needs_cpus && !needs_kernel)
		return true;

	AUTO_FREE char *remedy = features_remedy(needs_cpus ? PARANOID_WHOLE_CPUS : PARANOID_KERNEL);
	return FAIL(error, ERROR_SYSTEM, "'%s' %s, which kernel.perf_event_paranoid=%d forbids.\n%s", event->name,
	            needs_cpus ? "counts a whole package"
	            : is_other ? "counts the kernel too"
	                       : "is a kernel event",
	            features->paranoid, remedy);
}

static bool explain_failure(const struct event *event, int code, const struct features *features, struct error *error)
{
	struct event plain = *event;

	if (code == EILSEQ)
		return FAIL(
			error, ERROR_USAGE,
			"the kernel refuses the filter '%s' of %s. Compare numbers with == != < <= > >= &, and text "
			"with == != ~; join conditions with && or ||",
			event->filter, event->name);
	if (code == EACCES || code == EPERM) {
		AUTO_FREE char *remedy = features_remedy(PARANOID_NOTHING_FORBIDDEN);

		return FAIL(error, ERROR_SYSTEM, "the kernel does not permit '%s': %s.\n%s", event->name,
		            strerror(code),
		            features->has[FEATURE_CPU_WIDE] && !geteuid() ? "See why with: dmesg" : remedy);
	}
	plain.modifiers = (struct modifiers){ 0 };
	if (event->modifiers.levels && !try_event(&plain, features))
		return FAIL(error, ERROR_SYSTEM, "the PMU cannot keep '%s' to those levels. Leave out u, k, h, G and H",
		            event->name);
	plain.counts_only = true;
	if (event->rate.period && code == EINVAL && !try_event(&plain, features))
		return FAIL(error, ERROR_SYSTEM,
		            "the PMU cannot sample '%s' with a period of %" PRIu64 ". Give another", event->name,
		            event->rate.period);
	if (means_absent(code) || means_unsupported(code))
		return FAIL(error, ERROR_SYSTEM,
		            "this machine cannot count '%s': %s. Try -e cpu-clock, or see: %s --list-events",
		            event->name,
		            event_is_on_core(event)
		                    ? "its CPU has no such counter, or it is a virtual machine without a PMU"
		                    : "the kernel knows no such event",
		            OWN_NAME);
	return FAIL(error, ERROR_SYSTEM, "the kernel refuses the event '%s': %s", event->name, strerror(code));
}

static bool check_precision(const struct event *event, struct error *error)
{
	event_for_each_encoding(encoding, event)
		if (!encoding->absent && encoding->precision < event->modifiers.precision)
			return FAIL(error, ERROR_SYSTEM,
			            "this machine cannot sample '%s' that precisely: it has %s%.*s. Write P for the "
			            "highest "
			            "precision there is",
			            event->name, encoding->precision ? "at most " : "no precise sampling of it",
			            (int)encoding->precision, "ppp");
	return true;
}

bool probe_event(struct event *event, const struct features *features, struct error *error)
{
	if (event_computed(event) && (event->rate.period != 1 || event->modifiers.levels || event->braces))
		return FAIL(error, ERROR_USAGE, "%s %s, so it takes no rate, modifier or group", event->generic->name,
		            event_is_wait(event)       ? "measures every wait"
		            : event_is_syscalls(event) ? "measures every call"
		                                       : "comes from the samples of the clock");
	if (!check_permission(event, features, error))
		return false;
	clamp_rate(event);
	event->vendor = features->vendor;
	event->counts_only = event_is_uncore(event);
	event_for_each_encoding(encoding, event) {
		if (event->vendor == VENDOR_INTEL && event_is_on_core(event) && !event->generic &&
		    slots_code_is_member(encoding->config[0])) {
			encoding->leader = SLOTS_CODE;
			event->counts_only = true;
		}
	}

	/* Closing a tracepoint takes the kernel tens of milliseconds, and one that tracefs lists is known to exist. */
	if (*event->tracepoint && !*event->filter && !event->modifiers.precision && features->has[FEATURE_CPU_WIDE])
		return true;

	int code = try_event(event, features);

	/* A core PMU also returns EINVAL for a period that it cannot take, which is no reason to give up sampling. */
	if (code == EOPNOTSUPP || (code == EINVAL && !event_is_on_core(event) && !event_is_software(event))) {
		event->counts_only = true;
		code = try_event(event, features);
	}
	return code ? explain_failure(event, code, features, error) : check_precision(event, error);
}

/* From Golden Cove on, the kernel refuses the data source of loads unless mem-loads-aux leads their group. */
bool probe_again(struct event *event, const struct features *features)
{
	const uint64_t mem_loads_aux = 0x8203;
	struct event again = *event;

	event_for_each_encoding(encoding, &again) {
		int code = encoding->absent ? 0 : try_open(&again, encoding, features);

		if (code == ENODATA) {
			encoding->leader = mem_loads_aux;
			code = try_open(&again, encoding, features);
		}
		if ((errno = code))
			return false;
	}
	*event = again;
	return true;
}

/* Moves this thread to one of the CPUs of the core type that it may run on. Returns that CPU, or -1. */
static int32_t move_to(const struct pmu *core)
{
	id_vector cpus = { 0 };
	int32_t reached = -1;

	if (!core || !pmu_box_cpus(core->boxes.items, &cpus) || id_vector_has(&cpus, sched_getcpu()))
		vector_splice(&cpus, 0, 0, &(int32_t){ MAX(sched_getcpu(), 0) }, 1);
	vector_for_each(cpu, &cpus) {
		cpu_set_t only[MAX_CPUS / CPU_SETSIZE] = { 0 };

		CPU_SET_S((size_t)*cpu, sizeof(only), only);
		if (reached < 0 && sched_setaffinity(0, sizeof(only), only) == 0)
			reached = *cpu;
	}
	vector_deinit(&cpus);
	return reached;
}

/*
 * Returns whether the group can run on this core type. The kernel checks a group only against an empty PMU, though the
 * NMI watchdog may hold a counter permanently. So the group is opened pinned: it then takes priority over multiplexed
 * events, and reads as empty if it still does not fit.
 */
static bool fits_on_cpu(const struct pmu *core, int32_t cpu, const event_vector *events, uint64_t members,
                        const struct features *features)
{
	int fds[MAX_EVENTS];
	size_t count = 0;
	uint64_t reading[4];
	bool fits = true;

	vector_for_each(event, events) {
		const struct encoding *const encoding = event_encoding_on(event, core);

		if (!fits || !(members & EVENT_BIT(event->id)) || !encoding || cpu < 0)
			continue;

		struct perf_event_attr attr = attr_for_event(event, encoding, features);
		attr.pinned = attr.disabled = !count;
		fds[count] = open_on(&attr, cpu, count ? fds[0] : -1, features);
		fits = fds[count++] >= 0;
	}
	if (fits && count)
		fits = ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0 && read(fds[0], reading, sizeof(reading)) > 0;
	for (size_t i = 0; i < count; i++)
		close_fd(&fds[i]);
	return fits;
}

/* Without the right to sample whole CPUs, the group follows this thread, and runs only while that is on its CPU. */
static bool fits_on(const struct pmu *core, const event_vector *events, uint64_t members,
                    const struct features *features)
{
	cpu_set_t before[MAX_CPUS / CPU_SETSIZE];
	const int32_t reached =
		features->has[FEATURE_CPU_WIDE] || sched_getaffinity(0, sizeof(before), before) ? -1 : move_to(core);
	const bool fits = fits_on_cpu(core, reached >= 0 ? reached : cpu_for(core), events, members, features);

	if (reached >= 0)
		sched_setaffinity(0, sizeof(before), before);
	return fits;
}

bool probe_group(const event_vector *events, uint64_t members, const struct features *features)
{
	uint32_t tried = 0;

	vector_for_each(event, events) {
		for (size_t i = 0; members & EVENT_BIT(event->id) && i < event->encoding_count; i++) {
			const struct pmu *const core = event->encodings[i].pmu;

			if (!core || core->kind != PMU_CORE || tried & BIT(core->core_index))
				continue;
			tried |= BIT(core->core_index);
			if (!fits_on(core, events, members, features))
				return false;
		}
	}
	return tried || fits_on(NULL, events, members, features);
}

/* Adds notices for rates that were clamped. All events with a clamped frequency share one notice. */
static void add_clamped_notices(const event_vector *events, notice_vector *notices)
{
	const struct event *first = NULL;
	size_t count = 0;

	vector_for_each(event, events) {
		if (event->counts_only)
			continue;
		if (event->asked_rate.period != event->rate.period)
			notices_add(notices, NOTICE_RATE_CLAMPED,
			            "%s is sampled every %" PRIu64 " ns, not %" PRIu64
			            ": the kernel's timer is no finer.",
			            event->name, event->rate.period, event->asked_rate.period);
		if (event->asked_rate.frequency != event->rate.frequency && !count++)
			first = event;
	}
	if (first)
		notices_add(notices, NOTICE_RATE_CLAMPED,
		            "%s is sampled at %" PRIu64 " Hz, not %" PRIu64 "%s: the kernel would throttle more "
		            "(sysctl kernel.perf_event_max_sample_rate).",
		            first->name, first->rate.frequency, first->asked_rate.frequency,
		            count > 1 ? ", and so are other events" : "");
}

static void add_partial_cores_notice(const struct event *event, notice_vector *notices)
{
	char cores[256] = "";

	for (size_t i = 0; i < event->encoding_count; i++)
		if (!event->encodings[i].absent)
			text_append(cores, sizeof(cores), "%s%s", *cores ? " and " : "", event->encodings[i].pmu->name);
	notices_add(notices, NOTICE_SOME_CORES, "%s is counted only on the cores of %s: the others do not have it.",
	            event->name, cores);
}

void probe_add_notices(const event_vector *events, notice_vector *notices)
{
	char counted[512] = "";
	size_t count = 0;

	add_clamped_notices(events, notices);
	vector_for_each(event, events) {
		if (event_partial_cores(event) && !event->only_on)
			add_partial_cores_notice(event, notices);
		if (event->counts_only && event->role != ROLE_AUXILIARY)
			text_append(counted, sizeof(counted), "%s%s", count++ ? ", " : "", event->name);
	}
	if (*counted)
		notices_add(notices, NOTICE_COUNT_ONLY,
		            "%s can only be counted, and so %s in the header and in no row.", counted,
		            count > 1 ? "are" : "is");
}
