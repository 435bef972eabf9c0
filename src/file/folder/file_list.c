#include "src/file/folder/file_list.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "src/report/output_format.h"

enum {
	MAX_DEPTH = 4
};

/* A folder can change again within one tick of the clock that stamps it. */
#define STAMP_GRAIN_NS (50 * MILLISECOND)

bool file_list_is_folder(const char *path)
{
	AUTO_FREE char *data = easprintf("%s/data", path), *lock = easprintf("%s/" RECORDER_LOCK_NAME, path);
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
	       (stat(data, &status) || !S_ISREG(status.st_mode) || stat(lock, &status) == 0);
}

static uint64_t changed_ns_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : timespec_ns(status.st_mtim);
}

static void add_file(struct file_list *list, const char *path, const struct stat *status)
{
	struct listed_file file = { .path = estrdup(path),
		                    .identity = hash_string(
					    hash_word(timespec_ns(status->st_mtim), (uint64_t)status->st_size), path),
		                    .bytes = (uint64_t)status->st_size };

	file.is_recorded = recorded_name_parse(basename(path), &file.name);
	vector_push(&list->files, file);
}

static bool is_wanted(const char *name, bool is_of_recorder)
{
	size_t stem_length;
	const struct output_format *const format = output_format_of_path(name, &stem_length);
	struct recorded_name ignored;

	return is_of_recorder ? recorded_name_parse(name, &ignored) : format && format->wants_archive;
}

/* What vanishes meanwhile is no error, as a recorder removes files all the time. */
static bool add_folder(struct file_list *list, const char *path, uint32_t depth, bool is_of_recorder,
                       struct error *error)
{
	const uint64_t changed_ns = changed_ns_of(path);
	AUTO_CLOSEDIR DIR *folder = opendir(path);
	struct stat status;

	if (!folder)
		return (depth && (errno == ENOENT || strcmp(basename(path), "lost+found") == 0)) ||
		       FAIL(error, ERROR_SYSTEM, "cannot open %s: %m", path);
	vector_push(&list->folders,
	            (struct listed_folder){ estrdup(path), clock_read_ns(CLOCK_REALTIME) - changed_ns < STAMP_GRAIN_NS
	                                                           ? NEVER
	                                                           : changed_ns });
	is_of_recorder |= faccessat(dirfd(folder), RECORDER_LOCK_NAME, F_OK, 0) == 0;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		AUTO_FREE char *inner =
			easprintf("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", entry->d_name);

		if (*entry->d_name == '.' || fstatat(dirfd(folder), entry->d_name, &status, 0))
			continue;
		if (S_ISREG(status.st_mode) && is_wanted(entry->d_name, is_of_recorder))
			add_file(list, inner, &status);
		if (list->files.count + list->folders.count > MAX_LISTED_FILES)
			return FAIL(error, ERROR_SYSTEM, "cannot open %s: the limit is %d files and folders", path,
			            MAX_LISTED_FILES);
		if (S_ISDIR(status.st_mode) && depth < MAX_DEPTH &&
		    !add_folder(list, inner, depth + 1, is_of_recorder, error))
			return false;
	}
	return true;
}

bool file_list_read(struct file_list *list, const string_vector *paths, struct error *error)
{
	struct stat status;

	*list = (struct file_list){ 0 };
	vector_for_each(path, paths) {
		if (stat(*path, &status))
			return FAIL(error, ERROR_SYSTEM, "cannot open %s: %m", *path);
		if (S_ISREG(status.st_mode))
			add_file(list, *path, &status);
		else if (!add_folder(list, *path, 0, false, error))
			return false;
	}
	return true;
}

void file_list_deinit(struct file_list *list)
{
	vector_for_each(file, &list->files)
		free(file->path);
	vector_for_each(folder, &list->folders)
		free(folder->path);
	vector_deinit(&list->files);
	vector_deinit(&list->folders);
}

bool file_list_has_changed(const struct file_list *list)
{
	vector_for_each(folder, &list->folders)
		if (changed_ns_of(folder->path) != folder->changed_ns)
			return true;
	return false;
}
