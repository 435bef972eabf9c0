#include "src/recorder/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/file/pprof/read.h"
#include "src/report/pprof/write.h"

#define BLOCK_BYTES (4 * KIB)
#define ID_FORMAT "ptop recorder %08" PRIx64 "\n"

/* The lengths divide each other, and the shorter ones end on the hour in any time zone. */
const struct level directory_levels[LEVEL_COUNT] = {
	{ ".", 0 },
	{ "1m", MINUTE },
	{ "5m", 5 * MINUTE },
	{ "15m", 15 * MINUTE },
	{ "1h", 60 * MINUTE },
	{ "4h", 240 * MINUTE },
	{ "1d", DAY },
	{ "4d", 4 * DAY },
	{ "16d", 16 * DAY },
	{ "64d", 64 * DAY },
};

static int open_level(const struct directory *directory, uint32_t level)
{
	return openat(directory->fd, directory_levels[level].folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int compare_serials(const void *a, const void *b)
{
	return COMPARE(((const struct kept_file *)a)->name.first, ((const struct kept_file *)b)->name.first);
}

static void list_level(struct directory *directory, uint32_t level)
{
	AUTO_CLOSEDIR DIR *folder = fdopendir(open_level(directory, level));
	struct kept_file file = { .level = level };
	struct stat status;

	directory->files[level].count = 0;
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!recorded_name_parse(entry->d_name, &file.name) || file.name.recorder != directory->id ||
		    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
			continue;
		file.bytes = roundup((uint64_t)status.st_size, BLOCK_BYTES);
		vector_push(&directory->files[level], file);
	}
	vector_sort(&directory->files[level], compare_serials);
}

/* Whoever can write to the folder could otherwise make ptop write to a file of their choice. */
static int open_state(const struct directory *directory, const char *name, struct error *error)
{
	AUTO_CLOSE int fd = openat(directory->fd, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		error_set(error, ERROR_SYSTEM, "cannot write to %s/%s: %m", directory->path, name);
	else if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
		error_set(error, ERROR_SYSTEM, "%s/%s is not a file of this user. Record into another folder",
		          directory->path, name);
	else
		return take_fd(&fd);
	return -1;
}

int directory_open_state(struct directory *directory, const char *name, struct error *error)
{
	pthread_mutex_lock(&directory->mutex);

	const int fd = open_state(directory, name, error);
	pthread_mutex_unlock(&directory->mutex);
	return fd;
}

/* A power cut can leave a new lock file empty, but then no file has its id yet. */
static bool read_id(struct directory *directory, struct error *error)
{
	AUTO_FREE char *text = file_read_fd(directory->lock_fd);
	const char *const number = text ? strrchr(text, ' ') : NULL;
	uint32_t random = 0;

	if (text && *text)
		directory->id = number ? strtoull(number, NULL, 16) : 0;
	else if (!directory->id && getrandom(&random, sizeof(random), 0) == sizeof(random))
		directory->id = random;

	AUTO_FREE char *line = easprintf(ID_FORMAT, directory->id);
	if (text && *text)
		return strcmp(text, line) == 0 ||
		       FAIL(error, ERROR_SYSTEM,
		            "%s/" RECORDER_LOCK_NAME
		            " is damaged or not ptop's. Remove it, or record into another folder",
		            directory->path);
	return (pwrite(directory->lock_fd, line, strlen(line), 0) == (ssize_t)strlen(line) &&
	        fsync(directory->lock_fd) == 0 && fsync(directory->fd) == 0) ||
	       FAIL(error, ERROR_SYSTEM, "cannot write to %s: %m", directory->path);
}

/* A folder that has other files keeps its mode. The recorder's own files are private in any folder. */
static void make_private_if_empty(const struct directory *directory)
{
	AUTO_CLOSEDIR DIR *folder = fdopendir(open_level(directory, 0));
	size_t entries = 0;
	struct stat status;

	while (folder && entries <= 2 && readdir(folder))
		entries++;
	if (entries == 2 && fstat(directory->fd, &status) == 0 && !(status.st_mode & S_ISVTX))
		fchmod(directory->fd, 0700);
}

static bool open_folder(struct directory *directory, struct error *error)
{
	close_fd(&directory->fd);
	close_fd(&directory->lock_fd);
	if ((mkdir(directory->path, 0700) && errno != EEXIST) ||
	    (directory->fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return FAIL(error, ERROR_SYSTEM, "cannot record into %s: %m", directory->path);
	make_private_if_empty(directory);
	if ((directory->lock_fd = open_state(directory, RECORDER_LOCK_NAME, error)) < 0)
		return false;
	if (flock(directory->lock_fd, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK
		               ? FAIL(error, ERROR_SYSTEM,
		                      "another ptop is recording into %s. Stop it, or choose another folder",
		                      directory->path)
		               : FAIL(error, ERROR_SYSTEM, "cannot lock %s: %m", directory->path);
	if (!read_id(directory, error))
		return false;
	for (uint32_t level = 0; level < LEVEL_COUNT; level++)
		list_level(directory, level);
	return true;
}

bool directory_init(struct directory *directory, const char *path, struct error *error)
{
	*directory = (struct directory){ .path = path, .fd = -1, .lock_fd = -1, .mutex = PTHREAD_MUTEX_INITIALIZER };
	return open_folder(directory, error);
}

void directory_deinit(struct directory *directory)
{
	for (uint32_t level = 0; level < LEVEL_COUNT; level++)
		vector_deinit(&directory->files[level]);
	close_fd(&directory->fd);
	close_fd(&directory->lock_fd);
	pthread_mutex_destroy(&directory->mutex);
}

const struct kept_file *directory_newest(const struct directory *directory, uint32_t level)
{
	const struct kept_file *newest = NULL;

	for (; level < LEVEL_COUNT; level++) {
		const kept_file_vector *const files = &directory->files[level];

		if (files->count && (!newest || files->items[files->count - 1].name.last > newest->name.last))
			newest = &files->items[files->count - 1];
	}
	return newest;
}

/* Someone who wants the room back removes the folder, or all that is in it. */
static bool reopen_if_removed(struct directory *directory, struct error *error)
{
	struct stat status;

	if (fstat(directory->lock_fd, &status) == 0 && status.st_nlink)
		return true;
	pthread_mutex_lock(&directory->mutex);

	const bool ok = open_folder(directory, error);
	if (!ok)
		close_fd(&directory->lock_fd);
	pthread_mutex_unlock(&directory->mutex);
	return ok;
}

/* Returns the file's size, or -1 with errno set. */
static int64_t write_temporary(const struct directory *directory, const char *name, const struct archive *archive)
{
	unlinkat(directory->fd, name, 0); /* a recorder that was killed may have left it */

	AUTO_CLOSE int fd = openat(directory->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *const file = fd < 0 ? NULL : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
	if (!file)
		return -1;
	pprof_write_archive(file, archive);

	const bool is_written = fflush(file) == 0 && !ferror(file);
	const int code = errno;
	const bool is_closed = fclose(file) == 0;
	errno = is_written ? errno : code;
	return is_written && is_closed && fsync(fd) == 0 ? lseek(fd, 0, SEEK_END) : -1;
}

bool directory_write(struct directory *directory, uint32_t level, uint64_t first, uint64_t last,
                     const struct archive *archive, struct error *error)
{
	const struct span span = archive_span(archive);
	char name[RECORDED_NAME_SIZE];

	if (!reopen_if_removed(directory, error))
		return false;
	if (level && mkdirat(directory->fd, directory_levels[level].folder, 0700) == 0)
		fsync(directory->fd);

	struct kept_file file = { { { archive->info.began_ns + span.from_ns, archive->info.began_ns + span.to_ns },
		                    directory->id,
		                    first,
		                    last },
		                  .level = level };
	AUTO_FREE char *temporary = easprintf(".%08" PRIx64 ".tmp", directory->id);
	AUTO_CLOSE int folder = open_level(directory, level);
	const int64_t size = folder < 0 ? -1 : write_temporary(directory, temporary, archive);

	recorded_name_format(&file.name, name);
	if (size < 0 || renameat(directory->fd, temporary, folder, name)) {
		error_set(error, ERROR_SYSTEM, "cannot write to %s: %m", directory->path);
		unlinkat(directory->fd, temporary, 0);
		return false;
	}
	fsync(folder); /* before any file that this one replaces is removed */
	file.bytes = roundup((uint64_t)size, BLOCK_BYTES);
	pthread_mutex_lock(&directory->mutex);
	vector_push(&directory->files[level], file);
	pthread_mutex_unlock(&directory->mutex);
	return true;
}

static int open_file(const struct directory *directory, const struct kept_file *file, char name[RECORDED_NAME_SIZE])
{
	AUTO_CLOSE int folder = open_level(directory, file->level);

	recorded_name_format(&file->name, name);
	return folder < 0 ? -1 : openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

struct archive *directory_read(const struct directory *directory, const struct kept_file *file, struct error *error)
{
	char name[RECORDED_NAME_SIZE];
	AUTO_CLOSE int fd = open_file(directory, file, name);

	error_set(error, ERROR_SYSTEM, "%m");

	struct archive *const archive = fd < 0 ? NULL : pprof_read(fd, PPROF_ALL, error);
	if (!archive)
		error_prefix(error, "cannot read %s/%s/%s: ", directory->path, directory_levels[file->level].folder,
		             name);
	return archive;
}

void directory_remove(struct directory *directory, uint32_t level, size_t index)
{
	AUTO_CLOSE int folder = open_level(directory, level);
	char name[RECORDED_NAME_SIZE];

	pthread_mutex_lock(&directory->mutex);
	recorded_name_format(&directory->files[level].items[index].name, name);
	unlinkat(folder, name, 0);
	vector_splice(&directory->files[level], index, 1, NULL, 0);
	if (level && !directory->files[level].count)
		unlinkat(directory->fd, directory_levels[level].folder, AT_REMOVEDIR);
	pthread_mutex_unlock(&directory->mutex);
}

static const struct kept_file *find_after(const struct directory *directory, uint64_t serial)
{
	const struct kept_file *found = NULL;

	for (const kept_file_vector *files = directory->files; files < directory->files + LEVEL_COUNT; files++)
		for (size_t i = files->count; i && files->items[i - 1].name.first > serial; i--)
			if (!found || files->items[i - 1].name.first < found->name.first)
				found = &files->items[i - 1];
	return found;
}

int directory_open_after(struct directory *directory, uint64_t serial, struct kept_file *file)
{
	char name[RECORDED_NAME_SIZE];
	int fd = -1;

	pthread_mutex_lock(&directory->mutex);
	for (const struct kept_file *found; fd < 0 && (found = find_after(directory, serial));
	     serial = found->name.last) {
		*file = *found;
		if ((fd = open_file(directory, found, name)) < 0 && errno != ENOENT)
			break;
	}
	pthread_mutex_unlock(&directory->mutex);
	return fd;
}
