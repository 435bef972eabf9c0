/*
 * The tracers tell what counters cannot: why threads wait, and which system calls they make. They are BPF programs that
 * run only while an event needs them. Two tracepoints can stand in for those of system calls.
 */
#pragma once

#include "events/bpf/syscalls_bpf.h"
#include "events/bpf/waits_bpf.h"
#include "events/event.h"

/* Zeroed tracers are closed. */
struct tracers {
	struct waits_bpf *waits;
	struct syscalls_bpf *syscalls;
	char *waits_failure, *syscalls_failure; /* why those programs do not load; NULL unless an attempt has failed */
	uint64_t entry_tracepoint, exit_tracepoint; /* their ids, once they are needed */
};

void tracers_deinit(struct tracers *tracers);

/* These load the programs unless that has been tried, and return whether they run. */
bool tracers_load_waits(struct tracers *tracers, const struct target_bpf *target);
bool tracers_load_syscalls(struct tracers *tracers, const struct target_bpf *target);

MUST_CHECK bool tracers_find_tracepoints(struct tracers *tracers, struct error *error);

/* Unloads the programs that these events do not need. */
void tracers_release(struct tracers *tracers, const event_vector *events);

/* Returns the name of a RESOURCE_NAMED, to free, or NULL. The context is a struct tracers. */
char *tracers_name_resource(void *tracers, uint64_t resource);
