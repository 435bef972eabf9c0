/*
 * Describes an event: what to request from the kernel, and how to name it. A struct event owns no memory or descriptor,
 * so it can be copied. events/parse/ creates events, events/probe/ checks them, and events/open/ opens them.
 */
#pragma once

#include "events/cpu_model.h"
#include "events/generic.h"
#include "events/pmus.h"

enum {
	MAX_ASKED_EVENTS = 48,
	MAX_EVENTS = 64, /* the number of ids: for requested events, their companions, and recently removed events */
	EVENT_NAME_SIZE = 128,
	EVENT_FILTER_SIZE = 256,
	EVENT_UNIT_SIZE = 16,
	MAX_PRECISION = 3,
	DEFAULT_FREQUENCY = 997,
	MIN_CLOCK_PERIOD_NS = 10000 /* the kernel's timer never fires sooner, whatever period it is given */
};

#define FREQUENCY_MAX UINT64_MAX /* requests the highest frequency that the kernel allows */

/* A set of events is a bit mask of their ids. */
#define EVENT_BIT(id) (UINT64_C(1) << (id))

/* A sampling rate. At most one member is set. */
struct rate {
	uint64_t frequency; /* samples per second */
	uint64_t period;    /* occurrences per sample */
};

/* The modifiers u, k, h, G and H. If none of u, k and h is set, all three levels count, and likewise for G and H. */
enum privilege_level {
	LEVEL_USER = 1 << 0,
	LEVEL_KERNEL = 1 << 1,
	LEVEL_HYPERVISOR = 1 << 2,
	LEVEL_GUEST = 1 << 3,
	LEVEL_HOST = 1 << 4,
};

struct modifiers {
	uint32_t levels;    /* a mask of enum privilege_level */
	uint32_t precision; /* the number of p modifiers */
	bool most_precise;  /* the modifier P */
};

/* The type and config of an event on one PMU. On a hybrid CPU, an event has an encoding for each core type. */
struct encoding {
	const struct pmu *pmu; /* NULL if `type` alone identifies the PMU */
	uint32_t type;
	uint64_t config[PMU_CONFIGS];

	/* These are set by probe_event. */
	bool absent;
	bool untyped;      /* the kernel takes no PMU type in a generic config, and picks the PMU by CPU */
	bool avoids_guest; /* exclude_guest is set unasked, as the PMU requires it or guests need the PMU */
	uint32_t precision;
	uint64_t leader; /* the code of the event that must lead this one's group, or 0 */
};

/* How call stacks are collected. */
struct call_graph {
	enum {
		STACKS_NONE,
		STACKS_FP,    /* the kernel follows frame pointers */
		STACKS_COPIED /* the kernel copies registers and stack memory, and ptop unwinds them */
	} mode;
	uint32_t bytes; /* how much of the stack STACKS_COPIED copies */
};

/* The attribute that an event's samples carry in addition to their instruction address. */
enum sample_attr_kind {
	SAMPLE_ATTR_NONE,
	SAMPLE_ATTR_DATA,  /* the data address that was read or written */
	SAMPLE_ATTR_BRANCH /* a branch target: the sample is one branch record of another event's sample */
};

/* Why an event is open: the user asked for it, a metric needs it, or ptop added it to complement another event. */
enum event_role {
	ROLE_ASKED,
	ROLE_FOR_METRIC,
	ROLE_COMPANION,
	ROLE_AUXILIARY /* for top-down analysis, or to lead a group; it has no column of its own */
};

struct event {
	char name[EVENT_NAME_SIZE];          /* includes the modifiers, but not the rate */
	bool is_renamed;                     /* the name was given with name= */
	bool continues_pattern;              /* the same wildcard matched this event and the previous one in the list */
	const struct generic_event *generic; /* NULL if this is not a generic event */
	const struct pmu *only_on;           /* the core type that the name restricts the event to, or NULL */
	struct encoding encodings[MAX_CORE_TYPES];
	size_t encoding_count;
	struct modifiers modifiers;
	struct rate rate;
	char tracepoint[EVENT_NAME_SIZE]; /* system/name; empty if the event is not a tracepoint */
	char filter[EVENT_FILTER_SIZE];
	double scale;               /* the value of one count in `unit`; 0 means 1 */
	char unit[EVENT_UNIT_SIZE]; /* empty for plain occurrences */
	uint32_t braces;            /* equal for events written in the same {} group; 0 outside braces */

	/* The remaining members are set when the event is added to the evlist and probed, or read from a file. */
	uint32_t id; /* below MAX_EVENTS, and constant while the event is open */
	enum event_role role;
	/* The events of one group are scheduled on the PMU together. Groups run from 1 to MAX_EVENTS, and 0 is none. */
	uint32_t group;
	struct rate asked_rate;
	enum cpu_vendor vendor; /* the vendor of the CPU that counts the event */
	double busy_rate;       /* occurrences per second in a busy thread; only for a tuned period */
	bool counts_only;       /* the event can be counted but not sampled */
	bool follows_threads;   /* it only counts, and does so on the target's threads even if whole CPUs are sampled */
	bool samples_idle;      /* a clock event also samples the idle task, to see its interrupts */
	struct call_graph stacks;
	bool copies_top; /* without stacks, samples have the registers and the top of the stack, for a runtime's
	                    unwinder */
	enum sample_attr_kind sample_attr;
	uint64_t branch_filter; /* the branch_sample_type, or 0 if the samples have no branch stack */
	uint16_t branch_event;  /* the id of the event that those branch records count for */
	bool is_traced;         /* each occurrence is counted, from a hardware trace */
	bool has_no_samples;    /* another program's profile, which has totals but no sample counts */
	bool is_amount;         /* the totals cover no time interval, like the sizes in a heap profile */
};

