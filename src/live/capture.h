/*
 * The capture holds everything that a run has open in the kernel: the rings, the BPF programs, and the counters of the
 * evlist on the target. When events or CPUs change, new counters are opened beside the old ones and then take over, so
 * a failure loses nothing. Once the collector runs, only the collector uses the capture.
 */
#pragma once

#include "events/open/hotplug.h"
#include "src/base/workers.h"
#include "src/evlist/evlist.h"
#include "src/live/attach.h"
#include "src/live/tracing.h"
#include "src/profile/store/store.h"

struct capture {
	const struct target *target;
	struct evlist evlist;
	struct cpu_rings rings;
	bool sizes_rings; /* ptop chooses the ring size, because the user gave no -m */
	struct hotplug hotplug;
	struct target_bpf *bpf;                  /* NULL until BPF is first needed */
	char *bpf_failure;                       /* why BPF is unavailable; NULL unless an attempt has failed */
	uint32_t runtime_needs;                  /* as last given to capture_serve_runtimes */
	struct frames_bpf *frames_bpf;           /* NULL until that is first needed */
	bool is_preloading;                      /* a worker is loading it */
	char *frames_failure;                    /* why it does not load; NULL unless an attempt has failed */
	struct frame_source frames, next_frames; /* of the current counters and of the new ones */
	struct frame_hooks hooks;
	struct tracers tracers;
	struct tracing tracing;
	struct attacher attacher;  /* has the current counters */
	struct attacher successor; /* has the new counters, between capture_prepare and capture_take_over */
	struct readings readings;  /* the counts since the last slice closed */
};

/*
 * Opens the rings and the counters, disabled. `evlist` and `tracing` must already be set up. If `ring_pages` is 0, the
 * rings are as large as the events need. capture_deinit is safe after a failure, and on a zeroed capture.
 */
MUST_CHECK bool capture_open(struct capture *capture, const struct target *target, size_t ring_pages,
                             struct error *error);
void capture_deinit(struct capture *capture);

/* Says what the counters that are opened from now on bring for runtimes, as a mask of enum runtime_need. */
void capture_serve_runtimes(struct capture *capture, uint32_t needs);

/*
 * Returns whether counters for these needs can be opened without a long wait. If not, a worker is loading their BPF
 * programs, as stacks would overflow their queues while the collector did that.
 */
bool capture_preload(struct capture *capture, uint32_t needs, struct workers *workers);

/* Whether frames are read by BPF, or may be once they are wanted. */
bool capture_may_have_bpf(const struct capture *capture);

/* Returns a mask of the events whose samples get no frames, though frames are wanted. */
uint64_t capture_frameless_events(const struct capture *capture);

/* Whether these events would be measured more exactly with BPF. */
bool capture_needs_bpf(const struct capture *capture, const event_vector *events);

/* Opens new, disabled counters for these events on the online CPUs. `tasks` has the target's current tasks. */
MUST_CHECK bool capture_prepare(struct capture *capture, const event_vector *events, const struct tasks *tasks,
                                struct error *error);

/*
 * capture_take_over switches to the new counters and closes the old ones. By then `tasks` must include the tasks that
 * started during capture_prepare. capture_abandon closes the new counters instead.
 */
void capture_take_over(struct capture *capture, const event_vector *events, const struct tasks *tasks);
void capture_abandon(struct capture *capture);

/* Takes ownership of an edited evlist, whose counters must already be in place, and frees the old one. */
void capture_set_evlist(struct capture *capture, const struct evlist *evlist);

/* Makes BPF count system calls in the slices of this grid or, if its step is 0, stop that. */
void capture_count_syscalls(const struct capture *capture, struct grid grid);

/* Appends the processes that have counters and may be targets. */
void capture_list_processes(const struct capture *capture, const struct tasks *tasks, id_vector *pids);

/* Appends the target's CPUs that are online. */
void capture_sampled_cpus(const struct capture *capture, id_vector *cpus);

/*
 * Call this whenever new counters or a new evlist are in place. It stops BPF switch reports that are no longer needed,
 * and returns how the counters cover the target.
 */
struct counter_setup capture_configure(struct capture *capture);
