#include "src/profile/tasks/proc_scan.h"

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/profile/tasks/cgroups.h"
#include "symbols/find/proc_maps.h"

uid_t scan_user(int32_t pid)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", pid);
	const char *const real = status_field(status, "Uid");

	return *real ? (uid_t)strtoul(real + strspn(real, "0123456789"), NULL, 10) : ANY_USER;
}

static void read_maps(struct scan *scan, int32_t tid)
{
	AUTO_FCLOSE FILE *maps = file_open("/proc/%d/task/%d/maps", scan->request.pid, tid);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	struct proc_maps_line map;

	while (maps && getline(&line, &capacity, maps) > 0)
		if (proc_maps_parse_line(line, &map) && (map.is_executable || scan->request.wants_memory))
			vector_push(&scan->maps,
			            (struct scanned_map){ map.range, estrdup(map.path), map.is_executable });
}

static void read_children(struct scan *scan, int32_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/task/%d/children", scan->request.pid, tid);

	for (char *rest = text; rest && *rest && *rest != '\n'; rest += strspn(rest, " ")) {
		const int32_t child = (int32_t)strtol(rest, &rest, 10);

		if (!child)
			break;
		vector_push(&scan->children, child);
	}
}

static bool read_comm(int32_t pid, struct scanned_thread *thread)
{
	AUTO_FREE char *comm = file_read("/proc/%d/task/%d/comm", pid, thread->tid);

	if (!comm || !*comm)
		return false;
	comm[strlen(comm) - 1] = '\0';

	/* /proc appends the workqueue that a kworker is serving right now, which says nothing about its samples. */
	if (text_starts_with(comm, "kworker/") && strchr(comm, ':'))
		comm[strcspn(comm, "-+")] = '\0';
	text_copy(thread->comm, sizeof(thread->comm), comm);
	return true;
}

static void read_threads(struct scan *scan)
{
	enum {
		MAX_TRIES = 8
	};
	const struct scan_request *const request = &scan->request;
	id_vector tids = { 0 };

	file_list_ids(&tids, "/proc/%d/task", request->pid);
	vector_for_each(tid, &tids) {
		struct scanned_thread thread = { .tid = *tid };

		if (!read_comm(request->pid, &thread))
			continue;
		vector_push(&scan->threads, thread);

		/* A thread that has exited shows no maps, and the main thread may be such a thread. */
		if ((request->wants_maps || request->wants_memory) && !scan->maps.count &&
		    scan->threads.count <= MAX_TRIES)
			read_maps(scan, *tid);
		if (request->wants_children)
			read_children(scan, *tid);
	}
	vector_deinit(&tids);
}

void scan_run(struct scan *scan)
{
	const struct scan_request *const request = &scan->request;

	scan->began_ns = now_ns();
	scan->other_user = request->only_user != ANY_USER && scan_user(request->pid) != request->only_user;
	scan->command = (struct scanned_command){ NULL, UNKNOWN_TIME, NO_ID };
	if (!scan->other_user && scan_is_of_command(request))
		scan->command = proc_command_read(request->pid, &request->command);
	else if (!scan->other_user)
		read_threads(scan);
	if (scan->threads.count && (request->wants_cgroup || request->blocked.is_wanted)) {
		AUTO_FREE char *text = file_read("/proc/%d/task/%d/cgroup", request->pid,
		                                 scan->threads.items[scan->threads.count - 1].tid);

		scan->cgroup = text ? cgroup_of_task(text) : NULL;
	}
	if (request->blocked.is_wanted && proc_blocked_in_cgroup(scan->cgroup, &request->blocked, &scan->cgroup_id))
		vector_for_each(thread, &scan->threads)
			thread->blocked = proc_blocked_read(request->pid, thread->tid, &request->blocked);
	scan->ended_ns = now_ns();
}

void scan_deinit(struct scan *scan)
{
	vector_for_each(map, &scan->maps)
		free(map->path);
	vector_deinit(&scan->maps);
	vector_for_each(thread, &scan->threads)
		blocked_state_deinit(&thread->blocked);
	vector_deinit(&scan->threads);
	vector_deinit(&scan->children);
	free(scan->cgroup);
	free(scan->command.text);
}