typedef VECTOR(struct event) event_vector;

#define event_for_each_encoding(encoding, event)                                                                       \
	for (__typeof__((event)->encodings + 0) encoding = (event)->encodings;                                         \
	     encoding < (event)->encodings + (event)->encoding_count; encoding++)

/* Returns the pseudo-event that counts the branch records in other events' samples. It opens no counter. */
struct event event_of_branches(void);

/* Returns the pseudo-event that counts the instructions in a hardware trace, or with SAMPLE_ATTR_BRANCH its taken
 * branches. */
struct event event_of_trace(enum sample_attr_kind kind);

/* Returns whether the kernel can report data addresses in the event's samples. */
bool event_may_have_addresses(const struct event *event);

/* Appends a copy of the event. Fails for a duplicate, and beyond MAX_ASKED_EVENTS. */
MUST_CHECK bool events_add(event_vector *events, const struct event *event, struct error *error);

/* These return the matching event, or NULL. A name may be in any letter case. */
struct event *events_find_name(const event_vector *events, const char *name);
struct event *events_find_id(const event_vector *events, uint32_t id);
struct event *events_find_computed(const event_vector *events, enum computed_event computed);
struct event *events_first_wait(const event_vector *events);
struct event *events_first_clock(const event_vector *events);
struct event *events_find_sample_attr(const event_vector *events, enum sample_attr_kind kind);
struct event *events_find_traced(const event_vector *events, enum sample_attr_kind kind);

/*
 * Returns an event that counts the same as `wanted`, whatever its name and rate, or NULL. An event with the same
 * precision is preferred.
 */
struct event *events_find_like(const event_vector *events, const struct event *wanted);

/* Returns the first event that can be sampled or, if none can, the first event. */
const struct event *events_first_sampled(const event_vector *events);

uint64_t events_mask(const event_vector *events);

/* Appends the modifiers in the syntax of -e, which takes at most eight letters. */
void modifiers_append(const struct modifiers *modifiers, char *to, size_t size);

/* Returns a short name for a column heading. */
const char *event_title(const struct event *event);

/* Converts a count to the event's unit. */
static inline double event_amount(const struct event *event, uint64_t count)
{
	return (double)count * (event->scale > 0 ? event->scale : 1);
}

/* Returns whether the event is cpu-clock or task-clock, which count nanoseconds on a CPU. */
bool event_is_clock(const struct event *event);

bool event_counts_switches(const struct event *event);

static inline enum computed_event event_computed(const struct event *event)
{
	return event->generic ? event->generic->computed : COMPUTED_NONE;
}

/* Returns whether the event counts nanoseconds off the CPU. All wait events share the counters of the first one. */
static inline bool event_is_wait(const struct event *event)
{
	return event_computed(event) == COMPUTED_OFF_CPU || event_computed(event) == COMPUTED_CPU_WAIT;
}

static inline bool event_is_syscalls(const struct event *event)
{
	return event_computed(event) == COMPUTED_SYSCALLS;
}

/* Returns whether ptop sees each occurrence of the event, with its duration and its cause. */
static inline bool event_is_timed(const struct event *event)
{
	return event_is_wait(event) || event_is_syscalls(event);
}

static inline bool event_counts_time(const struct event *event)
{
	return event_is_clock(event) || event_is_wait(event) || event_computed(event) == COMPUTED_WALL;
}

/* Returns whether the event has no counter, and comes from other events' branch records or from a hardware trace. */
static inline bool event_is_decoded(const struct event *event)
{
	return event->is_traced || event->sample_attr == SAMPLE_ATTR_BRANCH;
}

/* Returns whether the event's shares have no sampling error, or none that can be estimated. */
static inline bool event_is_exact(const struct event *event)
{
	return event_is_timed(event) || event->is_traced || event->has_no_samples;
}

static inline bool events_have_wait(const event_vector *events)
{
	return events_first_wait(events);
}

/* Returns whether the events need to know when the target's threads get and leave their CPUs. */
static inline bool events_need_switches(const event_vector *events)
{
	return events_have_wait(events) || events_find_computed(events, COMPUTED_WALL);
}

/* Returns whether the event is a software event or a tracepoint, which needs no hardware counter. */
bool event_is_software(const struct event *event);

/*
 * Returns whether a BPF program can restrict the event to some tasks. It cannot for a tracepoint, kprobe or uprobe,
 * where the program's verdict would also apply to every other user of the tracepoint or probe.
 */
bool event_can_be_filtered(const struct event *event);

/* Returns whether the event uses a hardware counter of a CPU core. */
bool event_is_on_core(const struct event *event);

/* Returns whether the event was requested with a frequency and ptop chooses its period (events/period_tuning.h). */
bool event_is_tuned(const struct event *event);

/* Returns whether samples have the exact address of the event, while their stack is from a slightly later interrupt. */
bool encoding_is_precise(const struct encoding *encoding);

/* Returns whether the event is counted for a whole package or device, and not for a CPU or task. */
bool event_is_uncore(const struct event *event);

/* Returns whether the event occurs only in the kernel, so that sampling only user code never sees it. */
bool event_needs_kernel(const struct event *event);

/*
 * Returns the encoding to open on a CPU of the core type `core`, or NULL if the event is not opened there. `core` is
 * NULL unless the CPU is hybrid.
 */
const struct encoding *event_encoding_on(const struct event *event, const struct pmu *core);

/* Returns whether `leader` is the event that must lead the group of `event`. */
bool event_is_led_by(const struct event *event, const struct event *leader);

/* Returns the core types that count the event, as a mask by core_index, or 0 if all core types count it. */
uint32_t event_partial_cores(const struct event *event);
