#include "src/profile/tasks/proc_command.h"

#include <fcntl.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/profile/tasks/cgroups.h"
#include "src/profile/tasks/proc_blocked.h"

#define MAX_READ_BYTES (128 * KIB)
#define EXEC_PAUSE_NS (MILLISECOND / 2)

/* A compiler's source file comes after its many options, so a long line keeps more of its end than of its start. */
enum {
	HEAD_BYTES = 1000,
	TAIL_BYTES = 3000,
	EXEC_TRIES = 12
};

char *command_line_join(const char *arguments, size_t size, bool is_cut)
{
	/* A server that has rewritten its arguments fills the rest with zeros or spaces. */
	while (size && (!arguments[size - 1] || arguments[size - 1] == ' '))
		size--;
	if (!size)
		return NULL;

	AUTO_FREE char *text = ecalloc(size + 1, 1);
	memset(text, ' ', size);
	for (size_t i = 0; i < size; i++)
		if (arguments[i])
			text[i] = arguments[i];
	if (size < MAX_COMMAND_LINE && !is_cut)
		return estrdup(text);
	if (is_cut)
		return easprintf("%.*s ...", HEAD_BYTES + TAIL_BYTES, text);

	const char *const head_end = memrchr(text, ' ', HEAD_BYTES), *const tail =
									     strchr(text + size - TAIL_BYTES, ' ');
	return easprintf("%.*s ... %s", head_end ? (int)(head_end - text) : HEAD_BYTES, text,
	                 tail ? tail + 1 : text + size - TAIL_BYTES);
}

static char *read_text(int32_t pid)
{
	AUTO_FREE char *path = easprintf("/proc/%d/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* Each call gives one program's arguments. Only a long line is read again, and then as a whole. */
	for (size_t room = MAX_COMMAND_LINE; fd >= 0; room = MAX_READ_BYTES) {
		AUTO_FREE char *bytes = emalloc(room);
		const ssize_t size = pread(fd, bytes, room, 0);

		if (size < (ssize_t)room || room == MAX_READ_BYTES)
			return command_line_join(bytes, (size_t)MAX(size, 0), size == (ssize_t)room);
	}
	return NULL;
}

/* Returns false if the process has exited. /proc counts its start in ticks since boot, suspends included. */
static bool read_stat(int32_t pid, struct scanned_command *command)
{
	enum {
		STATE = 3,
		PPID = 4,
		START = 22
	};
	AUTO_FREE char *stat = file_read("/proc/%d/stat", pid);
	const char *field = stat ? strrchr(stat, ')') : NULL;
	bool is_alive = false;

	for (int number = STATE; number <= START && field && (field = strchr(field + 1, ' ')); number++) {
		if (number == STATE)
			is_alive = field[1] != 'Z' && field[1] != 'X';
		if (number == PPID)
			command->ppid = (int32_t)strtol(field, NULL, 10);
		if (number == START)
			command->start_ns =
				(int64_t)(strtoull(field, NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK))) -
				((int64_t)clock_read_ns(CLOCK_BOOTTIME) - (int64_t)now_ns());
	}
	return is_alive;
}

static bool is_in_cgroup(int32_t pid, uint64_t cgroup)
{
	AUTO_FREE char *text = file_read("/proc/%d/cgroup", pid);
	AUTO_FREE char *path = text ? cgroup_of_task(text) : NULL;
	uint64_t id;

	return proc_blocked_in_cgroup(path, &(struct blocked_request){ .within_cgroup = cgroup }, &id);
}

struct scanned_command proc_command_read(int32_t pid, const struct command_request *request)
{
	struct scanned_command command = { NULL, UNKNOWN_TIME, -1 };

	if (request->within_cgroup && !is_in_cgroup(pid, request->within_cgroup))
		return command;
	if (request->wants_start)
		read_stat(pid, &command);
	for (int tries = 1; request->wants_text; tries++) {
		command.text = read_text(pid);
		if (command.text || !request->follows_exec || tries == EXEC_TRIES || !read_stat(pid, &command))
			break;
		nanosleep(&(struct timespec){ .tv_nsec = EXEC_PAUSE_NS }, NULL);
	}
	return command;
}
