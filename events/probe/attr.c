#include "events/probe/attr.h"

#include <time.h>

#include "events/period_tuning.h"
#include "events/record/raw_stack.h"

/* The position of the PMU type in a generic event's config. */
enum {
	PMU_TYPE_SHIFT = 32
};

/*
 * Enough of the stack to unwind out of the C library, to the function that waits, or out of a runtime's stubs. A wait
 * in a runtime has its native frames in between.
 */
enum {
	STACK_TOP_BYTES = 2048,
	RUNTIME_WAIT_BYTES = 6144
};

/* The kernel reserves this room in every record, and traced system calls can be very many. */
enum {
	TRACED_SYSCALL_BYTES = 512
};

/* The kernel truncates a copied stack to fit a record, but leaves no room for the REGS_INTR that follow the stack. */
enum {
	MAX_PRECISE_COPY_BYTES = MAX_COPY_BYTES - 4096
};

struct perf_event_attr attr_for_ring(const struct features *features)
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

struct perf_event_attr attr_for_tracking(const struct features *features)
{
	struct perf_event_attr attr = attr_for_ring(features);

	attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
	attr.ksymbol = features->has[FEATURE_KSYMBOL] && features->has[FEATURE_KERNEL];
	attr.cgroup = features->has[FEATURE_CGROUP];
	attr.build_id = features->has[FEATURE_BUILD_ID];
	return attr;
}

static void set_levels(struct perf_event_attr *attr, uint32_t levels, const struct features *features)
{
	const uint32_t privileges = LEVEL_USER | LEVEL_KERNEL | LEVEL_HYPERVISOR,
		       guest_or_host = LEVEL_GUEST | LEVEL_HOST;
	const uint32_t counted =
		levels | (levels & privileges ? 0 : privileges) | (levels & guest_or_host ? 0 : guest_or_host);

	attr->exclude_user = !(counted & LEVEL_USER);
	attr->exclude_kernel = !(counted & LEVEL_KERNEL) || !features->has[FEATURE_KERNEL];
	attr->exclude_hv = !(counted & LEVEL_HYPERVISOR) || !features->has[FEATURE_KERNEL];
	attr->exclude_guest = !(counted & LEVEL_GUEST);
	attr->exclude_host = !(counted & LEVEL_HOST);
}

struct perf_event_attr attr_for_switches(const struct features *features)
{
	struct perf_event_attr attr = attr_for_ring(features);

	attr.context_switch = 1;
	return attr;
}

struct perf_event_attr attr_for_bpf_output(const struct features *features)
{
	struct perf_event_attr attr = attr_for_ring(features);

	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	return attr;
}

/* A context switch happens in the kernel, so a user who may not sample the kernel gets no samples of it. */
uint32_t attr_copied_bytes(const struct event *event, const struct features *features)
{
	if ((event_is_wait(event) && !features->has[FEATURE_KERNEL]) || event_computed(event) == COMPUTED_WALL)
		return 0;
	if (event->stacks.mode == STACKS_NONE)
		return !raw_stack_register_mask()                   ? 0
		       : event_is_timed(event) && event->copies_top ? RUNTIME_WAIT_BYTES
		       : event_is_timed(event) || event->copies_top ? STACK_TOP_BYTES
		                                                    : 0;
	return event->stacks.mode == STACKS_COPIED ? event->stacks.bytes : 0;
}

static void set_stacks(struct perf_event_attr *attr, const struct event *event, const struct features *features)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel =
		attr->exclude_kernel || (event->stacks.mode == STACKS_NONE && !event_is_wait(event));
	attr->sample_stack_user = attr_copied_bytes(event, features);
	if (!attr->sample_stack_user)
		return;

	/* Only the callchain leads from one of Go's stacks to the next. */
	attr->exclude_callchain_user = event->stacks.mode == STACKS_NONE;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = raw_stack_register_mask();
}

struct perf_event_attr attr_for_callers(const struct event *event, const struct features *features)
{
	struct perf_event_attr attr = attr_for_bpf_output(features);

	attr.sample_type |= features->has[FEATURE_CGROUP] ? PERF_SAMPLE_CGROUP : 0;
	set_stacks(&attr, event, features);
	attr.exclude_callchain_kernel = 1;
	if (event_is_wait(event))
		attr.sample_stack_user = MIN(attr.sample_stack_user, (uint32_t)MAX_WAKER_BYTES);
	return attr;
}

