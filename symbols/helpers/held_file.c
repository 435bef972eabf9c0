#include "symbols/helpers/held_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>

#include "src/base/hash.h"
#include "symbols/helpers/opener.h"
#include "symbols/helpers/safe_open.h"

/* Each serve_ function runs in the opener, for the function that follows it. */

struct held_file {
	_Atomic uint32_t duplicates;
	struct opener_fd remote;
	uint64_t owner;
	struct held_status status;
};

/* An answer starts with a result, which is a negative errno after a failure. */
static void put_result(struct channel *channel, int64_t result)
{
	channel_put_number(channel, (uint64_t)(result < 0 ? -errno : result));
}

static int64_t get_result(struct channel *channel)
{
	const int64_t result = (int64_t)channel_get_number(channel, UINT64_MAX);

	errno = result < 0 ? (int)-result : errno;
	return channel->error ? -1 : result;
}

static int get_fd(struct channel *channel)
{
	return (int)channel_get_number(channel, UINT64_MAX);
}

static struct channel *begin(helper_function *function, const struct held_file *file, uint32_t *generation)
{
	*generation = file ? file->remote.generation : 0;

	struct channel *const channel = opener_begin(function, -1, generation);
	channel_put_number(channel, (uint64_t)(file ? file->remote.fd : -1));
	return channel;
}

static void put_opened(struct channel *channel, int fd)
{
	struct held_status status = { 0 };
	struct statfs system;
	const bool is_open = fd >= 0 && fstat(fd, &status.stat) == 0;

	put_result(channel, is_open ? fd : -1);
	status.is_our_root = is_open && S_ISDIR(status.stat.st_mode) && safe_open_is_our_root(fd);
	status.has_other_device = is_open && S_ISREG(status.stat.st_mode) && fstatfs(fd, &system) == 0 &&
	                          (system.f_type == BTRFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC);
	channel_put(channel, &status, sizeof(status));
	if (!is_open)
		close_fd(&fd);
}

static struct held_file *end_opening(struct channel *channel, uint32_t generation)
{
	const int64_t fd = get_result(channel);
	const int code = errno;
	struct held_status status;

	channel_get(channel, &status, sizeof(status));
	errno = code;
	if (!opener_end(channel) || fd < 0)
		return NULL;

	struct held_file *const file = emalloc(sizeof(*file));
	*file = (struct held_file){
		0, { (int)fd, generation }, hash_word(status.stat.st_uid, status.stat.st_dev), status
	};
	return file;
}

static void serve_open(struct channel *channel, UNUSED const int *fds)
{
	const int root_fd = get_fd(channel);
	struct access access;

	channel_get(channel, &access, sizeof(access));

	AUTO_FREE char *path = channel_get_text(channel, SIZE_MAX);
	if (path)
		put_opened(channel, safe_open(&access, root_fd < 0 ? AT_FDCWD : root_fd, path));
}

struct held_file *held_file_open(const struct access *access, const struct held_file *root, const char *path)
{
	uint32_t generation;
	struct channel *const channel = begin(serve_open, root, &generation);

	channel_put(channel, access, sizeof(*access));
	channel_put_text(channel, path);
	return end_opening(channel, generation);
}

static void serve_open_with(struct channel *channel, UNUSED const int *fds)
{
	int (*open_file)(const void *argument);
	byte_vector argument;

	get_fd(channel);
	channel_get(channel, (void *)&open_file, sizeof(open_file));
	channel_get_vector(channel, &argument, SIZE_MAX);

	const int result = channel->error ? -EIO : open_file(argument.items);
	errno = -result;
	put_opened(channel, MAX(result, -1));
	vector_deinit(&argument);
}

struct held_file *held_file_open_with(int (*open_file)(const void *argument), const void *argument, size_t size)
{
	uint32_t generation;
	struct channel *const channel = begin(serve_open_with, NULL, &generation);

	channel_put(channel, (const void *)&open_file, sizeof(open_file));
	channel_put_number(channel, size);
	channel_put(channel, argument, size);
	return end_opening(channel, generation);
}

