#include "src/profile/tasks/cgroups.h"

#include <fts.h>
#include <mntent.h>
#include <sys/stat.h>

#include "src/base/file.h"
#include "src/base/map.h"

struct cgroup {
	uint64_t id;
	char *path; /* NULL until a walk or a record has named the cgroup */
	bool used;
	bool listed; /* the last walk of the hierarchy found the cgroup */
};

struct cgroups {
	struct workers *workers;
	struct map by_id;
	bool walking, walk_again;
};

struct walk_job {
	struct job job;
	struct cgroups *cgroups; /* only finish_walk may use this, on the collector's thread */
	VECTOR(struct cgroup) found;
};

char *cgroup_mount_point(void)
{
	AUTO_FCLOSE FILE *mounts = file_open("/proc/self/mounts");
	char *unified = NULL;
	char text[8 * KIB];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, text, sizeof(text))) {
		if (strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, "perf_event")) {
			free(unified);
			return estrdup(mount.mnt_dir);
		}
		if (!unified && strcmp(mount.mnt_type, "cgroup2") == 0)
			unified = estrdup(mount.mnt_dir);
	}
	return unified;
}

/* A line reads "4:cpu,perf_event:/path". "0::/path" is the unified hierarchy, which has all other controllers. */
char *cgroup_of_task(const char *text)
{
	AUTO_FREE char *copy = estrdup(text);
	const char *unified = NULL;

	for (char *lines = copy; lines;) {
		char *rest = strsep(&lines, "\n");

		strsep(&rest, ":");

		const char *const controllers = strsep(&rest, ":");
		if (rest && strstr(controllers, "perf_event"))
			return estrdup(rest);
		if (rest && !*controllers)
			unified = rest;
	}
	return unified ? estrdup(unified) : NULL;
}

struct cgroups *cgroups_create(struct workers *workers)
{
	struct cgroups *const cgroups = ecalloc(1, sizeof(*cgroups));

	cgroups->workers = workers;
	map_init(&cgroups->by_id, sizeof(uint64_t), sizeof(struct cgroup));
	return cgroups;
}

void cgroups_destroy(struct cgroups *cgroups)
{
	if (!cgroups)
		return;
	map_for_each(struct cgroup, cgroup, &cgroups->by_id)
		free(cgroup->path);
	map_deinit(&cgroups->by_id);
	free(cgroups);
}

static struct cgroup *set_path(struct cgroups *cgroups, uint64_t id, const char *path)
{
	struct cgroup *const cgroup = map_insert(&cgroups->by_id, &id, NULL);

	free(cgroup->path);
	cgroup->path = estrdup(path);
	return cgroup;
}

void cgroups_name(struct cgroups *cgroups, uint64_t id, const char *path)
{
	set_path(cgroups, id, path)->used = true;
}

/* A cgroup's id is the inode number of its directory. */
static void walk(struct job *base)
{
	struct walk_job *const job = (struct walk_job *)base;
	AUTO_FREE char *root = cgroup_mount_point();
	FTS *const tree =
		root ? fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL)
		     : NULL;

	if (!tree)
		return;
	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			vector_push(&job->found,
			            (struct cgroup){
					    .id = entry->fts_ino,
					    .path = estrdup(entry->fts_level ? entry->fts_path + strlen(root) : "/"),
				    });
	fts_close(tree);
}

static void destroy_walk(struct job *base)
{
	struct walk_job *const job = (struct walk_job *)base;

	vector_for_each(cgroup, &job->found)
		free(cgroup->path);
	vector_deinit(&job->found);
	free(job);
}

static void start_walk(struct cgroups *cgroups);

static void finish_walk(struct job *base)
{
	const struct walk_job *const job = (struct walk_job *)base;
	struct cgroups *const cgroups = job->cgroups;

	map_for_each(struct cgroup, cgroup, &cgroups->by_id)
		cgroup->listed = false;
	vector_for_each(cgroup, &job->found)
		set_path(cgroups, cgroup->id, cgroup->path)->listed = true;
	cgroups->walking = false;
	if (cgroups->walk_again)
		start_walk(cgroups);
}

static void start_walk(struct cgroups *cgroups)
{
	static const struct job_type type = { walk, finish_walk, destroy_walk, JOB_URGENT };

	cgroups->walk_again = cgroups->walking;
	if (cgroups->walking)
		return;

	struct walk_job *const job = ecalloc(1, sizeof(*job));
	job->job.type = &type;
	job->cgroups = cgroups;
	cgroups->walking = true;
	workers_submit(cgroups->workers, &job->job);
}

void cgroups_use(struct cgroups *cgroups, uint64_t id)
{
	bool added;

	if (!id)
		return;
	((struct cgroup *)map_insert(&cgroups->by_id, &id, &added))->used = true;
	if (added && cgroups->workers)
		start_walk(cgroups);
}

const char *cgroups_path(const struct cgroups *cgroups, uint64_t id)
{
	const struct cgroup *const cgroup = map_find(&cgroups->by_id, &id);

	return cgroup && cgroup->path ? cgroup->path : "[unknown]";
}

bool cgroups_is_idle(const struct cgroups *cgroups)
{
	return !cgroups->walking;
}

void cgroups_sweep(struct cgroups *cgroups)
{
	for (size_t i = cgroups->by_id.count; i--;) {
		struct cgroup *const cgroup = map_at(&cgroups->by_id, i);
		const uint64_t id = cgroup->id;

		if (cgroup->used || cgroup->listed || !cgroups->workers) {
			cgroup->used = false;
			continue;
		}
		free(cgroup->path);
		map_remove(&cgroups->by_id, &id);
	}
}
