/*
 * The index knows what times the files of a folder cover, and which files repeat others in more detail. A file that
 * no other contains is a root. Of the roots it has read the events and the history. Times are on CLOCK_REALTIME.
 */
#pragma once

#include "src/file/folder/file_list.h"
#include "src/profile/archive/archive.h"

/* What has been read of a file. */
struct file_facts {
	uint64_t identity;
	char *failure; /* why it cannot be read; NULL if it can */
	struct recorded_name name;
	uint64_t host, interval_ns;
	uint32_t event;         /* its sort event; as those of the history, an id in index.facts */
	struct history history; /* kept only while the file is a root */
	bool is_read, is_listed;
};

struct indexed_file {
	const struct listed_file *listed;
	size_t end; /* the files that it contains follow it, up to this index */
};

struct folder_index {
	const string_vector *paths;
	struct file_list list;
	VECTOR(struct indexed_file) files; /* those that can be read, as far as is known */
	VECTOR(const struct listed_file *) damaged;
	struct map known;      /* struct file_facts */
	struct archive *facts; /* the events and metrics of all files; the interval and sort event of the newest */
	struct span span;
	size_t host_count;
	bool is_stale, shows_progress;
};

#define folder_index_for_each_root(file, index)                                                                        \
	for (const struct indexed_file *file = (index)->files.items;                                                   \
	     file && file < (index)->files.items + (index)->files.count; file = (index)->files.items + file->end)

/* Fails unless a file can be read. `paths` is borrowed. Call folder_index_deinit even after a failure. */
MUST_CHECK bool folder_index_init(struct folder_index *index, const string_vector *paths, struct error *error);
void folder_index_deinit(struct folder_index *index);

/* Lists the files anew if any has come, gone or failed, and returns whether so. Pointers to files become invalid. */
bool folder_index_refresh(struct folder_index *index);

const struct file_facts *folder_index_facts_of(const struct folder_index *index, const struct listed_file *file);

/* Reads a whole file. If it returns NULL, the next refresh leaves the file out. */
struct archive *folder_index_read(struct folder_index *index, const struct listed_file *file);
