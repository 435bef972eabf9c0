#include "src/profile/tasks/proc_blocked.h"

#include <sys/stat.h>
#include <sys/uio.h>

#include "src/base/file.h"
#include "src/profile/tasks/cgroups.h"
#include "src/profile/tasks/proc_cause.h"

enum {
	FIELDS_FROM_STATE_TO_CPU = 36
};

/* Root may read a thread's whole kernel stack. The thread's own user gets only one function, from wchan. */
static void read_kind(int32_t pid, int32_t tid, struct blocked_state *state)
{
	AUTO_FREE char *stack = file_read("/proc/%d/task/%d/stack", pid, tid);
	AUTO_FREE char *channel = stack && *stack ? NULL : file_read("/proc/%d/task/%d/wchan", pid, tid);
	char *rest = channel ? channel : stack;
	const bool is_known = rest && *rest && *rest != '0';

	state->kind = is_known ? WAIT_OTHER : WAIT_UNKNOWN;
	state->reason = is_known ? REASON_OTHER : REASON_UNKNOWN;
	while (is_known && rest) {
		const char *const function = strsep(&rest, "\n");

		state->kind = state->kind == WAIT_OTHER ? wait_kind_of_function(function) : state->kind;
		state->reason = MIN(state->reason, wait_reason_of_kernel_function(function));
	}
}

/*
 * /proc/PID/syscall has the number and the arguments of any system call, and ends in the stack pointer and the pc.
 * Reading any other register would stop the thread.
 */
static struct raw_stack *read_raw_stack(int32_t tid, const char *call, const struct blocked_request *request)
{
	const char *const last = call ? strrchr(call, ' ') : NULL;
	const char *const before_last = last ? memrchr(call, ' ', (size_t)(last - call)) : NULL;
	const uint64_t sp = before_last ? strtoull(before_last, NULL, 16) : 0;

	if (!sp)
		return NULL;

	struct raw_stack *const raw_stack = ecalloc(1, sizeof(*raw_stack) + request->copy_bytes);
	const struct iovec to = { raw_stack->words, request->copy_bytes },
			   from = { (void *)(uintptr_t)sp, request->copy_bytes };
	const ssize_t copied = process_vm_readv(tid, &to, 1, &from, 1, 0);
	struct registers *const registers = &raw_stack->registers;

	registers->machine = sp > UINT32_MAX ? MACHINE_HOST : MACHINE_COMPAT;
	registers->pc = strtoull(last, NULL, 16);
	registers->values[machine_info(registers->machine).sp] = sp;
	if (*call != '-')
		registers->values[machine_info(registers->machine).argument] = strtoull(strchr(call, ' '), NULL, 16);
	raw_stack->copied = (uint32_t)MAX(copied, 0);
	raw_stack->is_cut = raw_stack->copied && raw_stack->copied == request->copy_bytes;
	raw_stack->is_top_only = request->copies_top_only;
	return ereallocarray(raw_stack, raw_stack_size(raw_stack), 1);
}

struct blocked_state proc_blocked_read(int32_t pid, int32_t tid, const struct blocked_request *request)
{
	AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", pid, tid);
	const char *field = stat ? strrchr(stat, ')') : NULL;

	if (!field || !field[1] || !field[2] || !strchr("RSDITt", field[2]))
		return (struct blocked_state){ .kind = WAIT_NONE };

	const char letter = field[2];
	for (size_t i = 0; field && i <= FIELDS_FROM_STATE_TO_CPU; i++)
		field = strchr(field + 1, ' ');

	const uint16_t cpu = field ? (uint16_t)strtoul(field, NULL, 10) : 0;
	struct blocked_state state = { .kind = WAIT_CPU, .cpu = cpu, .cause.syscall = NO_SYSCALL };

	if (letter == 'R')
		return state;

	AUTO_FREE char *call = file_read("/proc/%d/task/%d/syscall", pid, tid);
	read_kind(pid, tid, &state);
	state.raw_stack = read_raw_stack(tid, call, request);
	if (state.raw_stack)
		state.resource = proc_cause_read(pid, tid, call, state.raw_stack->registers.machine != MACHINE_HOST,
		                                 &state.cause);
	state.cause.flags = letter == 'D'   ? WAIT_FLAG_UNINTERRUPTIBLE
	                    : letter == 'I' ? WAIT_FLAG_IDLE
	                    : letter == 'S' ? 0
	                                    : WAIT_FLAG_STOPPED;
	return state;
}

/* A cgroup's id is the inode number of its directory. */
bool proc_blocked_in_cgroup(const char *path, const struct blocked_request *request, uint64_t *id)
{
	AUTO_FREE char *root = cgroup_mount_point();
	AUTO_FREE char *folder = root && path ? easprintf("%s%s", root, path) : NULL;
	struct stat status;

	*id = 0;
	while (folder && strlen(folder) >= strlen(root) && stat(folder, &status) == 0) {
		*id = *id ? *id : status.st_ino;
		if (!request->within_cgroup || status.st_ino == request->within_cgroup)
			return true;
		*strrchr(folder, '/') = '\0';
	}
	return !request->within_cgroup;
}
