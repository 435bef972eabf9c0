#include "src/app/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

#include "src/base/text.h"

/*
 * Paths such as /dev/stdout and /proc/self/fd/3 stand for a descriptor that ptop inherited, which rename would bypass.
 */
bool atomic_file_is_possible(const char *path)
{
	struct stat status;

	return !text_starts_with(path, "/dev/std") && !text_starts_with(path, "/dev/fd/") &&
	       !text_starts_with(path, "/proc/") && (stat(path, &status) || S_ISREG(status.st_mode));
}

static bool fail(const char *path, struct error *error)
{
	const int code = errno;

	error_set(error, ERROR_SYSTEM, "cannot write to %s: %m", path);
	errno = code;
	return false;
}

/* Resolves symbolic links, so that rename replaces a link's target and not the link. The caller frees the result. */
static char *follow_links(const char *path)
{
	char *const real = realpath(path, NULL);

	return real ? real : estrdup(path);
}

bool atomic_file_check(const char *path, struct error *error)
{
	AUTO_FREE char *real = follow_links(path);

	if (eaccess(real, W_OK) && errno != ENOENT)
		return fail(path, error);
	return eaccess(dirname(real), W_OK | X_OK) == 0 || fail(path, error);
}

/* Writes the snapshot and closes `fd`. The new file gets the owner and mode of the file at `real`, if there is one. */
static bool write_and_close(int fd, const char *real, const struct output_format *format,
                            const struct snapshot *snapshot)
{
	FILE *const file = fdopen(fd, "w");
	struct stat old;

	if (!file) {
		close(fd);
		return false;
	}
	if (stat(real, &old) == 0 && (fchown(fd, old.st_uid, old.st_gid) == 0 || errno == EPERM))
		fchmod(fd, old.st_mode & ACCESSPERMS);
	output_format_write(format, file, snapshot);

	const bool is_written = fflush(file) == 0 && !ferror(file) && fsync(fd) == 0;
	const int code = errno;
	const bool is_closed = fclose(file) == 0;

	errno = is_written ? errno : code;
	return is_written && is_closed;
}

/* Not every file system supports RENAME_NOREPLACE, so with `only_new` the name is first claimed with O_EXCL. */
static bool rename_into_place(const char *temporary, const char *real, bool only_new)
{
	AUTO_CLOSE int taken = only_new ? open(real, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;

	return (!only_new || taken >= 0) && rename(temporary, real) == 0;
}

bool atomic_file_write(const char *path, bool only_new, const struct output_format *format,
                       const struct snapshot *snapshot, struct error *error)
{
	AUTO_FREE char *real = only_new ? estrdup(path) : follow_links(path), *copy = estrdup(real);
	AUTO_FREE char *temporary = easprintf("%s/.ptop-%d-%" PRIx64, dirname(copy), getpid(), now_ns());
	const int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, format->is_private ? 0600 : 0666);

	if (fd < 0)
		return fail(path, error);
	if (write_and_close(fd, real, format, snapshot) && rename_into_place(temporary, real, only_new))
		return true;

	const int code = errno;
	unlink(temporary);
	errno = code;
	return fail(path, error);
}