static int open_directory(const void *path)
{
	const int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

struct held_file *held_file_open_root(const char *path)
{
	return held_file_open_with(open_directory, path, strlen(path) + 1);
}

/* The argument is a size_t, and that many bytes. */
static int open_memory(const void *argument)
{
	const size_t *const size = argument;
	AUTO_CLOSE int fd = memfd_create("code", MFD_CLOEXEC);

	return fd >= 0 && write(fd, size + 1, *size) == (ssize_t)*size ? take_fd(&fd) : -errno;
}

struct held_file *held_file_of_bytes(const void *bytes, size_t size)
{
	AUTO_FREE size_t *argument = emalloc(sizeof(size) + size);

	*argument = size;
	memcpy(argument + 1, bytes, size);
	return held_file_open_with(open_memory, argument, sizeof(size) + size);
}

static void serve_copy(struct channel *channel, UNUSED const int *fds)
{
	const int fd = get_fd(channel);
	off_t start = (off_t)channel_get_number(channel, UINT64_MAX);
	const size_t size = (size_t)channel_get_number(channel, SIZE_MAX);
	AUTO_CLOSE int copy = channel->error ? -1 : memfd_create("code", MFD_CLOEXEC);
	struct stat status;
	const bool is_copied = copy >= 0 && sendfile(copy, fd, &start, size) > 0 && fstat(fd, &status) == 0 &&
	                       futimens(copy, (const struct timespec[]){ status.st_atim, status.st_mtim }) == 0;

	put_opened(channel, is_copied ? take_fd(&copy) : -1);
}

struct held_file *held_file_copy(const struct held_file *file, uint64_t start, size_t size)
{
	uint32_t generation;
	struct channel *const channel = begin(serve_copy, file, &generation);

	channel_put_number(channel, start);
	channel_put_number(channel, size);

	struct held_file *const copy = end_opening(channel, generation);
	if (copy && file)
		copy->owner = file->owner;
	return copy;
}

struct held_file *held_file_dup(struct held_file *file)
{
	if (file)
		atomic_fetch_add(&file->duplicates, 1);
	return file;
}

void held_file_close(struct held_file **file)
{
	struct held_file *const closed = held_file_take(file);

	if (!closed || atomic_fetch_sub(&closed->duplicates, 1))
		return;
	opener_close(closed->remote);
	free(closed);
}

const struct held_status *held_file_status(const struct held_file *file)
{
	return &file->status;
}

uint64_t held_file_owner(const struct held_file *file)
{
	return file ? file->owner : 0;
}

static void serve_stat(struct channel *channel, UNUSED const int *fds)
{
	const int fd = get_fd(channel);
	struct stat status = { 0 };

	put_result(channel, channel->error ? -1 : fstat(fd, &status));
	channel_put(channel, &status, sizeof(status));
}

bool held_file_stat(const struct held_file *file, struct stat *status)
{
	uint32_t generation;
	struct channel *const channel = begin(serve_stat, file, &generation);
	const int64_t result = get_result(channel);

	channel_get(channel, status, sizeof(*status));
	return opener_end(channel) && result == 0;
}

static void serve_generation(struct channel *channel, UNUSED const int *fds)
{
	const int fd = get_fd(channel);
	long generation = 0;

	if (!channel->error)
		put_result(channel, ioctl(fd, FS_IOC_GETVERSION, &generation) ? -1 : (int64_t)(uint32_t)generation);
}

bool held_file_generation(const struct held_file *file, uint32_t *generation)
{
	uint32_t of_opener;
	struct channel *const channel = begin(serve_generation, file, &of_opener);
	const int64_t result = get_result(channel);

	*generation = (uint32_t)result;
	return opener_end(channel) && result >= 0;
}

static void serve_read(struct channel *channel, UNUSED const int *fds)
{
	const int fd = get_fd(channel);
	const off_t offset = (off_t)channel_get_number(channel, UINT64_MAX);
	const size_t size = (size_t)channel_get_number(channel, SIZE_MAX);
	AUTO_FREE uint8_t *bytes = emalloc(size);
	const ssize_t count = channel->error ? -1 : pread(fd, bytes, size, offset);

	put_result(channel, count);
	channel_put(channel, bytes, (size_t)MAX(count, 0));
}

size_t held_file_read(const struct held_file *file, void *bytes, size_t size, uint64_t offset)
{
	uint32_t generation;
	struct channel *const channel = begin(serve_read, file, &generation);

	channel_put_number(channel, offset);
	channel_put_number(channel, size);

	const int64_t result = get_result(channel);
	const size_t count = MIN((size_t)MAX(result, 0), size);
	channel_get(channel, bytes, count);
	return opener_end(channel) ? count : 0;
}

static void serve_send_call(struct channel *channel, const int *fds)
{
	helper_function *function;
	int files[MAX_PASSED_FDS];

	channel_get(channel, (void *)&function, sizeof(function));
	channel_get(channel, files, sizeof(files));
	if (!channel->error)
		put_result(channel, channel_send_call(*fds, function, files) ? 0 : -1);
}

bool held_files_send_call(int socket, helper_function *function, const struct held_file *const *files)
{
	int fds[MAX_PASSED_FDS];
	uint32_t generation = 0;

	for (size_t i = 0; i < MAX_PASSED_FDS; i++) {
		fds[i] = files[i] ? files[i]->remote.fd : -1;
		if (files[i] && (!generation || files[i]->remote.generation < generation))
			generation = files[i]->remote.generation;
	}
	if (!generation)
		return channel_send_call(socket, function, fds);

	struct channel *const channel = opener_begin(serve_send_call, socket, &generation);
	channel_put(channel, (const void *)&function, sizeof(function));
	channel_put(channel, fds, sizeof(fds));

	const int64_t result = get_result(channel);
	return opener_end(channel) && result == 0;
}
