#include "src/live/descendants.h"

#include "src/base/file.h"
#include "src/live/target_exit.h"

struct parent_of {
	int32_t pid, parent;
	bool is_in_tree;
};

void descendants_init(struct descendants *descendants)
{
	*descendants = (struct descendants){ 0 };
	map_init(&descendants->parents, sizeof(int32_t), sizeof(struct parent_of));
}

void descendants_deinit(struct descendants *descendants)
{
	map_deinit(&descendants->parents);
	vector_deinit(&descendants->found);
}

/* Returns 0 if the process has exited. */
static int32_t read_parent(int32_t pid)
{
	AUTO_FREE char *stat = file_read("/proc/%d/stat", pid);
	const char *const after_name = stat ? strrchr(stat, ')') : NULL;

	return after_name && strlen(after_name) > strlen(") S ")
	               ? (int32_t)strtol(after_name + strlen(") S "), NULL, 10)
	               : 0;
}

static void read_new_processes(struct descendants *descendants, const id_vector *roots)
{
	id_vector pids = { 0 };
	bool added;

	file_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids) {
		struct parent_of *const process = map_insert(&descendants->parents, pid, &added);

		if (added && *pid != getpid())
			*process = (struct parent_of){ *pid, read_parent(*pid), id_vector_has(roots, *pid) };
	}
	vector_deinit(&pids);
}

bool descendants_find(struct descendants *descendants, const id_vector *roots)
{
	const size_t before = descendants->found.count;

	if (!roots->count)
		return false;
	read_new_processes(descendants, roots);
	/* Pids mostly rise from parent to child, so this takes few passes. */
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		map_for_each(struct parent_of, process, &descendants->parents) {
			const struct parent_of *const parent = map_find(&descendants->parents, &process->parent);

			if (process->is_in_tree || !parent || !parent->is_in_tree)
				continue;
			has_grown = process->is_in_tree = true;
			if (task_is_alive(process->pid, false))
				vector_push(&descendants->found, process->pid);
		}
	}
	return descendants->found.count > before;
}
