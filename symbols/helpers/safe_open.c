#include "symbols/helpers/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "src/base/util.h"

#ifndef SYS_setgroups32
#define SYS_setgroups32 SYS_setgroups
#endif

bool safe_open_is_our_root(int root_fd)
{
	struct stat ours, theirs;

	return stat("/", &ours) == 0 && fstat(root_fd, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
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

	if (root_fd == AT_FDCWD)
		return open(path, O_PATH | O_CLOEXEC);

	const int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
		return fd;
	return safe_open_is_our_root(root_fd) ? openat(root_fd, path + strspn(path, "/"), O_PATH | O_CLOEXEC)
	                                      : walk_down(root_fd, path);
}

/* The kernel's own files look regular, but reading one can block or have effects. */
static bool is_on_pseudo_filesystem(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
	                                     system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

static int open_regular(int root_fd, const char *path, struct stat *status)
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
	int fd = open_regular(root_fd, path, status), code = errno;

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

int safe_open(const struct access *access, int root_fd, const char *path)
{
	struct stat status;

	return access->is_limited && geteuid() == 0 ? open_as_user(access, root_fd, path, &status)
	                                            : open_regular(root_fd, path, &status);
}
