#include "symbols/find/access.h"

#include <ctype.h>
#include <errno.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "src/base/file.h"

/* No account has this id. */
#define NOBODY ((uid_t)-2)

#ifndef SYS_setgroups32
#define SYS_setgroups32 SYS_setgroups
#endif

static bool is_our_root(int root_fd)
{
	struct stat ours, theirs;

	return stat("/", &ours) == 0 && fstat(root_fd, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

/* Returns the file system uid or gid, which is the fourth id in its line of /proc/PID/status. */
static uint32_t file_id(const char *status, const char *field)
{
	const char *ids = status_field(status, field);
	char *rest;
	uint32_t id = NOBODY;

	for (size_t i = 0; i < 4 && isdigit((unsigned char)*ids); i++, ids = rest + (*rest == '\t'))
		id = (uint32_t)strtoul(ids, &rest, 10);
	return id;
}

bool access_of_task(int32_t task, int root_fd, struct access *access)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", task);
	char *rest;

	if (!status)
		return false;
	*access = (struct access){ .is_confined = root_fd >= 0 && !is_our_root(root_fd),
		                   .user = file_id(status, "Uid"),
		                   .group = file_id(status, "Gid") };
	access->is_limited = access->user != 0;
	for (const char *at = status_field(status, "Groups");
	     isdigit((unsigned char)*at) && access->group_count < MAX_GROUPS; at = rest + (*rest == ' '))
		access->groups[access->group_count++] = (gid_t)strtoul(at, &rest, 10);
	return true;
}

struct access access_of_owner(const struct stat *status)
{
	return (struct access){ .is_limited = status->st_uid != 0, .user = status->st_uid, .group = NOBODY };
}

struct access access_of_nobody(void)
{
	return (struct access){ .is_limited = true, .user = NOBODY, .group = NOBODY };
}

/* Before Linux 5.6, a path stays inside a root only if it has neither links nor a way up. */
static int walk_down(int root_fd, const char *path)
{
	AUTO_FREE char *copy = estrdup(path);
	int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);

	for (char *rest = copy; rest && fd >= 0;) {
		const char *const name = strsep(&rest, "/");
		AUTO_CLOSE int above = fd;

		fd = openat(above, !*name ? "." : strcmp(name, "..") == 0 ? "" : name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	return fd;
}

/* Returns an O_PATH descriptor, as opening one has no effect on a device or a pipe. */
static int look_up(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (root_fd == OUR_ROOT)
		return open(path, O_PATH | O_CLOEXEC);

	const int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
		return fd;
	return is_our_root(root_fd) ? openat(root_fd, path + strspn(path, "/"), O_PATH | O_CLOEXEC)
	                            : walk_down(root_fd, path);
}

/* The kernel's own files look regular, but reading one can block or have effects. */
static bool is_on_pseudo_filesystem(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
	                                     system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

int access_open_own(int root_fd, const char *path, struct stat *status)
{
	AUTO_CLOSE int handle = look_up(root_fd, path);
	char proc_path[32];

	if (handle < 0 || fstat(handle, status))
		return -1;
	if (!S_ISREG(status->st_mode) || is_on_pseudo_filesystem(handle)) {
		errno = EINVAL;
		return -1;
	}
	snprintf(proc_path, sizeof(proc_path), "/proc/self/fd/%d", handle);
	return open(proc_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/*
 * setfsuid, setfsgid and the raw setgroups change only this thread, unlike glibc's setgroups. The kernel then checks
 * the rights.
 */
static int open_as_user(const struct access *access, int root_fd, const char *path, struct stat *status)
{
	const size_t own_count = (size_t)MAX(getgroups(0, NULL), 0);
	AUTO_FREE gid_t *own_groups = ecalloc(own_count, sizeof(gid_t));
	const bool has_groups = getgroups((int)own_count, own_groups) >= 0 &&
	                        syscall(SYS_setgroups32, access->group_count, access->groups) == 0;

	setfsgid(access->group);
	setfsuid(access->user);

	const bool is_user = has_groups && (uid_t)setfsuid((uid_t)-1) == access->user;
	int fd = access_open_own(root_fd, path, status), code = errno;

	setfsuid(geteuid());
	setfsgid(getegid());
	if (has_groups)
		syscall(SYS_setgroups32, own_count, own_groups);

	/* A container's root may be unable to become that user. */
	if (fd >= 0 && !is_user && status->st_uid != access->user && !(status->st_mode & S_IROTH)) {
		close_fd(&fd);
		code = EACCES;
	}
	errno = code;
	return fd;
}

int access_open(const struct access *access, int root_fd, const char *path, struct stat *status)
{
	if (root_fd == -1 && access->is_confined) {
		errno = ENOENT;
		return -1;
	}
	root_fd = root_fd == -1 ? OUR_ROOT : root_fd;
	return access->is_limited && geteuid() == 0 ? open_as_user(access, root_fd, path, status)
	                                            : access_open_own(root_fd, path, status);
}
