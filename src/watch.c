#include "src/watch.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "src/base/file.h"

/* The start time of a task that is alive, from /proc/ID/stat; 0 for any other. */
static uint64_t start_time_of(int32_t id, bool is_thread)
{
	enum {
		STATE = 3,
		THREADS = 20,
		START_TIME = 22
	};
	AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", id, id);
	const char *field = stat ? strrchr(stat, ')') : NULL; /* the comm before it may hold anything */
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

void watch_deinit(struct watch *watch)
{
	vector_for_each(fd, &watch->fds)
		close_fd(&fd->fd);
	vector_deinit(&watch->fds);
	vector_deinit(&watch->tasks);
	*watch = (struct watch){ 0 };
}

void watch_add(struct watch *watch, int32_t id, bool is_thread)
{
	const int fd = is_thread ? -1 : (int)syscall(SYS_pidfd_open, id, 0);

	vector_push(&watch->fds, (struct pollfd){ .fd = fd, .events = POLLIN });
	vector_push(&watch->tasks, (struct watched){ id, is_thread, start_time_of(id, is_thread) });
	watch->any = true;
}

void watch_add_command(struct watch *watch, int32_t pid)
{
	watch_add(watch, pid, false);
	watch->command_pid = pid;
}

static char *announce_command(int32_t pid)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT);
	if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED)
		return easprintf("The command has exited on signal %d (%s).", info.si_status,
		                 strsignal(info.si_status));
	return easprintf("The command has exited with status %d.", info.si_status);
}

char *watch_check(struct watch *watch)
{
	char *words = NULL;

	if (!watch->any)
		return NULL;
	poll(watch->fds.items, watch->fds.count, 0);
	for (size_t i = watch->tasks.count; i--;) {
		const struct watched task = watch->tasks.items[i];
		struct pollfd *const fd = &watch->fds.items[i];

		if (fd->fd >= 0 ? !fd->revents
		                : task.start_time && start_time_of(task.id, task.is_thread) == task.start_time)
			continue;
		close_fd(&fd->fd);
		vector_splice(&watch->fds, i, 1, NULL, 0);
		vector_splice(&watch->tasks, i, 1, NULL, 0);
		if (task.id == watch->command_pid)
			words = announce_command(task.id);
		else if (!words && watch->tasks.count == (watch->command_pid ? 1 : 0))
			words = estrdup("The target has exited.");
	}
	if (words)
		watch_deinit(watch);
	return words;
}
