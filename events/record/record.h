/* Decodes the kernel's records. Every size is checked, so the bytes may come from anywhere. */
#pragma once

#include <linux/perf_event.h>

#include "src/base/cursor.h"
#include "src/base/file_identity.h"
#include "src/base/registers.h"
#include "src/base/vector.h"

/* How one counter's records are laid out, and what they stand for. */
struct record_layout {
	uint64_t id;
	uint64_t sample_type, read_format, branch_type;
	uint64_t register_mask;
	uint64_t period;             /* of samples that carry none */
	uint32_t stack_bytes;        /* that each sample has room for */
	uint32_t origin;             /* which attachment the counter belongs to */
	enum machine machine;        /* of the kernel */
	uint16_t event;              /* its id */
	uint16_t branch_event;       /* that counts its branch records */
	uint8_t unwanted_modes;      /* a mask of the cpu_modes whose samples the kernel should have left out */
	uint8_t interrupt_registers; /* how many */
	bool lacks_trailer;          /* its other records do not end in their task, time and id */
	bool has_addresses;          /* of data */
	bool has_build_ids;          /* it asked for them in its map records */
	bool has_skid;               /* a sample's address may be older than its stack */
	bool is_off_cpu;      /* perf's event of that name, whose samples have their true fields in their raw data */
	bool is_wait;         /* its samples tell where a thread leaves its CPU, and its switch records for how long */
	bool is_bpf_output;   /* its samples are the switch records of events/bpf/shared.h */
	bool only_ends_waits; /* its CPU is not sampled, but a thread may resume there */
	bool peeks;           /* it copies no more of a stack than shows who waits */
};

/* An origin's top bits change when new counters take over from the old, and the rest counts the attachments. */
enum {
	ORIGIN_GENERATION_SHIFT = 28
};

static inline uint32_t origin_next_generation(uint32_t origin)
{
	return ((origin >> ORIGIN_GENERATION_SHIFT) + 1) << ORIGIN_GENERATION_SHIFT;
}

/* Whether both were open at the same time, and `origin` was opened first. */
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

struct sample {
	uint64_t ip, time_ns, period, cgroup;
	uint64_t address, data_source, latency;
	int32_t pid, tid;
	uint32_t cpu;
	enum cpu_mode mode;

	/* These point into the record. */
	struct cursor counts, raw, branches;
	struct cursor chain, registers, memory;
	size_t memory_room;
	bool memory_is_full;
	uint64_t abi;
};

/* One of a sample's counts, with PERF_SAMPLE_READ. */
struct sample_count {
	uint64_t id; /* 0 if it has none */
	uint64_t total;
};

/* One of its branches, the latest first. */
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
	SIDEBAND_DATA_MAP,   /* one that is not executable */
	SIDEBAND_KERNEL_MAP, /* in a recording: where the kernel or a module lies */
	SIDEBAND_KSYMBOL_ADD,
	SIDEBAND_KSYMBOL_REMOVE,
	SIDEBAND_CGROUP,
	SIDEBAND_GAP_BEGIN, /* from here until the matching end, changes may have been lost */
	SIDEBAND_GAP_END,
	SIDEBAND_WAITS_END, /* from here until they begin again, switch records may be missing */
	SIDEBAND_WAITS_BEGIN,
};

/* A task or map record: something that changes what later samples mean. */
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
		bool is_hotplug; /* of a gap: a CPU came online and was not watched at once */
		bool is_loss;    /* of an end of waits: some records are missing, and not all */
	};
	const char *name; /* the comm, path or symbol, or NULL */
};

typedef VECTOR(struct sideband_record) sideband_vector;

/* Fills in the layout, for a counter on this machine. */
struct record_layout record_layout_of_attr(const struct perf_event_attr *attr);

/* Whether its samples have branches that were taken, and not the calls that have yet to return. */
static inline bool record_layout_has_branches(const struct record_layout *layout)
{
	return layout->sample_type & PERF_SAMPLE_BRANCH_STACK && !(layout->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static inline bool record_layout_has_stacks(const struct record_layout *layout)
{
	return layout->sample_type & PERF_SAMPLE_CALLCHAIN || layout->is_off_cpu;
}

/* Whether its samples say more than a histogram can count. */
static inline bool record_layout_needs_queue(const struct record_layout *layout)
{
	return record_layout_has_stacks(layout) || layout->sample_type & PERF_SAMPLE_BRANCH_STACK ||
	       layout->has_addresses;
}

/* The id of a record that is laid out as the source's are, with or without PERF_SAMPLE_IDENTIFIER; or 0. */
uint64_t record_id_as(const struct perf_event_header *record, const struct record_layout *layout);

/* The PERF_SAMPLE_IDENTIFIER of any record, or 0. */
uint64_t record_id(const struct perf_event_header *record);

/* The time of a record that is no sample, or 0. */
uint64_t record_time_ns(const struct perf_event_header *record, const struct record_layout *layout);

/* How many a LOST or LOST_SAMPLES record stands for. */
uint64_t record_lost_count(const struct perf_event_header *record);

bool record_is_sideband(const struct perf_event_header *record);

static inline bool record_is_switch(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* The process that a FORK, EXIT, COMM or MMAP2 record is about. */
int32_t record_pid(const struct perf_event_header *record);

MUST_CHECK bool record_to_sample(const struct perf_event_header *record, const struct record_layout *layout,
                                 struct sample *sample);

/* From Linux 6.19, the user part of a call chain may come in a record of its own, once the thread leaves the kernel. */
enum {
	RECORD_DEFERRED_CHAIN = 22
};

struct deferred_chain {
	uint64_t cookie; /* which the thread's samples have in its place */
	uint64_t time_ns;
	int32_t tid;
	struct cursor addresses; /* points into the record */
};

MUST_CHECK bool record_to_deferred_chain(const struct perf_event_header *record, const struct record_layout *layout,
                                         struct deferred_chain *chain);

/* Gives the task and the time. */
MUST_CHECK bool record_to_switch(const struct perf_event_header *record, const struct record_layout *layout,
                                 struct sample *sample);

/* These take the next from a copy of the sample's cursor. False if there is none. */
bool sample_next_count(struct cursor *counts, const struct record_layout *layout, struct sample_count *count);
bool sample_next_branch(struct cursor *branches, struct sample_branch *branch);

/* change->name points into the record. */
MUST_CHECK bool record_to_sideband(const struct perf_event_header *record, const struct record_layout *layout,
                                   struct sideband_record *sideband);
