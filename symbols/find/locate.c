#include "symbols/find/locate.h"

#include <errno.h>
#include <inttypes.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "symbols/find/debuginfod.h"
#include "symbols/parse/elf_calls.h"

static bool is_same_inode(const struct held_status *status, const struct file_identity *identity)
{
	return status->stat.st_ino == identity->inode &&
	       (status->stat.st_dev == identity->device || status->has_other_device);
}

static bool is_after(struct timespec file_time, uint64_t monotonic_ns)
{
	const uint64_t real_now = clock_read_ns(CLOCK_REALTIME), time = timespec_ns(file_time);

	/* A time in the future comes from another clock, and says nothing. */
	return time <= real_now && real_now - time < now_ns() - monotonic_ns;
}

static uint64_t stamp_of(const struct stat *status)
{
	return hash_word(timespec_ns(status->st_mtim), (uint64_t)status->st_size);
}

uint64_t locate_stamp(const struct held_file *file)
{
	struct stat status;

	return file && held_file_stat(file, &status) ? stamp_of(&status) : 0;
}

enum proof {
	BY_IDENTITY,
	BY_MAPPING, /* the path leads through the mapping itself, so the inode cannot be a reused one */
	BY_RECORDED_IDENTITY,
	BY_USER_CHOICE
};

/* A recording may be old enough for the inode to have been used again. */
static bool has_changed(const struct held_file *file, const struct wanted_file *wanted, enum proof proof)
{
	const struct stat *const status = &held_file_status(file)->stat;
	uint32_t generation;

	if (proof != BY_RECORDED_IDENTITY)
		return is_after(status->st_ctim, wanted->mapped_ns) &&
		       (proof != BY_MAPPING || is_after(status->st_mtim, wanted->mapped_ns));
	return timespec_ns(status->st_ctim) > wanted->origin.calendar_ns ||
	       (wanted->identity.generation && held_file_generation(file, &generation) &&
	        generation != (uint32_t)wanted->identity.generation);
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

	const size_t length = held_file_read(file->file, page, sizeof(page), 0);
	return hash_word(hash_bytes(hash_bytes(0, inode, sizeof(inode)), page, length), (uint64_t)status->st_size);
}

static enum dso_error check_identity(const struct held_file *file, const struct build_id *id,
                                     const struct wanted_file *wanted, enum proof proof)
{
	if (proof == BY_USER_CHOICE)
		return DSO_ERROR_NONE;
	if (wanted->identity.build_id.size)
		return build_id_equals(id, &wanted->identity.build_id) ? DSO_ERROR_NONE : DSO_ERROR_GONE;
	if (!is_same_inode(held_file_status(file), &wanted->identity))
		return DSO_ERROR_GONE;
	return has_changed(file, wanted, proof) ? DSO_ERROR_CHANGED : DSO_ERROR_NONE;
}

/* A file that has made its parser fail has no build id, and so cannot be told from another. */
static enum dso_error try_file(const struct wanted_file *wanted, struct held_file *file, enum proof proof,
                               struct located_file *found)
{
	const struct stat *const status = &held_file_status(file)->stat;

	errno = 0;

	const struct elf_summary summary = parse_summary(file);
	const enum dso_error failure =
		summary.build_id.size ? DSO_ERROR_NONE : dso_error_of_errno(errno, DSO_ERROR_NONE);
	const enum dso_error error = failure ? failure : check_identity(file, &summary.build_id, wanted, proof);
	if (error)
		return error;
	found->start = 0;
	found->file =
		summary.features ? held_file_dup(file) : parse_embedded(file, wanted->identity.offset, &found->start);
	if (!found->file)
		return dso_error_of_errno(errno, DSO_ERROR_NOT_ELF);
	found->build_id = summary.features ? summary.build_id : parse_summary(found->file).build_id;
	found->content_id = content_id_of(found, status);
	found->stamp = stamp_of(&held_file_status(found->file)->stat);
	found->is_unproven = proof == BY_USER_CHOICE;

	/* The task may by now be another program, and a more privileged one. */
	if (proof != BY_MAPPING && status->st_uid)
		found->access = limited_to_owner(found->access, status);
	return DSO_ERROR_NONE;
}

/* `root` is NULL for ptop's own. */
static enum dso_error try_path(const struct wanted_file *wanted, const struct held_file *root, const char *path,
                               enum proof proof, struct located_file *found)
{
	AUTO_HELD struct held_file *file = held_file_open(OWN_ACCESS, root, path);

	if (file)
		return try_file(wanted, file, proof, found);
	return errno == EACCES && proof != BY_MAPPING ? DSO_ERROR_DENIED : dso_error_of_errno(errno, DSO_ERROR_GONE);
}

static struct held_file *open_root(int32_t task)
{
	AUTO_FREE char *path = easprintf("/proc/%d/root", task);

	return held_file_open_root(path);
}

struct held_file *locate_root(const struct mapping_owner *owner)
{
	struct held_file *const root = open_root(owner->tid);

