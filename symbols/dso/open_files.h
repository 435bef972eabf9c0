/*
 * Keeps the files of DSOs within reach, as they may be deleted before they are annotated. A file stays open while its
 * program runs. After that it would keep its mount busy and its space in use, so a copy in memory takes its place.
 * Collector only.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/dso/loader.h"
#include "symbols/find/locate.h"

struct dso;

/* The latest sample or frame in a DSO. */
struct dso_use {
	uint64_t address;
	int32_t pid, tid;
};

/* Whether the task of that sample still runs, and still has the DSO mapped there. */
typedef bool dso_is_running_function(void *context, const struct dso *dso, const struct dso_use *use);

struct open_file {
	struct located_file located; /* its descriptors are -1 while it is not open */
	struct dso_job job;          /* the start of the job that will copy it */
	struct dso_use use;
	bool was_used; /* since `used_ns` */
	uint64_t used_ns;
	size_t copied_bytes; /* if it is a copy in memory; else 0 */
	bool is_being_copied;
};

#define OPEN_FILE_NONE ((struct open_file){ .located = { .fd = -1, .root_fd = -1 } })

struct open_files {
	VECTOR(struct open_file *) all;
	size_t limit;
	size_t copied_bytes;
};

void open_files_init(struct open_files *files);

static inline void open_file_note_use(struct open_file *file, struct dso_use use)
{
	file->use = use;
	file->was_used = true;
}

/* Remembers what `located` says of the file. Unless `keeps_open` is false, it takes over the descriptors too. */
void open_file_set(struct open_file *file, struct located_file *located, bool keeps_open);

/* Puts a file that has descriptors under the limits. The one that has gone longest without samples may be closed. */
void open_files_add(struct open_files *files, struct open_file *file, struct dso_job job);

/* Has a worker close the file, if it was added. */
void open_files_close(struct open_files *files, const struct open_file *file);

/* Starts to copy the files whose programs have ended. Call it several times a second. */
void open_files_release(struct open_files *files, dso_is_running_function *is_running, void *context);
