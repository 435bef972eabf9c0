/*
 * Opens the files that hold a recording's records. Usually there is one file or pipe, but perf record --threads writes
 * a directory with the header in "data" and one more file, "data.N", for each of its threads.
 */
#pragma once

#include <errno.h>

#include "events/perf_data/header.h"

struct data_file {
	struct perf_stream *stream;
	uint64_t time_ns; /* how far the file has been read */
	int code;         /* the errno when the stream ended */
};

/* A zeroed struct is empty. */
struct data_files {
	VECTOR(struct data_file) all; /* the first has the header */
	uint64_t size;                /* the bytes of records in all files; 0 for a pipe */
	uint64_t written_ns;          /* when the first file was last modified, on CLOCK_REALTIME */
};

/* Opens the files and reads `header`. `given_fd` and `parts` are as for recording_open. Deinit both even on failure. */
MUST_CHECK bool data_files_open(struct data_files *files, struct perf_header *header, int given_fd,
                                const id_vector *parts, struct error *error);
void data_files_deinit(struct data_files *files);

/* Returns the file to read next, which is the one that is furthest behind, or NULL if all have ended. */
struct data_file *data_files_choose(const struct data_files *files);

/* Returns the file's next record, which is valid until the next call, or NULL at the end. */
static inline const struct perf_event_header *data_file_next(struct data_file *file)
{
	const struct perf_event_header *const record = perf_stream_next(file->stream);

	file->code = record || file->code ? file->code : errno;
	return record;
}

/* Notes that a file has been read up to this time. The first file always counts as furthest behind. */
void data_files_advance(struct data_files *files, struct data_file *file, uint64_t time_ns);

/* Returns the number of bytes read from all files. */
uint64_t data_files_offset(const struct data_files *files);

/* Returns a phrase on why a file ended early, such as "is cut short", or NULL if none did. The caller frees it. */
char *data_files_explain_end(const struct data_files *files);