	return root || owner->tid == owner->pid ? root : open_root(owner->pid);
}

bool locate_access(int32_t task, const struct held_file *root, struct access *access)
{
	return access_of_task(task, root && !held_file_status(root)->is_our_root, access);
}

struct held_file *locate_open_path(const struct located_file *from, const char *path)
{
	if (from->root || !from->access.is_confined)
		return held_file_open(&from->access, from->root, path);
	errno = ENOENT;
	return NULL;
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

	*found = (struct located_file){ 0 };

	enum dso_error error = id->size || (wanted->origin.may_be_this_host && wanted->identity.inode)
	                               ? try_path(wanted, NULL, wanted->path, BY_RECORDED_IDENTITY, found)
	                               : DSO_ERROR_UNPROVEN;
	list_copies(wanted, &paths);
	vector_for_each(path, &paths)
		if (error && !try_path(wanted, NULL, *path, id->size ? BY_RECORDED_IDENTITY : BY_USER_CHOICE, found))
			error = DSO_ERROR_NONE;
	string_vector_deinit(&paths);

	AUTO_HELD struct held_file *fetched =
		error && id->size && debuginfod_is_configured() ? debuginfod_fetch(id, FETCH_PROGRAM) : NULL;
	if (fetched)
		error = try_file(wanted, fetched, BY_RECORDED_IDENTITY, found);
	if (error == DSO_ERROR_GONE || error == DSO_ERROR_CHANGED)
		return id->size ? DSO_ERROR_ELSEWHERE : DSO_ERROR_UNPROVEN;
	return error;
}

/* This holds for the program of a daemon that has called chroot since it started. */
static bool is_in_our_root(const char *path, const struct held_file *file)
{
	AUTO_HELD struct held_file *here = held_file_open(OWN_ACCESS, NULL, path);
	const struct stat *const mapped = &held_file_status(file)->stat;

	return here && held_file_status(here)->stat.st_dev == mapped->st_dev &&
	       held_file_status(here)->stat.st_ino == mapped->st_ino;
}

enum dso_error locate_running(const struct wanted_file *wanted, struct located_file *found)
{
	const struct mapping_owner *const owner = &wanted->owner;
	int32_t task = owner->tid; /* first, as /proc has nothing under a main thread that has exited */

	*found = (struct located_file){ .root = open_root(task) };
	if (!found->root)
		found->root = open_root(task = owner->pid);
	if (!found->root && dso_error_of_errno(errno, DSO_ERROR_NONE))
		return dso_error_of_errno(errno, DSO_ERROR_NONE);
	if (!locate_access(task, found->root, &found->access) && !wanted->origin.is_own_command)
		found->access = access_of_nobody();

	AUTO_FREE char *mapped = easprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task, owner->start, owner->end);
	AUTO_FREE char *program = easprintf("/proc/%d/exe", task);
	const bool has_symfs = wanted->symfs && *wanted->symfs;
	AUTO_FREE char *copy = easprintf("%s%s", has_symfs ? wanted->symfs : "", wanted->path);
	const struct {
		const char *path;
		const struct held_file *root;
		enum proof proof;
	} candidates[] = {
		{ mapped, NULL, BY_MAPPING },
		{ program, NULL, BY_MAPPING },
		{ found->root ? wanted->path : NULL, found->root, BY_IDENTITY },
		{ wanted->path, NULL, BY_IDENTITY },
		{ has_symfs ? copy : NULL, NULL, BY_IDENTITY },
	};
	enum dso_error error = DSO_ERROR_GONE;

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && error != DSO_ERROR_NONE && !dso_error_is_of_parser(error);
	     i++) {
		const enum dso_error result =
			!candidates[i].path
				? DSO_ERROR_GONE
				: try_path(wanted, candidates[i].root, candidates[i].path, candidates[i].proof, found);

		if (result != DSO_ERROR_GONE && !(result && dso_error_is_transient(error)))
			error = result;
	}
	found->is_in_our_root = !error && found->access.is_confined && is_in_our_root(wanted->path, found->file);
	return error;
}

bool locate_saved(const char *path, struct located_file *known, const char *symfs)
{
	AUTO_FREE char *below = easprintf("%s/%s", symfs, path), *bare = easprintf("%s%s", symfs, strrchr(below, '/'));
	const char *const paths[] = { path, below, bare };

	for (size_t i = 0; i < (*symfs ? ARRAY_SIZE(paths) : 1); i++) {
		AUTO_HELD struct held_file *file = held_file_open(OWN_ACCESS, NULL, paths[i]);
		const struct elf_summary summary = parse_summary(file);

		if (summary.features && memcmp(&summary.build_id, &known->build_id, sizeof(known->build_id)) == 0 &&
		    (summary.build_id.size || locate_stamp(file) == known->stamp)) {
			known->access = access_of_owner(&held_file_status(file)->stat);
			known->file = held_file_take(&file);
			return true;
		}
	}
	return false;
}
