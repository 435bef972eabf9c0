/* An event: what to ask the kernel for, and what to call it. It is a plain value. */
#pragma once

#include "events/cpu_vendor.h"
#include "events/generic.h"
#include "events/pmus.h"

enum {
	MAX_ASKED_EVENTS = 48,
	MAX_EVENTS = 64, /* ids: for those, their companions, and the ones that were removed last */
	EVENT_NAME_SIZE = 128,
	EVENT_FILTER_SIZE = 256,
	EVENT_UNIT_SIZE = 16,
	MAX_PRECISION = 3,
	DEFAULT_FREQUENCY = 997
};

#define FREQUENCY_MAX UINT64_MAX /* whatever the kernel allows */

/* Sets of events are masks of their ids. */
#define EVENT_BIT(id) (UINT64_C(1) << (id))

/* At most one is set. */
struct rate {
	uint64_t frequency; /* samples a second */
	uint64_t period;    /* occurrences a sample */
};

/* The modifiers u, k, h, G and H. Where none of the first three or of the last two is set, they all count. */
enum privilege_level {
	LEVEL_USER = 1 << 0,
	LEVEL_KERNEL = 1 << 1,
	LEVEL_HYPERVISOR = 1 << 2,
	LEVEL_GUEST = 1 << 3,
	LEVEL_HOST = 1 << 4,
};

struct modifiers {
	uint32_t levels;
	uint32_t precision;
	bool most_precise;
};

/* The event as one PMU knows it. A hybrid CPU has one for each type of core. */
struct encoding {
	const struct pmu *pmu; /* NULL if the type alone says which */
	uint32_t type;
	uint64_t config[PMU_CONFIGS];

	/* Found by probing. */
	bool absent;
	bool untyped;      /* the kernel takes no PMU type in a generic config, and goes by the CPU */
	bool avoids_guest; /* the PMU cannot count while a guest runs, and wants to be told so */
	uint32_t precision;
};

/* How call stacks are taken. */
struct call_graph {
	enum {
		STACKS_NONE,
		STACKS_FP,    /* the kernel follows frame pointers */
		STACKS_COPIED /* it copies registers and stack memory, and ptop unwinds them */
	} mode;
	uint32_t bytes; /* that it copies */
};

/* What a sample says beside where it was taken. */
enum sample_attr_kind {
	SAMPLE_ATTR_NONE,
	SAMPLE_ATTR_DATA,  /* the address that was read or written */
	SAMPLE_ATTR_BRANCH /* it is one branch of another event's sample, and says where that went */
};

/* Why an event is open. */
enum event_role {
	ROLE_ASKED,
	ROLE_FOR_METRIC,
	ROLE_COMPANION
};

struct event {
	char name[EVENT_NAME_SIZE];          /* with its modifiers, without its rate */
	bool is_renamed;                     /* by name= */
	bool continues_pattern;              /* the wildcard that matched the event before it matched this one too */
	const struct generic_event *generic; /* NULL if it is none */
	const struct pmu *only_on;           /* the type of core that the name keeps it to, or NULL */
	struct encoding encodings[MAX_CORE_TYPES];
	size_t encoding_count;
	struct modifiers modifiers;
	struct rate rate;
	char tracepoint[EVENT_NAME_SIZE]; /* as system/name; empty for any other event */
	char filter[EVENT_FILTER_SIZE];
	double scale;               /* what one count is in `unit`; 0 for 1 */
	char unit[EVENT_UNIT_SIZE]; /* empty for occurrences */
	uint32_t braces;            /* events that were written in the same pair have the same; 0 for none */

