#include "src/runtimes/core/remote.h"

#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/runtimes/core/remote_host.h"

/* A tid may be given to a new thread, so its ids in a namespace are read again after this long. */
#define OWN_IDS_LIFE_NS SECOND

static size_t read_process(UNUSED void *context, int32_t tid, uint64_t address, void *to, size_t size)
{
	const struct iovec local = { to, size }, from = { (void *)(uintptr_t)address, size };
	const ssize_t count = process_vm_readv(tid, &local, 1, &from, 1, 0);

	return (size_t)MAX(count, 0);
}

struct remote *remote_create(memory_reader *read, void *context)
{
	struct remote *const remote = ecalloc(1, sizeof(*remote));

	remote->read = read ? read : read_process;
	remote->context = context;
	return remote;
}

void remote_destroy(struct remote *remote)
{
	free(remote);
}

/* Returns the last of the ids in a line of /proc/PID/status, which is that of the innermost namespace. */
static int32_t innermost_id(const char *status, const char *field)
{
	const char *const ids = status_field(status, field), *const last = memrchr(ids, '\t', strcspn(ids, "\n"));

	return (int32_t)strtol(last ? last : ids, NULL, 10);
}

static const struct own_ids *own_ids_of(struct remote *remote, int32_t tid, uint64_t now)
{
	struct own_ids *const ids = &remote->ids[(uint32_t)tid % NAMESPACE_SLOTS];

	if (ids->tid != tid || now - ids->read_ns > OWN_IDS_LIFE_NS) {
		AUTO_FREE char *status = file_read("/proc/%d/status", tid);

		*ids = (struct own_ids){ tid, innermost_id(status, "NStgid"), innermost_id(status, "NSpid"), now };
	}
	return ids;
}

struct cursor remote_walk(struct remote *remote, const struct remote_thread *thread, bool is_whole,
                          byte_vector *descriptions)
{
	struct walk_state *const state = &remote->state;
	const uint64_t now = now_ns();
	const struct own_ids *const ids = thread->has_own_ids ? own_ids_of(remote, thread->tid, now) : NULL;

	remote->tid = thread->tid;
	remote->descriptions = descriptions;
	remote->block_count = 0;
	state->pid = ids ? ids->own_pid : thread->pid;
	state->tid = ids ? ids->own_tid : thread->tid;
	state->time_ns = now;
	state->is_whole = is_whole;
	walk_begin(state, &thread->instance);
	thread->ops->walk(remote, &thread->instance);
	walk_send((struct walk_host *)remote, state);
	return cursor_over(&state->record, state->record.header.size);
}

/* Returns the innermost frame of the last walk, or zeros. */
static struct runtime_frame innermost_frame(const struct walk_state *state)
{
	for (uint32_t i = 0; i < state->count; i++)
		if (!state->frames[i].is_boundary)
			return state->frames[i];
	return (struct runtime_frame){ 0 };
}

bool remote_is_unchanged(struct remote *remote, const struct remote_thread *thread, byte_vector *descriptions)
{
	const struct runtime_frame before = innermost_frame(&remote->state);

	remote_walk(remote, thread, false, descriptions);

	const struct runtime_frame after = innermost_frame(&remote->state);
	return after.code == before.code && after.position == before.position;
}
