/*
 * All that is open in the kernel for a run: the rings, and the counters of its lineup on its target. When events or
 * CPUs change, new counters are opened beside the old ones and then take over, so a failure loses nothing.
 * Once the collector runs, it alone uses this.
 */
#pragma once

#include "events/open/hotplug.h"
#include "src/attach.h"
#include "src/lineup.h"
#include "src/profile/profile.h"

struct rig {
	const struct target *target;
	struct lineup lineup;
	struct cpu_rings rings;
	bool sizes_rings; /* as the user has not */
	struct hotplug hotplug;
	struct target_bpf *bpf;    /* from when it is first needed; else NULL */
	char *bpf_failure;         /* why it cannot be had, once that has been tried; else NULL */
	struct attacher attacher;  /* with the counters */
	struct attacher successor; /* between rig_prepare and rig_take_over */
	struct readings readings;  /* since the last slice closed */
};

/*
 * The lineup has been set up. With no `ring_pages`, rings are as large as the events need. The rig needs rig_deinit
 * whether or not this succeeds, or has been called.
 */
MUST_CHECK bool rig_open(struct rig *rig, const struct target *target, size_t ring_pages, struct error *error);
void rig_deinit(struct rig *rig);

/* How much has to come into a ring of so many pages before its reader is woken. */
size_t rig_wake_bytes(const event_vector *events, size_t ring_pages);

/* Opens counters for these events on the CPUs that are online, disabled. `tasks` has what the target has become. */
MUST_CHECK bool rig_prepare(struct rig *rig, const event_vector *events, const struct tasks *tasks,
                            struct error *error);

/* Closes the old counters. By now `tasks` has those that started during rig_prepare. */
void rig_take_over(struct rig *rig, const struct tasks *tasks);
void rig_abandon(struct rig *rig);

/* Appends the processes that have counters and may be targets. */
void rig_list_processes(const struct rig *rig, const struct tasks *tasks, id_vector *pids);

/* The target's CPUs that are online. */
void rig_sampled_cpus(const struct rig *rig, id_vector *cpus);

/* Call when the counters and the lineup are in place. Sets what the profile must know of how the target is reached. */
void rig_configure(struct rig *rig, struct profile_config *config);
/* Adds what the snapshot must say of the events and CPUs as they are now. */
void rig_describe(const struct rig *rig, struct snapshot *snapshot);
