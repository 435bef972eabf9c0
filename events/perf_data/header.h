/* What a recording says of itself: in the header and the sections of a file, or in the first records of a pipe. */
#pragma once

#include "events/event.h"
#include "events/perf_data/stream.h"
#include "events/record/record.h"
#include "src/base/intern.h"

struct recorded_attr {
	struct perf_event_attr attr;
	struct record_layout layout;
	const char *name; /* NULL if the recording has none */
	uint32_t group;   /* the place of its leader plus one; 0 for none */
	bool is_event;    /* its samples count, for source.event */
};

struct perf_header {
	VECTOR(struct recorded_attr) attrs;
	struct map counters;  /* which attr each id has */
	struct map build_ids; /* by path */
	struct strings strings;
	const char *host, *release; /* empty if they are not known */
	enum machine machine;
	enum cpu_vendor vendor;
	uint32_t cpu_count;
	id_vector sockets;
	uint64_t clock_ns, calendar_ns; /* one moment on the samples' clock and on the calendar's; or 0 */
	uint64_t last_sample_ns;        /* 0 if it does not say */
	bool is_simpleperf, is_directory;
	char_vector symbols[2]; /* simpleperf's, in its first form and in its second */
	char_vector kallsyms;   /* that it has copied */

	uint64_t data_size; /* SIZE_UNKNOWN for a pipe, and for a file that was never finished */
	bool is_pipe, lacks_end;
	bool is_too_large; /* it has more attrs or ids than were kept */
};

/* Whether these first bytes, of which there may be fewer than eight, are those of any form of perf.data. */
bool perf_header_matches(const void *bytes, size_t size);

/*
 * Leaves the descriptor where the records begin. A file that cannot seek is copied first, and `*fd` is then the copy.
 * It needs perf_header_deinit whether or not it succeeds.
 */
MUST_CHECK bool perf_header_read(struct perf_header *header, int *fd, struct error *error);
void perf_header_deinit(struct perf_header *header);

/* Takes what one of the tool's own records has to add. */
void perf_header_take(struct perf_header *header, const struct perf_event_header *record);

/* Call once the events have been named. */
MUST_CHECK bool perf_header_check_limits(const struct perf_header *header, struct error *error);

/* The attr of the counter with this id; NULL if there is none. */
struct recorded_attr *perf_header_attr(const struct perf_header *header, uint64_t id);

/* Its size is 0 if the recording has none for the path, or more than one. */
struct build_id perf_header_build_id(const struct perf_header *header, const char *path);

/* For perf_features.c. The first cuts a name that is past the limit. */
const char *perf_header_keep(struct perf_header *header, const char *name);
void perf_header_add_id(struct perf_header *header, uint64_t id, size_t attr);
void perf_header_add_build_id(struct perf_header *header, uint16_t misc, struct cursor body);
bool perf_feature_is_used(uint64_t feature);
void perf_feature_read(struct perf_header *header, uint64_t feature, struct cursor bytes);

/* In perf_tracing.c. They name only the events that have no name yet. */
void perf_header_name_tracepoint(struct perf_header *header, uint64_t id, const char *name);
void perf_header_read_tracing_data(struct perf_header *header, struct cursor bytes);
