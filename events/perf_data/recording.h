/*
 * Reads a perf.data recording, and delivers the same sample batches as the readers do when sampling live. Records are
 * stored in the order in which perf emptied its rings, so they are buffered until all earlier records have been read.
 */
#pragma once

#include "events/perf_data/header.h"
#include "events/reader/sample_batch.h"
#include "src/base/notice.h"

struct recording;

/*
 * Opens a recording, reads up to the first sample and appends the recording's events to `events`. It takes ownership of
 * `fd`, which is a file, a pipe or a directory of perf record --threads. If that directory was extracted from an
 * archive, `parts` has the descriptors of data.0, data.1 and so on; otherwise `parts` is empty. Once more than
 * `max_buffered_bytes` are buffered, records are flushed before their order is certain.
 */
struct recording *recording_open(int fd, const id_vector *parts, size_t max_buffered_bytes, event_vector *events,
                                 struct error *error);
void recording_close(struct recording *recording);

const struct perf_header *recording_header(const struct recording *recording);

/* Returns how to decode the recording's hardware trace, or NULL. */
const struct trace_config *recording_trace(const struct recording *recording);

/* Returns when the recording was last modified, on CLOCK_REALTIME. */
uint64_t recording_written_ns(const struct recording *recording);

/* Reads until some records can be flushed with recording_take. Returns false once the whole recording has been read. */
bool recording_read(struct recording *recording);

/* Returns the time span of the samples that can be flushed or have been. It is empty if there are none yet. */
struct span recording_span(const struct recording *recording);

/* Flushes the records whose order is settled, and returns the batch, which the recording still owns. */
struct sample_batch *recording_take(struct recording *recording, struct grid grid);

/* Returns the number of bytes read, and sets `*size` to the total, or to 0 for a pipe. */
uint64_t recording_progress(const struct recording *recording, uint64_t *size);

/* Returns whether the samples have timestamps. If not, each record is dated a nanosecond after the previous one. */
bool recording_has_times(const struct recording *recording);

/* Adds notices about what was wrong with the recording. Call it after the recording has been read. */
void recording_add_notices(const struct recording *recording, notice_vector *notices);
