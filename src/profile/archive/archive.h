/*
 * An archive is a time range of a profile as flat, self-contained tables. It is what is written to a file and read from
 * one. Whoever builds an archive must validate every index and enum in it, as its users do not.
 */
#pragma once

#include "src/base/notice.h"
#include "src/profile/archive/history.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/store/sample_attrs.h"
#include "src/profile/store/slice.h"
#include "symbols/dwarf/lines.h"

#define NO_STACK UINT32_MAX

/* One DSO as the rows show it. Several struct dso with the same id become one. */
struct archived_dso {
	const char *path; /* or a name in brackets, if the DSO is no file */
	enum dso_kind kind;
	enum dso_error error;
	struct build_id build_id;
	uint64_t stamp;
	bool has_bounds; /* offsets and function bounds are real ones: an ELF file's, or lines */
	uint32_t first_segment, segment_count;
};

/* Returns an id that is the same for the same code in any archive. */
uint64_t archived_dso_id(const struct archived_dso *dso);

struct archived_function {
	uint32_t dso;
	const char *name;    /* as displayed */
	bool is_named;       /* if false, `name` is a placeholder in brackets */
	uint64_t start;      /* if the DSO has no bounds, just a unique number */
	uint32_t size;       /* 0 for code that is in no function */
	const char *aliases; /* the other names, one on each line; or NULL */
	const char *file; /* of an interpreted function, whose `start` and `size` are as in symbols/sym_location.h; or
	                     NULL */
};

/* In a summary, this function of a DSO stands for its rare ones. In a file it is at an address beyond all code. */
#define FOLDED_FUNCTION "[folded]"
#define FOLDED_ADDRESS (UINT64_C(1) << 50)

/* An address in a function, with its source line. */
struct archived_location {
	uint32_t function;
	uint64_t offset;
	struct srcline srcline;
};

struct archived_stack {
	uint32_t first, depth, callee_depth; /* a range of archive.frames; `below` is as in struct stack */
	enum stack_end end;
};

/* A task label. The table is in order of creation, so a task's newest name comes last. */
struct archived_task {
	struct task_names labels; /* its cgroup id, lifetime and command line are not used */
	const char *cgroup;       /* the path; NULL if unknown */
	const char *command_line; /* NULL if unknown */
	bool has_lifetime;
	struct lifetime lifetime;
};

struct archived_cell {
	uint32_t slice, task, location, stack; /* indexes into the archive's tables; `stack` may be NO_STACK */
	uint16_t cpu;
	uint8_t event;
	enum cell_role role;
	bool is_coarse, counts_for_dso, is_cpu_apart;
	union { /* as in struct cell */
		struct weight weight;
		struct durations durations;
	};
	struct sample_attr attr;
};

struct archived_slice {
	uint64_t from_ns, to_ns, events;
	struct slice_stats stats;
};

/* The metadata of a run. */
struct run_info {
	const char *target, *host;
	uint64_t began_ns;   /* in wall-clock time; 0 if unknown */
	bool began_is_guess; /* `began_ns` is only taken from the age of a file */
	uint64_t step_ns, interval_ns;
	uint32_t event;          /* the index of the sort event */
	id_vector cpus, sockets; /* the sampled CPUs, and the socket of each CPU by number */
	notice_vector notices;
	struct history history; /* empty unless a recorder wrote the archive */
	bool clocks_count_idle, sees_kernel, has_targets;
	bool is_whole_run; /* the archive covers a command from its start to its end */
};

/* In an archive, an event's id equals its index. A zeroed archive is valid and empty. */
struct archive {
	struct run_info info;
	event_vector events;
	metric_vector metrics; /* must be bound to the events with metrics_bind */
	VECTOR(struct archived_dso) dsos;
	VECTOR(struct segment) segments;
	VECTOR(struct archived_function) functions;
	VECTOR(struct archived_location) locations;
	VECTOR(uint32_t) frames; /* the frames of all stacks, as indexes of locations */
	VECTOR(struct archived_stack) stacks;
	VECTOR(struct archived_task) task_labels;
	VECTOR(struct archived_slice) slices;
	VECTOR(struct archived_cell) cells;
	struct strings strings;
};

void archive_destroy(struct archive *archive);

/*
 * Returns the index of the archive's event with the same name and filter. It is added if there is none. Returns
 * MAX_EVENTS if there is no room for it.
 */
uint32_t archive_adopt_event(struct archive *archive, const struct event *event);

/*
 * These add metrics, which replace those of the same name. They have yet to be bound. A metric that two CPUs give
 * different formulas is left with none.
 */
void archive_adopt_metric(struct archive *archive, const struct metric *metric);
void archive_adopt_metrics(struct archive *archive, const struct archive *from);

/* Returns the run time that the slices cover. */
static inline struct span archive_span(const struct archive *archive)
{
	return archive->slices.count ? (struct span){ archive->slices.items->from_ns,
		                                      archive->slices.items[archive->slices.count - 1].to_ns }
	                             : (struct span){ 0 };
}

static inline uint64_t archived_slice_open_ns(const struct archived_slice *slice, uint32_t event)
{
	return slice_stats_open_ns(&slice->stats, slice->events, event, slice->to_ns - slice->from_ns);
}

/* These return placeholders for the PMUs of the recording machine: one for each core type, and an uncore one. */
const struct pmu *archive_core_pmu(uint32_t core_type);
const struct pmu *archive_uncore_pmu(void);
