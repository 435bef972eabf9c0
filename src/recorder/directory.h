/*
 * The recorder's folder. Each interval is a file in the folder itself, and each level of merged files has a folder in
 * it. A file gets its name once it is whole and on the disk. Only files that have the recorder's id are ever removed.
 *
 * One thread changes the directory. Another may call directory_open_after.
 */
#pragma once

#include <pthread.h>

#include "src/file/folder/recorded_name.h"
#include "src/profile/archive/archive.h"

enum {
	LEVEL_COUNT = 10
};

/* A file of a level has the intervals of one period. Periods are multiples of their length since 1970, in UTC. */
struct level {
	const char *folder;
	uint64_t period_ns; /* 0 for the level of single intervals */
};

extern const struct level directory_levels[LEVEL_COUNT];

struct kept_file {
	struct recorded_name name;
	uint64_t bytes; /* on the disk */
	uint32_t level;
};

typedef VECTOR(struct kept_file) kept_file_vector;

struct directory {
	const char *path;
	int fd, lock_fd;
	uint64_t id;
	pthread_mutex_t mutex;               /* guards changes to `fd` and `files` */
	kept_file_vector files[LEVEL_COUNT]; /* in the order of their serial numbers */
};

/* Creates the folder if need be, and locks it. `path` is borrowed. Call directory_deinit even after a failure. */
MUST_CHECK bool directory_init(struct directory *directory, const char *path, struct error *error);
void directory_deinit(struct directory *directory);

/* Returns the file with the highest serial number at this level or above, or NULL. */
const struct kept_file *directory_newest(const struct directory *directory, uint32_t level);

/* Writes the intervals from `first` to `last`. On failure nothing is left behind. */
MUST_CHECK bool directory_write(struct directory *directory, uint32_t level, uint64_t first, uint64_t last,
                                const struct archive *archive, struct error *error);

/* Returns NULL on failure, with an error that names the file. */
struct archive *directory_read(const struct directory *directory, const struct kept_file *file, struct error *error);

void directory_remove(struct directory *directory, uint32_t level, size_t index);

/* Opens the finest file that has the first of the intervals after this one, and none before. Returns -1 for none. */
int directory_open_after(struct directory *directory, uint64_t serial, struct kept_file *file);

/* Opens or creates a file of the recorder's own state, for reading and writing. Returns -1 on failure. */
int directory_open_state(struct directory *directory, const char *name, struct error *error);
