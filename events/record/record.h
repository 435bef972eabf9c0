/*
 * Decodes the kernel's perf records: samples, sideband records and others. Every size is checked, so the bytes may be
 * untrusted.
 */
#pragma once

#include <linux/perf_event.h>

#include "src/base/cursor.h"
#include "src/base/file_identity.h"
#include "src/base/registers.h"
#include "src/base/vector.h"

/* PERF_FORMAT_LOST, which kernel headers have only from Linux 6.0. */
#define READ_FORMAT_LOST (UINT64_C(1) << 4)

/* What a counter's samples say about system calls. */
enum syscall_records {
	SYSCALL_RECORDS_NONE,
	SYSCALL_RECORDS_SAMPLES, /* struct syscall_sample of events/bpf/causes.h */
	SYSCALL_RECORDS_ENTRIES, /* those of the tracepoint raw_syscalls:sys_enter */
	SYSCALL_RECORDS_EXITS
};

/* How the records of one counter are laid out, and how to interpret them. */
struct record_layout {
	uint64_t id;
	uint64_t sample_type, read_format, branch_type;
	uint64_t register_mask;
	uint64_t period;             /* the period of samples without PERF_SAMPLE_PERIOD */
	uint32_t stack_bytes;        /* the room for the user stack in each sample */
	uint32_t origin;             /* identifies the attachment that the counter belongs to */
	enum machine machine;        /* the architecture of the kernel */
	uint16_t event;              /* the event's id */
	uint16_t branch_event;       /* the id of the event that the branch records count for */
	uint8_t unwanted_modes;      /* a mask of the cpu_modes that the kernel should have excluded */
	uint8_t interrupt_registers; /* the number of registers in sample_regs_intr */
	uint8_t syscall_records;     /* enum syscall_records */
	bool needs_times;            /* each sample is weighed by what else ran at its moment */
	bool lacks_sample_id;        /* sample_id_all is off: other records do not end with task, time and id */
	bool has_addresses;          /* samples have data addresses */
	bool has_build_ids;          /* the counter requested build ids in its map records */
	bool has_skid;               /* a sample's address may be older than its stack */
	bool is_off_cpu;             /* perf's offcpu-time event, whose real fields are in the raw data */
	bool is_wait;                /* samples tell where a thread leaves its CPU, and switch records for how long */
	bool is_bpf_output;          /* samples are the switch records of events/bpf/shared.h */
	bool is_runtime_output;      /* samples are the runtime records of events/bpf/shared.h */
	bool awaits_frames;          /* a thread reads an interpreter's frames just after each sample */
	bool only_ends_waits;        /* the CPU is not sampled, but a thread may resume there */
	bool copies_top_only;        /* a stack is copied only as far as needed to find the row's function */
};

/*
 * An origin identifies an attachment. Its top bits are a generation, which changes when new counters take over from old
 * ones. The other bits number the attachments of that generation.
 */
enum {
	ORIGIN_GENERATION_SHIFT = 28
};

static inline uint32_t origin_next_generation(uint32_t origin)
{
	return ((origin >> ORIGIN_GENERATION_SHIFT) + 1) << ORIGIN_GENERATION_SHIFT;
}

/* Returns whether both attachments are of the same generation, and `origin` was opened before `by`. */
static inline bool origin_is_superseded(uint32_t origin, uint32_t by)
{
	return origin < by && origin >> ORIGIN_GENERATION_SHIFT == by >> ORIGIN_GENERATION_SHIFT;
}

enum cpu_mode {
	MODE_UNKNOWN = PERF_RECORD_MISC_CPUMODE_UNKNOWN,
	MODE_KERNEL = PERF_RECORD_MISC_KERNEL,
	MODE_USER = PERF_RECORD_MISC_USER,
	MODE_HYPERVISOR = PERF_RECORD_MISC_HYPERVISOR,
	MODE_GUEST_KERNEL = PERF_RECORD_MISC_GUEST_KERNEL,
	MODE_GUEST_USER = PERF_RECORD_MISC_GUEST_USER,
};

/* A decoded PERF_RECORD_SAMPLE. */
struct sample {
	uint64_t ip, time_ns, period, cgroup;
	uint64_t address, data_source, latency;
	int32_t pid, tid;
	uint32_t cpu;
	enum cpu_mode mode;

	/* These cursors point into the record. */
	struct cursor counts, raw, branches;
	struct cursor chain, registers, memory;

	size_t memory_room; /* the room for the user stack, of which `memory` is the filled part */
	bool memory_is_full;
	uint64_t abi; /* the PERF_SAMPLE_REGS_ABI_ of `registers` */
};

/* One of the counter values in a sample with PERF_SAMPLE_READ. */
struct sample_count {
	uint64_t id; /* 0 without PERF_FORMAT_ID */
	uint64_t total;
};

/* One record of a sample's branch stack. The most recent branch comes first. */
struct sample_branch {
	uint64_t from, to;
	bool is_mispredicted, is_predicted;
};

