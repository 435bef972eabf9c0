/* Finds the saved profiles in the files and folders that the user has named, and notices when those folders change. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"
#include "src/file/folder/recorded_name.h"

enum {
	MAX_LISTED_FILES = 500000
};

struct listed_file {
	char *path;
	uint64_t identity; /* changes when the file is replaced */
	uint64_t bytes;
	bool is_recorded;
	struct recorded_name name; /* for another file, the index fills this in from its content */
};

struct listed_folder {
	char *path;
	uint64_t changed_ns;
};

/* A zeroed list is empty. */
struct file_list {
	VECTOR(struct listed_file) files;
	VECTOR(struct listed_folder) folders;
};

/* Returns whether the path is a folder, and not the kind that perf record writes. */
bool file_list_is_folder(const char *path);

/*
 * Of a folder it takes the files that are named like pprof files, also from the folders in it. Of a recorder's folder
 * it takes only the recorder's own. Call file_list_deinit whether or not this succeeds.
 */
MUST_CHECK bool file_list_read(struct file_list *list, const string_vector *paths, struct error *error);
void file_list_deinit(struct file_list *list);

bool file_list_has_changed(const struct file_list *list);
