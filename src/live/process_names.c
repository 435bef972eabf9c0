#include "src/live/process_names.h"

#include <fcntl.h>
#include <limits.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/base/thread.h"
#include "src/base/typo.h"
#include "src/live/target_exit.h"

#define COMM_LENGTH 15

/* The time for all the command lines of one search. After it, only the names of executables are compared. */
#define COMMAND_LINES_TIMEOUT_NS SECOND

struct command_line_job {
	int32_t pid;
	ssize_t size;
	char words[2 * PATH_MAX];
};

static const char *base_name(const char *path)
{
	const char *const slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Returns NULL for ptop, and for a process that has gone. The caller frees the result. */
static char *read_comm(int32_t pid)
{
	char *const comm = pid == getpid() ? NULL : file_read("/proc/%d/comm", pid);

	if (comm && *comm)
		comm[strlen(comm) - 1] = '\0';
	return comm;
}

/* Returns the base name of the process's executable, or "" if it is unknown. The caller frees it. */
static char *read_program(int32_t pid)
{
	AUTO_FREE char *link = easprintf("/proc/%d/exe", pid);
	char path[PATH_MAX];

	path[MAX(readlink(link, path, sizeof(path) - 1), 0)] = '\0';

	char *const deleted = strstr(path, " (deleted)");
	if (deleted)
		*deleted = '\0';
	return estrdup(base_name(path));
}

static void *read_command_line(void *argument)
{
	struct command_line_job *const job = argument;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", job->pid);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	job->size = fd < 0 ? 0 : read(fd, job->words, sizeof(job->words) - 1);
	return NULL;
}

/*
 * Returns the base name of the first word of the command line that starts with `comm`, or NULL. The caller frees it.
 * Reading a command line waits for the process's memory, which can hang, so a thread does it.
 */
static char *find_in_command_line(int32_t pid, const char *comm, uint64_t deadline_ns)
{
	const struct timespec deadline = { (time_t)(deadline_ns / SECOND), (long)(deadline_ns % SECOND) };
	struct command_line_job *const job = ecalloc(1, sizeof(*job));
	struct error ignored;
	pthread_t thread;
	char *found = NULL;

	job->pid = pid;
	if (clock_read_ns(CLOCK_REALTIME) < deadline_ns &&
	    thread_start(&thread, "ptop-cmdline", 0, read_command_line, job, &ignored) &&
	    pthread_timedjoin_np(thread, NULL, &deadline)) {
		pthread_detach(thread); /* it may yet write to the job, which therefore stays allocated */
		return NULL;
	}
	for (const char *word = job->words; !found && word < job->words + MAX(job->size, 0); word += strlen(word) + 1)
		if (text_starts_with(base_name(word), comm))
			found = estrdup(base_name(word));
	free(job);
	return found;
}

/* Returns the name that a comm is the start of, as far as it is known. The caller frees it. */
static char *read_full_name(int32_t pid, const char *comm, uint64_t deadline_ns)
{
	if (strlen(comm) != COMM_LENGTH)
		return estrdup(comm);

	AUTO_FREE char *program = read_program(pid);
	char *const word = find_in_command_line(pid, comm, deadline_ns);

	/* A server may have written its status over its command line. */
	if (text_starts_with(program, comm) && (!word || strchr(word, ' '))) {
		free(word);
		return estrdup(program);
	}
	return word ? word : estrdup(comm);
}

void process_names_find(const char *name, id_vector *pids)
{
	const uint64_t deadline_ns = clock_read_ns(CLOCK_REALTIME) + COMMAND_LINES_TIMEOUT_NS;
	id_vector all = { 0 };

	file_list_ids(&all, "/proc");
	vector_for_each(pid, &all) {
		AUTO_FREE char *comm = read_comm(*pid);

		if (!comm || strncmp(comm, name, COMM_LENGTH) != 0)
			continue;

		AUTO_FREE char *full =
			strcmp(comm, name) == 0 ? estrdup(comm) : read_full_name(*pid, comm, deadline_ns);
		if (strcmp(full, name) == 0 && task_is_alive(*pid, false))
			vector_push(pids, *pid);
	}
	vector_deinit(&all);
}

void process_names_refuse(const char *name, struct error *error)
{
	const uint64_t deadline_ns = clock_read_ns(CLOCK_REALTIME) + COMMAND_LINES_TIMEOUT_NS;
	AUTO_FREE char *renamed = NULL; /* the name of a process whose executable has the wanted one */
	string_vector names = { 0 };
	id_vector all = { 0 };

	file_list_ids(&all, "/proc");
	vector_for_each(pid, &all) {
		AUTO_FREE char *comm = read_comm(*pid), *program = read_program(*pid);

		if (!comm || !task_is_alive(*pid, false))
			continue;

		/* Only the command lines of likely candidates are read. */
		const bool is_likely = strncasecmp(comm, base_name(name), 3) == 0;
		vector_push(&names, is_likely ? read_full_name(*pid, comm, deadline_ns) : estrdup(comm));
		if (!renamed && strcmp(program, base_name(name)) == 0)
			renamed = estrdup(names.items[names.count - 1]);
	}

	const char *nearest = renamed ? renamed : typo_nearest(base_name(name), &names);
	vector_for_each(other, &names)
		if (!nearest && strlen(name) >= 3 && strcasestr(*other, name))
			nearest = *other;
	error_set(error, ERROR_SYSTEM, "there is no process named '%.200s'", name);
	if (nearest)
		error_append(error, ". Did you mean '%s'?", nearest);
	else
		error_append(error, ". List the running ones with: ps -e");
	string_vector_deinit(&names);
	vector_deinit(&all);
}