enum sideband_kind {
	SIDEBAND_FORK,
	SIDEBAND_EXIT,
	SIDEBAND_COMM,
	SIDEBAND_EXEC,
	SIDEBAND_MAP,
	SIDEBAND_DATA_MAP,   /* a mapping that is not executable */
	SIDEBAND_KERNEL_MAP, /* only in recordings: the mapping of the kernel or a module */
	SIDEBAND_KSYMBOL_ADD,
	SIDEBAND_KSYMBOL_REMOVE,
	SIDEBAND_CGROUP,
	SIDEBAND_GAP_BEGIN, /* sideband records may be missing until the matching SIDEBAND_GAP_END */
	SIDEBAND_GAP_END,
	SIDEBAND_WAITS_END, /* switch records may be missing until SIDEBAND_WAITS_BEGIN */
	SIDEBAND_WAITS_BEGIN,
};

/* A sideband record describes a task, mapping, kernel symbol or cgroup. It changes how later samples are resolved. */
struct sideband_record {
	enum sideband_kind kind;
	uint64_t time_ns;

	int32_t pid, tid;
	union {
		struct {
			int32_t pid, tid;
		} parent;
		struct mapped_range map;
		struct {
			uint64_t start, end;
			bool is_bpf;
		} ksymbol;
		uint64_t cgroup;
		bool is_hotplug; /* for a gap: a CPU came online and was not monitored at once */
		bool is_loss;    /* for SIDEBAND_WAITS_END: some switch records were lost, but not all */
	};
	const char *name; /* the comm, path or symbol, or NULL */
};

typedef VECTOR(struct sideband_record) sideband_vector;

/* Returns the layout that the attr implies, assuming that it was opened on this machine's architecture. */
struct record_layout record_layout_of_attr(const struct perf_event_attr *attr);

/* Returns whether samples have a stack of taken branches, as opposed to an LBR call stack. */
static inline bool record_layout_has_branches(const struct record_layout *layout)
{
	return layout->sample_type & PERF_SAMPLE_BRANCH_STACK && !(layout->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static inline bool record_layout_has_stacks(const struct record_layout *layout)
{
	return layout->sample_type & PERF_SAMPLE_CALLCHAIN || layout->is_off_cpu;
}

/* Returns whether a sample that has lost its stack is marked for that. The mere top of a stack is not missed. */
static inline bool record_layout_keeps_stacks(const struct record_layout *layout)
{
	return record_layout_has_stacks(layout) && (!layout->copies_top_only || layout->is_wait);
}

/* Returns whether samples carry more than a histogram key can hold, so that they must be passed on singly. */
static inline bool record_layout_needs_queue(const struct record_layout *layout)
{
	return record_layout_keeps_stacks(layout) || layout->sample_type & PERF_SAMPLE_BRANCH_STACK ||
	       layout->has_addresses || layout->awaits_frames || layout->needs_times;
}

/* Returns the id of a record that has this layout, with or without PERF_SAMPLE_IDENTIFIER, or 0 if it has no id. */
uint64_t record_id_as(const struct perf_event_header *record, const struct record_layout *layout);

/* Returns the PERF_SAMPLE_IDENTIFIER of any record, or 0 if the record is too short. */
uint64_t record_id(const struct perf_event_header *record);

/* Returns the time of a record that is not a sample, or 0 if it has none. */
uint64_t record_time_ns(const struct perf_event_header *record, const struct record_layout *layout);

/* Returns the number of losses that a LOST or LOST_SAMPLES record reports. */
uint64_t record_lost_count(const struct perf_event_header *record);

bool record_is_sideband(const struct perf_event_header *record);

static inline bool record_is_switch(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* Returns the pid of a FORK, EXIT, COMM or MMAP2 record. */
int32_t record_pid(const struct perf_event_header *record);

MUST_CHECK bool record_to_sample(const struct perf_event_header *record, const struct record_layout *layout,
                                 struct sample *sample);

/* From Linux 6.19, the user part of a call chain may come in a record of its own, once the thread leaves the kernel. */
enum {
	RECORD_DEFERRED_CHAIN = 22
};

struct deferred_chain {
	uint64_t cookie; /* the thread's samples have this value in place of their user callchain */
	uint64_t time_ns;
	int32_t tid;
	struct cursor addresses; /* points into the record */
};

MUST_CHECK bool record_to_deferred_chain(const struct perf_event_header *record, const struct record_layout *layout,
                                         struct deferred_chain *chain);

/* Decodes a switch record. Only the task and the time of `sample` are set, and the rest is zero. */
MUST_CHECK bool record_to_switch(const struct perf_event_header *record, const struct record_layout *layout,
                                 struct sample *sample);

/* These read the next item from a copy of sample->counts or sample->branches. They return false at the end. */
bool sample_next_count(struct cursor *counts, const struct record_layout *layout, struct sample_count *count);
bool sample_next_branch(struct cursor *branches, struct sample_branch *branch);

/* Decodes a sideband record. sideband->name then points into the record. */
MUST_CHECK bool record_to_sideband(const struct perf_event_header *record, const struct record_layout *layout,
                                   struct sideband_record *sideband);
