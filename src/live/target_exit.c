#include "src/live/target_exit.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/notice.h"

/* Returns a live task's start time from /proc, plus one so that it is nonzero. Returns 0 for any other task. */
static uint64_t start_time_of(int32_t id, bool is_thread)
{
	enum {
		STATE = 3,
		THREADS = 20,
		START_TIME = 22
	};
	AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", id, id);
	const char *field = stat ? strrchr(stat, ')') : NULL; /* the comm may contain any character */
	bool exited = false;

	for (int32_t number = STATE; field && (field = strchr(field + 1, ' ')); number++) {
		if (number == STATE)
			exited = field[1] == 'Z' || field[1] == 'X';
		if (number == THREADS && !is_thread && strtol(field, NULL, 10) > 1)
			exited = false;
		if (number == START_TIME)
			return exited ? 0 : strtoull(field, NULL, 10) + 1;
	}
	return 0;
}

bool task_is_alive(int32_t id, bool is_thread)
{
	return start_time_of(id, is_thread);
}

void target_exit_deinit(struct target_exit *target_exit)
{
	vector_for_each(fd, &target_exit->fds)
		close_fd(&fd->fd);
	vector_deinit(&target_exit->fds);
	vector_deinit(&target_exit->tasks);
	*target_exit = (struct target_exit){ 0 };
}

void target_exit_add(struct target_exit *target_exit, int32_t id, bool is_thread)
{
	const int fd = is_thread ? -1 : (int)syscall(SYS_pidfd_open, id, 0);

	vector_push(&target_exit->fds, (struct pollfd){ .fd = fd, .events = POLLIN });
	vector_push(&target_exit->tasks, (struct watched_task){ id, is_thread, start_time_of(id, is_thread) });
	target_exit->any = true;
}

void target_exit_add_command(struct target_exit *target_exit, int32_t pid)
{
	target_exit_add(target_exit, pid, false);
	target_exit->command_pid = pid;
}

static char *command_exit_message(int32_t pid)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT);
	if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED)
		return easprintf("The command has exited on signal %d (%s).", info.si_status,
		                 strsignal(info.si_status));
	return easprintf("The command has exited with status %d.", info.si_status);
}

char *target_exit_check(struct target_exit *target_exit)
{
	char *message = NULL;

	if (!target_exit->any)
		return NULL;
	poll(target_exit->fds.items, target_exit->fds.count, 0);
	for (size_t i = target_exit->tasks.count; i--;) {
		const struct watched_task task = target_exit->tasks.items[i];
		struct pollfd *const fd = &target_exit->fds.items[i];

		if (fd->fd >= 0 ? !fd->revents
		                : task.start_time && start_time_of(task.id, task.is_thread) == task.start_time)
			continue;
		close_fd(&fd->fd);
		vector_splice(&target_exit->fds, i, 1, NULL, 0);
		vector_splice(&target_exit->tasks, i, 1, NULL, 0);
		if (task.id == target_exit->command_pid)
			message = command_exit_message(task.id);
		else if (!message && target_exit->tasks.count == (target_exit->command_pid ? 1 : 0))
			message = estrdup("The target has exited.");
	}
	if (message)
		target_exit_deinit(target_exit);
	return message;
}
