#include "src/app/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

#include "src/base/text.h"

/* These lead to a descriptor that the caller has set up. */
bool atomic_file_is_possible(const char *path)
{
	struct stat status;

	return !text_starts_with(path, "/dev/std") && !text_starts_with(path, "/dev/fd/") &&
	       !text_starts_with(path, "/proc/") && (stat(path, &status) || S_ISREG(status.st_mode));
}

static bool refuse(const char *path, struct error *error)
{
	const int code = errno;

	error_set(error, ERROR_SYSTEM, "cannot write to %s: %m", path);
	errno = code;
	return false;
}

/* A link stays one. To free. */
static char *resolve(const char *path)
{
	char *const real = realpath(path, NULL);

	return real ? real : estrdup(path);
}

bool atomic_file_check(const char *path, struct error *error)
{
	AUTO_FREE char *real = resolve(path);

	if (eaccess(real, W_OK) && errno != ENOENT)
		return refuse(path, error);
	return eaccess(dirname(real), W_OK | X_OK) == 0 || refuse(path, error);
}

/* Takes over the descriptor. */
static bool fill(int fd, const char *real, const struct output_format *format, const struct snapshot *snapshot)
{
	FILE *const file = fdopen(fd, "w");
	struct stat old;

	if (!file) {
		close(fd);
		return false;
	}
	if (stat(real, &old) == 0 && (fchown(fd, old.st_uid, old.st_gid) == 0 || errno == EPERM))
		fchmod(fd, old.st_mode & ACCESSPERMS);
	report_write(format, file, snapshot);

	const bool is_whole = fflush(file) == 0 && !ferror(file) && fsync(fd) == 0;
	const int code = errno;
	const bool is_closed = fclose(file) == 0;

	errno = is_whole ? errno : code;
	return is_whole && is_closed;
}

/* Not every file system can refuse to replace a file, so a new name is taken first. */
static bool put_in_place(const char *draft, const char *real, bool only_new)
{
	AUTO_CLOSE int taken = only_new ? open(real, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;

	return (!only_new || taken >= 0) && rename(draft, real) == 0;
}

bool atomic_file_write(const char *path, bool only_new, const struct output_format *format,
                       const struct snapshot *snapshot, struct error *error)
{
	AUTO_FREE char *real = only_new ? estrdup(path) : resolve(path), *copy = estrdup(real);
	AUTO_FREE char *draft = easprintf("%s/.ptop-%d-%" PRIx64, dirname(copy), getpid(), now_ns());
	const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, format->is_private ? 0600 : 0666);

	if (fd < 0)
		return refuse(path, error);
	if (fill(fd, real, format, snapshot) && put_in_place(draft, real, only_new))
		return true;

	const int code = errno;
	unlink(draft);
	errno = code;
	return refuse(path, error);
}
