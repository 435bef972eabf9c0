#include "symbols/find/locate.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/embedded_elf.h"
#include "symbols/find/debuginfod.h"

static bool is_same_inode(int fd, const struct stat *status, const struct file_identity *identity)
{
	struct statfs system;

	if (status->st_ino != identity->inode)
		return false;
	/* btrfs and overlayfs report another device to stat than in mappings. */
	return status->st_dev == identity->device ||
	       (fstatfs(fd, &system) == 0 &&
	        (system.f_type == BTRFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC));
}

static bool is_after(struct timespec file_time, uint64_t monotonic_ns)
{
	const uint64_t real_now = clock_read_ns(CLOCK_REALTIME), time = timespec_ns(file_time);

	/* A time in the future comes from another clock, and says nothing. */
	return time <= real_now && real_now - time < now_ns() - monotonic_ns;
}

uint64_t locate_stamp(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : hash_word(timespec_ns(status.st_mtim), (uint64_t)status.st_size);
}

enum proof {
	BY_IDENTITY,
	BY_MAPPING, /* the path leads through the mapping itself, so the inode cannot be a reused one */
	BY_RECORDED_IDENTITY,
	BY_USER_CHOICE
};

/* A recording may be old enough for the inode to have been used again. */
static bool has_changed(int fd, const struct stat *status, const struct wanted_file *wanted, enum proof proof)
{
	long generation = 0;

	if (proof != BY_RECORDED_IDENTITY)
		return is_after(status->st_ctim, wanted->mapped_ns) &&
		       (proof != BY_MAPPING || is_after(status->st_mtim, wanted->mapped_ns));
	return timespec_ns(status->st_ctim) > wanted->origin.calendar_ns ||
	       (wanted->identity.generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
	        (uint32_t)generation != (uint32_t)wanted->identity.generation);
}

static struct access limited_to_owner(struct access access, const struct stat *status)
{
	struct access owner = access_of_owner(status);

	owner.is_confined = access.is_confined;
	return access.is_limited && access.user == owner.user ? access : owner;
}

/*
 * A build id is combined with the size, since a stripped copy has the same id. Without one, the inode's ctime is of no
 * use, as deleting the file changes it. The first page is hashed, as it has the build id of a Go program.
 */
static uint64_t content_id_of(const struct located_file *file, const struct stat *status)
{
	const uint64_t inode[] = { status->st_dev, status->st_ino, timespec_ns(status->st_mtim), file->start };
	uint8_t page[4 * KIB];

	if (file->build_id.size)
		return hash_word(hash_bytes(file->start, &file->build_id, sizeof(file->build_id)),
		                 (uint64_t)status->st_size);

	const ssize_t length = pread(file->fd, page, sizeof(page), 0);
	return hash_word(hash_bytes(hash_bytes(0, inode, sizeof(inode)), page, (size_t)MAX(length, 0)),
	                 (uint64_t)status->st_size);
}

static enum dso_error check_identity(int fd, const struct stat *status, const struct build_id *id,
                                     const struct wanted_file *wanted, enum proof proof)
{
	if (proof == BY_USER_CHOICE)
		return DSO_ERROR_NONE;
	if (wanted->identity.build_id.size)
		return build_id_equals(id, &wanted->identity.build_id) ? DSO_ERROR_NONE : DSO_ERROR_GONE;
	if (!is_same_inode(fd, status, &wanted->identity))
		return DSO_ERROR_GONE;
	return has_changed(fd, status, wanted, proof) ? DSO_ERROR_CHANGED : DSO_ERROR_NONE;
}

static struct build_id build_id_of(int fd, bool *is_elf)
{
	AUTO_ELF Elf *elf = elf_file_open(fd);

	*is_elf = elf;
	return elf ? elf_file_build_id(elf) : (struct build_id){ 0 };
}

static enum dso_error try_path(const struct wanted_file *wanted, int root_fd, const char *path, enum proof proof,
                               struct located_file *found)
{
	struct stat status;
	AUTO_CLOSE int fd = access_open_own(root_fd, path, &status);
	bool is_elf;