struct perf_event_attr attr_for_syscall_tracepoint(const struct event *event, uint64_t id, bool is_exit,
                                                   const struct features *features)
{
	struct perf_event_attr attr = is_exit ? attr_for_callers(event, features) : attr_for_bpf_output(features);

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = id;
	attr.exclude_kernel = 0;
	if (event->stacks.mode == STACKS_NONE && !event->copies_top)
		attr.sample_stack_user = MIN(attr.sample_stack_user, (uint32_t)TRACED_SYSCALL_BYTES);
	return attr;
}

static void set_sampling(struct perf_event_attr *attr, const struct event *event, const struct features *features)
{
	attr->exclude_idle = event_is_clock(event) && !event->samples_idle;
	attr->sample_type |= PERF_SAMPLE_IP;
	if (features->has[FEATURE_CGROUP])
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	attr->freq = !event->rate.period && !event_is_tuned(event);
	attr->sample_period = event_is_tuned(event) ? tuning_start(event->busy_rate, event->rate.frequency).period
	                      : attr->freq          ? event->rate.frequency
	                                            : event->rate.period;

	/*
	 * With a fixed period, PERF_SAMPLE_PERIOD makes a software event sample every occurrence. A tracepoint with a
	 * period of 1 needs the field all the same, as some tracepoints count many occurrences at once.
	 */
	if (!event->rate.period || (event->rate.period == 1 && *event->tracepoint))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (event->sample_attr == SAMPLE_ATTR_DATA)
		attr->sample_type |=
			PERF_SAMPLE_ADDR | (event_is_software(event) ? 0 : PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
	attr->sample_type |= event->branch_filter ? PERF_SAMPLE_BRANCH_STACK : 0;
	attr->branch_sample_type = event->branch_filter;
	attr->context_switch = event_is_wait(event);
	if (event->stacks.mode != STACKS_NONE || event_is_wait(event) || event->copies_top)
		set_stacks(attr, event, features);
}

/*
 * A precise sample has the instruction address of the event, but the other registers of the later interrupt. Intel CPUs
 * record the event's registers too, if any REGS_INTR is requested. AMD CPUs do not, so the callchain is requested,
 * which has the interrupt's address that matches the registers.
 */
static void match_registers(struct perf_event_attr *attr, enum cpu_vendor vendor)
{
	if (vendor != VENDOR_INTEL) {
		attr->exclude_callchain_user = 0;
		return;
	}
	attr->sample_type |= PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = 1;
	attr->sample_stack_user = MIN(attr->sample_stack_user, (uint32_t)MAX_PRECISE_COPY_BYTES);
}

struct perf_event_attr attr_for_event(const struct event *event, const struct encoding *encoding,
                                      const struct features *features)
{
	const bool is_generic = encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE;
	struct perf_event_attr attr = attr_for_ring(features);

	attr.type = encoding->type;
	attr.config = encoding->config[0];
	attr.config1 = encoding->config[1];
	attr.config2 = encoding->config[2];
	if (is_generic && encoding->pmu && !encoding->untyped)
		attr.config |= (uint64_t)encoding->pmu->boxes.items->type << PMU_TYPE_SHIFT;
	set_levels(&attr, event->modifiers.levels, features);
	attr.exclude_guest |= encoding->avoids_guest;
	attr.precise_ip = encoding->precision & 3;
	if (event->counts_only)
		attr.sample_type = attr.sample_id_all = 0;
	else
		set_sampling(&attr, event, features);
	if (attr.sample_stack_user && encoding_is_precise(encoding))
		match_registers(&attr, event->vendor);
	return attr;
}

char *attr_describe(const struct perf_event_attr *attr)
{
#define FLAG(flag) (attr->flag ? " " #flag : "")
	char copied[32] = "";

	if (attr->sample_stack_user)
		snprintf(copied, sizeof(copied), " sample_stack_user=%u", attr->sample_stack_user);
	return easprintf("type=%u config=%#llx config1=%#llx config2=%#llx %s=%llu sample_type=%#llx read_format=%#llx "
	                 "precise_ip=%u%s%s%s%s%s%s%s%s%s%s%s%s%s%s",
	                 attr->type, attr->config, attr->config1, attr->config2,
	                 attr->freq ? "sample_freq" : "sample_period", attr->sample_period, attr->sample_type,
	                 attr->read_format, (unsigned)attr->precise_ip, FLAG(exclude_user), FLAG(exclude_kernel),
	                 FLAG(exclude_hv), FLAG(exclude_guest), FLAG(exclude_host), FLAG(exclude_idle), FLAG(task),
	                 FLAG(comm), FLAG(mmap2), FLAG(ksymbol), FLAG(cgroup), FLAG(build_id), FLAG(context_switch),
	                 copied);
#undef FLAG
}
