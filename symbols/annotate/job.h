/*
 * The worker's side of the annotation cache. A job finds the source lines of some addresses of one DSO, and builds the
 * listing of at most one function.
 */
#pragma once

#include "symbols/annotate/line_parser.h"
#include "symbols/annotate/listing.h"
#include "symbols/dso/dso_file.h"
#include "symbols/dwarf/lines.h"

enum annotation_stage {
	STAGE_WAITING,
	STAGE_DEBUG_INFO,
	STAGE_LINES
};

struct found_srcline {
	uint64_t offset, address;
	struct srcline srcline;
};

/* The cache fills in what is wanted, and the worker the rest. */
struct annotation_job {
	struct dso_file *file;
	struct held_file *downloaded; /* the debug file that debuginfod gave, or NULL */
	struct line_parser *parser;   /* lent by the cache, and given back; NULL if none is open */
	bool has_no_lines;            /* as this job or an earlier one has found */
	_Atomic enum annotation_stage stage;

	VECTOR(struct found_srcline) srclines;
	struct strings strings; /* holds the text of `srclines` */

	struct listing listing; /* is built if its size is not 0 */
	enum syntax syntax;
	char *lines_remedy;
};

void annotation_job_run(struct annotation_job *job);
void annotation_job_deinit(struct annotation_job *job);
