/*
 * Keeps the files of DSOs open, as they may be deleted before they are annotated. An open file keeps its mount busy and
 * its disk space in use, so when its program has ended, a copy in memory replaces it. Collector only.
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

/* Returns whether the task of `use` still runs, and still has the DSO mapped at that address. */
typedef bool dso_is_running_function(void *context, const struct dso *dso, const struct dso_use *use);

struct open_file {
	struct located_file located; /* its files are NULL while it is closed */
	struct dso_job job;          /* the first member of the job that will copy the file */
	struct dso_use use;
	bool was_used; /* since `used_ns` */
	uint64_t used_ns;
	size_t copied_bytes; /* the size of the copy in memory; 0 for the original file */
	bool is_being_copied;
};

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

/* Copies `located` into the file. With `keeps_open`, it also takes over the open files. */
void open_file_set(struct open_file *file, struct located_file *located, bool keeps_open);

/* Starts to track an open file. At the limit, the file that has gone longest without samples is closed. */
void open_files_add(struct open_files *files, struct open_file *file, struct dso_job job);

/* Closes the file, if open_files_add has added it. */
void open_files_close(struct open_files *files, const struct open_file *file);

/* Starts to copy the files whose programs have ended. Call it several times a second. */
void open_files_release(struct open_files *files, dso_is_running_function *is_running, void *context);