	/* Set once it is planned. */
	uint32_t id; /* below MAX_EVENTS, and the same for as long as it is open */
	enum event_role role;
	uint32_t group; /* events with the same one get their counters together; up to MAX_EVENTS, 0 for none */
	struct rate asked_rate;
	enum cpu_vendor vendor; /* of the CPU that counts it */
	double busy_rate;       /* how often a second it happens in a thread that spins, if its period is tuned */
	bool counts_only;       /* it cannot be sampled */
	bool samples_idle;      /* a clock samples the idle task too, for the interrupts that it serves */
	struct call_graph stacks;
	enum sample_attr_kind sample_attr;
	uint64_t branch_filter; /* a branch_sample_type if its samples have branches... */
	uint16_t branch_event;  /* ...and the id of the event that they count for */
	bool has_no_samples;    /* another program has saved its totals alone */
	bool is_amount;         /* its totals are of no stretch of time, as those of a heap are not */
};

typedef VECTOR(struct event) event_vector;

#define event_for_each_encoding(encoding, event)                                                                       \
	for (__typeof__((event)->encodings + 0) encoding = (event)->encodings;                                         \
	     encoding < (event)->encodings + (event)->encoding_count; encoding++)

/* The event that counts the branches in the samples of others. It has no counter. */
struct event event_of_branches(void);

/* Whether the kernel can give the data addresses of its samples. */
bool event_may_have_addresses(const struct event *event);

/* Fails for a duplicate, and past MAX_ASKED_EVENTS. */
MUST_CHECK bool events_add(event_vector *events, const struct event *event, struct error *error);

/* These give NULL if there is none. The name may be in any letter case. */
struct event *events_find_name(const event_vector *events, const char *name);
struct event *events_find_id(const event_vector *events, uint32_t id);
struct event *events_find_wait(const event_vector *events, enum wait_event wait);
struct event *events_first_wait(const event_vector *events);
struct event *events_find_sample_attr(const event_vector *events, enum sample_attr_kind detail);

/* One that counts what `wanted` does, whatever its name and rate. One of the same precision is preferred. */
struct event *events_find_like(const event_vector *events, const struct event *wanted);

/* The first that can be sampled or, if none can, the first. */
const struct event *events_first_sampled(const event_vector *events);

uint64_t events_mask(const event_vector *events);

/* As they are written, in at most eight letters. */
void modifiers_append(const struct modifiers *modifiers, char *to, size_t size);

/* For a narrow column. */
const char *event_title(const struct event *event);

/* A count in the event's unit. */
static inline double event_amount(const struct event *event, uint64_t count)
{
	return (double)count * (event->scale > 0 ? event->scale : 1);
}

/* Whether it counts nanoseconds on a CPU. */
bool event_is_clock(const struct event *event);

bool event_counts_switches(const struct event *event);

/* Whether it counts nanoseconds off a CPU. All such events share the counters of the first. */
static inline bool event_is_wait(const struct event *event)
{
	return event->generic && event->generic->wait;
}

/* Whether its shares have no error, or none that can be told. */
static inline bool event_is_exact(const struct event *event)
{
	return event_is_wait(event) || event->has_no_samples;
}

static inline bool events_have_wait(const event_vector *events)
{
	return events_first_wait(events);
}

/* Whether the kernel counts it by itself, so that it never waits for a counter. Tracepoints are such events. */
bool event_is_software(const struct event *event);

/* Whether BPF can keep it to some tasks. On a tracepoint or a probe, the verdict would hold for its other users too. */
bool event_can_be_filtered(const struct event *event);
/* Whether it takes one of the counters of a core. */
bool event_is_on_core(const struct event *event);

/* Whether it was asked for at a frequency, and ptop chooses a period for that (events/open/period_tuning.h). */
bool event_is_tuned(const struct event *event);

/* Whether its samples have the address of the event, and the stack of an interrupt that comes a little later. */
bool encoding_is_precise(const struct encoding *encoding);

/* Whether it is counted for a whole package or a device, and not for a CPU or a task. */
bool event_is_uncore(const struct event *event);

/* Whether it happens only in the kernel, so that sampling user code alone never sees it. */
bool event_needs_kernel(const struct event *event);

/* What to open on a CPU with this type of core, which is NULL where there is only one. NULL for nothing. */
const struct encoding *event_encoding_on(const struct event *event, const struct pmu *core);

/* The core types that count it, as a mask of their places; 0 where that is all of them. */
uint32_t event_partial_cores(const struct event *event);
