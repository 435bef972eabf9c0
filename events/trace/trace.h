/*
 * A hardware trace records the way that a CPU takes through the code: whether each conditional branch was taken, and
 * the target of each indirect one. With the code, that gives every instruction. These are the types that live traces
 * and recordings share.
 */
#pragma once

#include "events/pmus.h"

struct intel_pt_config {
	uint32_t family, model, stepping; /* for errata; 0 if unknown */

	/* These turn timing packets into the time of the records, and are used only with `has_times`. */
	bool has_times;
	uint64_t time_shift, time_mult, time_zero;
	uint32_t tsc_per_ctc_numerator, tsc_per_ctc_denominator;
	uint8_t mtc_period, nominal_ratio;
};

/* The registers of one CPU's ETMv4 or ETE. */
struct etm_unit {
	int32_t cpu;
	uint32_t configr, idr0, idr1, idr2, idr8;
	uint32_t devarch; /* 0 for an ETMv4 */
};

/* The bits of `configr`. */
enum {
	ETM_CONFIGR_BRANCH_BROADCAST = 1 << 3,
	ETM_CONFIGR_CYCLES = 1 << 4,
	ETM_CONFIGR_CONTEXT_ID = 1 << 6,
	ETM_CONFIGR_VMID = 1 << 7,
	ETM_CONFIGR_TIMESTAMPS = 1 << 11,
	ETM_CONFIGR_RETURN_STACK = 1 << 12,
	ETM_CONFIGR_VMID_IS_CONTEXT_ID = 1 << 15
};

struct trace_config {
	enum trace_format format;
	bool is_cpu_wide; /* a piece may be of many threads */
	struct intel_pt_config pt;
	VECTOR(struct etm_unit) units;
};

enum trace_record_kind {
	/* Trace from when the hardware was started until it was stopped, at `time_ns`. It can be decoded by itself. */
	TRACE_PIECE,
	TRACE_SWITCH, /* the thread has left the CPU */
	TRACE_POKE    /* the kernel has changed its code; `bytes` has `old_size` old ones and then the new ones */
};

struct trace_record {
	enum trace_record_kind kind;
	uint64_t time_ns;
	int32_t pid, tid, cpu;
	uint8_t *bytes; /* owned */
	size_t size;
	uint64_t address;
	size_t old_size;
	bool is_raw;       /* a piece of CoreSight is from one CPU, and not in frames */
	bool has_overflow; /* trace is missing beside the piece, which may be empty */
};

typedef VECTOR(struct trace_record) trace_record_vector;

void trace_records_deinit(trace_record_vector *records);

/* How much of a trace has become counts. */
struct trace_stats {
	uint64_t bytes;
	uint64_t pending_bytes;   /* are yet to be decoded */
	uint64_t skipped_bytes;   /* were given up, to keep up with the target */
	uint64_t undecoded_bytes; /* were passed over, after missing code or an error */
	uint64_t overflows;       /* how often the hardware or the kernel had no room */
	uint64_t missing_code;    /* how often the trace led into code that could not be read */
	uint64_t errors;          /* how often the trace was damaged or did not match the code */
};

void trace_stats_add(struct trace_stats *sum, const struct trace_stats *more);

/* A decoder reads code from this, and tells it what has run. */
struct trace_sink {
	/* What follows is of the thread with this id. Before the first call, it is of the piece's thread. */
	void (*set_thread)(struct trace_sink *sink, int32_t tid);

	/* What follows ran at about this time. It is called only between runs of user code. */
	void (*set_time)(struct trace_sink *sink, uint64_t time_ns);

	/* Returns how many of the bytes it has read, which is 0 for missing code. */
	size_t (*read_code)(struct trace_sink *sink, uint64_t address, uint8_t *bytes, size_t size);

	void (*add_instruction)(struct trace_sink *sink, uint64_t address);
	void (*add_branch)(struct trace_sink *sink, uint64_t from, uint64_t to); /* `to` is 0 if it is unknown */
	struct trace_stats stats;
};

/* Takes the model for its errata from an id as struct cpu_model has it, or as in a recording: "GenuineIntel,6,85,4". */
void trace_config_set_cpu(struct trace_config *config, const char *id);
