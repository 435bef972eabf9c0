/*
 * A stretch of a profile as flat tables that refer to nothing else: what is written to a file, and read from one.
 * Whoever makes one has checked every index and every enum in it.
 */
#pragma once

#include "src/base/notice.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/store/sample_attrs.h"
#include "src/profile/store/slice.h"
#include "symbols/dwarf/lines.h"

#define NO_STACK UINT32_MAX

/* One DSO, however many DSOs it had. */
struct archived_dso {
	const char *path; /* or its name in brackets */
	enum dso_kind kind;
	enum dso_error dso_error;
	struct build_id build_id;
	uint64_t stamp;
	bool has_bounds; /* its offsets and its functions' bounds are those of a file */
	uint32_t first_segment, segment_count;
};

struct archived_function {
	uint32_t dso;
	const char *name;    /* as it is shown */
	bool is_named;       /* if not, that is a label in brackets */
	uint64_t start;      /* without bounds, only what tells it from the others */
	uint32_t size;       /* 0 for code that is in no function */
	const char *aliases; /* one on each line, or NULL */
};

struct archived_location {
	uint32_t function;
	uint64_t offset;
	struct srcline srcline;
};

struct archived_stack {
	uint32_t first, depth, below; /* among the frames, as in struct stack */
	enum stack_end end;
};

/* They come in the order in which they were made. */
struct archived_task {
	struct task_names labels; /* but for the cgroup */
	const char *cgroup;       /* NULL if it is not known */
};

struct archived_cell {
	uint32_t slice, task, place, stack;
	uint16_t cpu;
	uint8_t event;
	enum cell_role role;
	bool is_coarse, counts_for_dso;
	struct weight weight;
	struct sample_attr attr;
};

struct archived_slice {
	uint64_t from_ns, to_ns, events;
	struct slice_stats stats;
};

/* What holds for all of a run. */
struct run_facts {
	const char *target, *host;
	uint64_t began_ns; /* on the calendar's clock; 0 if that is not known */
	uint64_t step_ns, interval_ns;
	uint32_t event;          /* that shares were of */
	id_vector cpus, sockets; /* those that were sampled; the socket of each CPU */
	notice_vector notices;
	bool clocks_count_idle, sees_kernel, has_targets;
	bool is_whole_run; /* of a command */
};

/* An event's id is its place. A zeroed one is empty. */
struct archive {
	struct run_facts facts;
	event_vector events;
	metric_vector metrics; /* not bound */
	VECTOR(struct archived_dso) dsos;
	VECTOR(struct segment) segments;
	VECTOR(struct archived_function) functions;
	VECTOR(struct archived_location) places;
	VECTOR(uint32_t) frames; /* places */
	VECTOR(struct archived_stack) stacks;
	VECTOR(struct archived_task) task_labels;
	VECTOR(struct archived_slice) slices;
	VECTOR(struct archived_cell) cells;
	struct strings strings;
};

void archive_destroy(struct archive *archive);

/* Stand-ins for the PMUs of another machine: of cores by their place, and of a package. */
const struct pmu *archive_core_pmu(uint32_t place);
const struct pmu *archive_uncore_pmu(void);
