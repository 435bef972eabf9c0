/* Parses the feature sections, in which perf and simpleperf describe the machine, its files and the events. */
#pragma once

#include "events/perf_data/attrs.h"

struct perf_sections {
	char host[MAX_RECORDED_NAME + 1], release[MAX_RECORDED_NAME + 1]; /* empty if unknown */
	char cpu_id[64];                                                  /* likewise */
	enum machine machine;
	enum cpu_vendor vendor;
	uint32_t cpu_count;
	id_vector sockets;              /* the socket of each CPU, or -1 */
	uint64_t clock_ns, calendar_ns; /* one moment on the samples' clock and on CLOCK_REALTIME; 0 if unknown */
	uint64_t last_sample_ns;        /* 0 if unknown */
	struct map build_ids;           /* by the hash of the path */
	bool is_simpleperf;
	bool is_cpu_wide;       /* simpleperf has recorded all tasks */
	bool is_directory;      /* perf record --threads wrote more records to other files */
	char_vector symbols[2]; /* simpleperf's symbol tables: its sections FILE and FILE2 */
};

void perf_sections_init(struct perf_sections *sections);
void perf_sections_deinit(struct perf_sections *sections);

/* Returns whether perf_sections_read uses the section with this feature number. */
bool perf_feature_is_used(uint64_t feature);

/* Parses one section. A section that describes events names or groups the attrs in `attrs`. */
void perf_sections_read(struct perf_sections *sections, struct recorded_attrs *attrs, uint64_t feature,
                        struct cursor bytes);

/* Adds the build id of one record, which comes from the build id section or is a RECORD_BUILD_ID. */
void perf_sections_add_build_id(struct perf_sections *sections, uint16_t misc, struct cursor body);

/* Returns the build id of a path. Its size is 0 if the recording has none for the path, or has several. */
struct build_id perf_sections_build_id(const struct perf_sections *sections, const char *path);
