#include "events/open/tracers.h"

#include "events/parse/tracepoints.h"

void tracers_deinit(struct tracers *tracers)
{
	tracers_release(tracers, &(event_vector){ 0 });
	free(tracers->waits_failure);
	free(tracers->syscalls_failure);
}

bool tracers_load_waits(struct tracers *tracers, const struct target_bpf *target)
{
	struct error error;

	if (!tracers->waits && !tracers->waits_failure && !(tracers->waits = waits_bpf_create(target, &error)))
		tracers->waits_failure = estrdup(error.message);
	return tracers->waits;
}

bool tracers_load_syscalls(struct tracers *tracers, const struct target_bpf *target)
{
	struct error error;

	if (!tracers->syscalls && !tracers->syscalls_failure &&
	    !(tracers->syscalls = syscalls_bpf_create(target, &error)))
		tracers->syscalls_failure = estrdup(error.message);
	return tracers->syscalls;
}

bool tracers_find_tracepoints(struct tracers *tracers, struct error *error)
{
	struct tracefs tracefs;

	if (tracers->entry_tracepoint)
		return true;

	const bool is_open = tracefs_open(&tracefs, error);
	const int64_t entry = is_open ? tracefs_id(&tracefs, "raw_syscalls/sys_enter") : -1,
		      exit = is_open ? tracefs_id(&tracefs, "raw_syscalls/sys_exit") : -1;

	tracefs_close(&tracefs);
	if (entry > 0 && exit > 0) {
		tracers->entry_tracepoint = (uint64_t)entry;
		tracers->exit_tracepoint = (uint64_t)exit;
		return true;
	}
	if (is_open)
		error_set(error, ERROR_SYSTEM, "this kernel has none for them, or this user may not read them");
	error_prefix(error, "system calls need BPF or tracepoints: ");
	return false;
}

void tracers_release(struct tracers *tracers, const event_vector *events)
{
	if (!events_have_wait(events)) {
		waits_bpf_destroy(tracers->waits);
		tracers->waits = NULL;
	}
	if (!events_find_computed(events, COMPUTED_SYSCALLS)) {
		syscalls_bpf_destroy(tracers->syscalls);
		tracers->syscalls = NULL;
	}
}

char *tracers_name_resource(void *tracers, uint64_t resource)
{
	const struct tracers *const own = tracers;
	char *const name = own->syscalls ? syscalls_bpf_resource_name(own->syscalls, resource) : NULL;

	return name || !own->waits ? name : waits_bpf_resource_name(own->waits, resource);
}