	if (fd < 0)
		return errno == EACCES && proof != BY_MAPPING ? DSO_ERROR_DENIED
		                                              : dso_error_of_errno(errno, DSO_ERROR_GONE);
	errno = 0;

	const struct build_id id = build_id_of(fd, &is_elf);
	const enum dso_error shortage = id.size ? DSO_ERROR_NONE : dso_error_of_errno(errno, DSO_ERROR_NONE);
	const enum dso_error error = shortage ? shortage : check_identity(fd, &status, &id, wanted, proof);

	if (error)
		return error;
	found->start = 0;
	found->fd = is_elf ? take_fd(&fd) : embedded_open(fd, wanted->identity.offset, &found->start);
	if (found->fd < 0)
		return dso_error_of_errno(errno, DSO_ERROR_NOT_ELF);
	found->build_id = is_elf ? id : build_id_of(found->fd, &is_elf);
	found->content_id = content_id_of(found, &status);
	found->stamp = locate_stamp(found->fd);
	found->is_unproven = proof == BY_USER_CHOICE;
	if (proof != BY_MAPPING &&
	    status.st_uid) /* the task may by now be another program, and a more privileged one */
		found->access = limited_to_owner(found->access, &status);
	return DSO_ERROR_NONE;
}

static int open_root(int32_t task)
{
	AUTO_FREE char *path = easprintf("/proc/%d/root", task);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int locate_root(const struct mapping_owner *owner)
{
	const int fd = open_root(owner->tid);

	return fd >= 0 ? fd : open_root(owner->pid);
}

char *locate_build_id_path(const struct build_id *id)
{
	char hex[2 * MAX_BUILD_ID + 1] = "00";

	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	return easprintf(".build-id/%.2s/%s", hex, hex + 2);
}

char *locate_in_cache(const struct build_id *id, const char *ending)
{
	const char *const chosen = secure_getenv("PERF_BUILDID_DIR"), *const home = secure_getenv("HOME");
	AUTO_FREE char *id_path = locate_build_id_path(id);

	if (!id->size || !(chosen || home))
		return NULL;
	return easprintf("%s%s/%s%s", chosen ? chosen : home, chosen ? "" : "/.debug", id_path, ending);
}

static void list_copies(const struct wanted_file *wanted, string_vector *paths)
{
	static const char *const endings[] = { "/elf", "/vdso", "" };
	AUTO_FREE char *id_path = locate_build_id_path(&wanted->identity.build_id);

	for (size_t i = 0; wanted->identity.build_id.size && i < ARRAY_SIZE(endings); i++) {
		char *const cached = locate_in_cache(&wanted->identity.build_id, endings[i]);

		if (cached)
			vector_push(paths, cached);
		if (*wanted->symfs)
			vector_push(paths, easprintf("%s/%s%s", wanted->symfs, id_path, endings[i]));
	}
	if (*wanted->symfs && (wanted->identity.build_id.size || !strstr(wanted->path, "/../"))) {
		vector_push(paths, easprintf("%s/%s", wanted->symfs, wanted->path));
		vector_push(paths, easprintf("%s/%s", wanted->symfs,
		                             strrchr(wanted->path, '/') ? strrchr(wanted->path, '/') : ""));
	}
}

enum dso_error locate_recorded(const struct wanted_file *wanted, struct located_file *found)
{
	const struct build_id *const id = &wanted->identity.build_id;
	string_vector paths = { 0 };

	*found = (struct located_file){ .fd = -1, .root_fd = -1 };

	enum dso_error error = id->size || (wanted->origin.may_be_this_host && wanted->identity.inode)
	                               ? try_path(wanted, OUR_ROOT, wanted->path, BY_RECORDED_IDENTITY, found)
	                               : DSO_ERROR_UNPROVEN;
	list_copies(wanted, &paths);
	vector_for_each(path, &paths)
		if (error &&
		    !try_path(wanted, OUR_ROOT, *path, id->size ? BY_RECORDED_IDENTITY : BY_USER_CHOICE, found))
			error = DSO_ERROR_NONE;
	string_vector_deinit(&paths);

	AUTO_CLOSE int fetched =
		error && id->size && debuginfod_is_configured() ? debuginfod_fetch(id, FETCH_PROGRAM) : -1;
	AUTO_FREE char *path = easprintf("/proc/self/fd/%d", fetched);
	if (fetched >= 0)
		error = try_path(wanted, OUR_ROOT, path, BY_RECORDED_IDENTITY, found);
	if (error == DSO_ERROR_GONE || error == DSO_ERROR_CHANGED)
		return id->size ? DSO_ERROR_ELSEWHERE : DSO_ERROR_UNPROVEN;
	return error;
}

/* This holds for the program of a daemon that has called chroot since it started. */
static bool is_in_our_root(const char *path, int fd)
{
	struct stat here, mapped;

	return stat(path, &here) == 0 && fstat(fd, &mapped) == 0 && here.st_dev == mapped.st_dev &&
	       here.st_ino == mapped.st_ino;
}

enum dso_error locate_running(const struct wanted_file *wanted, struct located_file *found)
{
	const struct mapping_owner *const owner = &wanted->owner;
	int32_t task = owner->tid; /* first, as /proc has nothing under a main thread that has exited */

	*found = (struct located_file){ .fd = -1, .root_fd = open_root(task) };
	if (found->root_fd < 0)
		found->root_fd = open_root(task = owner->pid);
	if (found->root_fd < 0 && dso_error_of_errno(errno, DSO_ERROR_NONE))
		return dso_error_of_errno(errno, DSO_ERROR_NONE);
	if (!access_of_task(task, found->root_fd, &found->access) && !wanted->origin.is_own_command)
		found->access = access_of_nobody();

	AUTO_FREE char *mapped = easprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task, owner->start, owner->end);
	AUTO_FREE char *program = easprintf("/proc/%d/exe", task);
	const bool has_symfs = wanted->symfs && *wanted->symfs;
	AUTO_FREE char *copy = easprintf("%s%s", has_symfs ? wanted->symfs : "", wanted->path);
	const struct {
		const char *path;
		int root_fd;
		enum proof proof;
	} candidates[] = {
		{ mapped, OUR_ROOT, BY_MAPPING },
		{ program, OUR_ROOT, BY_MAPPING },
		{ wanted->path, found->root_fd, BY_IDENTITY },
		{ wanted->path, OUR_ROOT, BY_IDENTITY },
		{ copy, has_symfs ? OUR_ROOT : -1, BY_IDENTITY },
	};
	enum dso_error error = DSO_ERROR_GONE;

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && error != DSO_ERROR_NONE; i++) {
		const enum dso_error result = candidates[i].root_fd == -1
		                                      ? DSO_ERROR_GONE
		                                      : try_path(wanted, candidates[i].root_fd, candidates[i].path,
		                                                 candidates[i].proof, found);

		if (result != DSO_ERROR_GONE && !(result && dso_error_is_transient(error)))
			error = result;
	}
	found->is_in_our_root = !error && found->access.is_confined && is_in_our_root(wanted->path, found->fd);
	return error;
}

bool locate_saved(const char *path, struct located_file *known, const char *symfs)
{
	AUTO_FREE char *below = easprintf("%s/%s", symfs, path), *bare = easprintf("%s%s", symfs, strrchr(below, '/'));
	const char *const paths[] = { path, below, bare };
	struct stat status;

	for (size_t i = 0; i < (*symfs ? ARRAY_SIZE(paths) : 1); i++) {
		AUTO_CLOSE int fd = access_open_own(OUR_ROOT, paths[i], &status);
		AUTO_ELF Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
		const struct build_id id = elf ? elf_file_build_id(elf) : (struct build_id){ 0 };

		if (elf && memcmp(&id, &known->build_id, sizeof(id)) == 0 &&
		    (id.size || locate_stamp(fd) == known->stamp)) {
			known->fd = take_fd(&fd);
			known->access = access_of_owner(&status);
			return true;
		}
	}
	return false;
}
