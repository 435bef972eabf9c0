/*
 * A perf.data recording as a source of the records that the rings give live. It has them in the order in which perf
 * emptied its rings, so they are held until all that is earlier has come.
 */
#pragma once

#include "events/perf_data/header.h"
#include "events/reader/sample_batch.h"
#include "src/base/notice.h"

struct recording;

/*
 * Takes over the descriptor, of a file, a pipe or perf's directory, and reads up to the first sample. Beyond
 * `most_held_bytes` it gives records out before it is sure of their order. `parts` has descriptors of data.0 and so on
 * if that directory has come out of an archive, and is else empty.
 */
struct recording *recording_open(int fd, const id_vector *parts, size_t most_held_bytes, event_vector *events,
                                 struct error *error);
void recording_close(struct recording *recording);

const struct perf_header *recording_header(const struct recording *recording);

/* When it was last written to, on the calendar's clock. */
uint64_t recording_written_ns(const struct recording *recording);

/* Reads on until some records are ripe. False once all have been taken. */
bool recording_read(struct recording *recording);

/* The times of the samples that are ripe or have been taken; none if there are none yet. */
struct span recording_span(const struct recording *recording);

/* Counts the ripe samples, and gives the batch, which is complete as far as they go. */
struct sample_batch *recording_take(struct recording *recording, struct grid grid);

/* The bytes that have been read, and that there are; the second is 0 for a pipe. */
uint64_t recording_progress(const struct recording *recording, uint64_t *size);

/* Whether its samples say when they were taken. If not, each counts as a nanosecond after the last. */
bool recording_has_times(const struct recording *recording);

/* What was wrong with it, once it has been read. */
void recording_add_notices(const struct recording *recording, notice_vector *notices);
