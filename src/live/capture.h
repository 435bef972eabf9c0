/*
 * All that is open in the kernel for a run: the rings, and the counters of its evlist on its target. When events or
 * CPUs change, new counters are opened beside the old ones and then take over, so a failure loses nothing.
 * Once the collector runs, it alone uses this.
 */
#pragma once

#include "events/open/hotplug.h"
#include "src/evlist/evlist.h"
#include "src/live/attach.h"

struct capture {
	const struct target *target;
	struct evlist evlist;
	struct cpu_rings rings;
	bool sizes_rings; /* as the user has not */
	struct hotplug hotplug;
	struct target_bpf *bpf;    /* from when it is first needed; else NULL */
	char *bpf_failure;         /* why it cannot be had, once that has been tried; else NULL */
	struct attacher attacher;  /* with the counters */
	struct attacher successor; /* between capture_prepare and capture_take_over */
	struct readings readings;  /* since the last slice closed */
};

/*
 * The evlist has been set up. With no `ring_pages`, rings are as large as the events need. The capture needs
 * capture_deinit whether or not this succeeds, or has been called.
 */
MUST_CHECK bool capture_open(struct capture *capture, const struct target *target, size_t ring_pages,
                             struct error *error);
void capture_deinit(struct capture *capture);

/* How much has to come into a ring of so many pages before its reader is woken. */
size_t capture_wake_bytes(const event_vector *events, size_t ring_pages);

/* Opens counters for these events on the CPUs that are online, disabled. `tasks` has what the target has become. */
MUST_CHECK bool capture_prepare(struct capture *capture, const event_vector *events, const struct tasks *tasks,
                                struct error *error);

/* Closes the old counters. By now `tasks` has those that started during capture_prepare. */
void capture_take_over(struct capture *capture, const struct tasks *tasks);
void capture_abandon(struct capture *capture);

/* Appends the processes that have counters and may be targets. */
void capture_list_processes(const struct capture *capture, const struct tasks *tasks, id_vector *pids);

/* The target's CPUs that are online. */
void capture_sampled_cpus(const struct capture *capture, id_vector *cpus);

/* Call when the counters and the evlist are in place. Returns what the profile must know of how the target is reached.
 */
struct counter_setup capture_configure(struct capture *capture);

/* Adds what the snapshot must say of the events and CPUs as they are now. */
void capture_describe(const struct capture *capture, struct snapshot *snapshot);
