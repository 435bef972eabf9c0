/* What a worker does for the annotation cache: it finds the lines of some addresses of one DSO, and lists one function.
 */
#pragma once

#include <stdatomic.h>

#include "symbols/annotate/listing.h"
#include "symbols/dso/dso.h"
#include "symbols/dwarf/lines.h"
#include "symbols/find/debug_search.h"
#include "symbols/search.h"

enum annotation_stage {
	STAGE_WAITING,
	STAGE_DEBUG_INFO,
	STAGE_LINES
};

/* A copy of all that is needed to reach a DSO's file. */
struct dso_file {
	enum dso_kind kind;
	char *path;
	struct file_identity identity;
	struct mapping_owner owner;
	uint64_t mapped_ns;
	struct located_file file; /* with descriptors of its own, or -1 */
	struct search_paths search;
	bool is_saved, has_code;  /* the second: the offsets of a saved DSO are those of a file */
	enum dso_error dso_error; /* why its file or its debug information could not be opened */
};

struct found_srcline {
	uint64_t offset, address;
	struct srcline srcline;
};

struct annotation_job {
	struct dso_file subject;
	int fetched_fd; /* what debuginfod gave, or -1 */
	uint64_t kernel_text_start;
	struct line_reader *reader; /* lent by the DSO, and given back; NULL if none is open */
	bool has_no_lines;          /* it has been found out, now or before */
	_Atomic enum annotation_stage stage;

	VECTOR(struct found_srcline) srclines; /* to fill in */
	struct strings strings;

	/* If the listing has a size, it is to be made. */
	struct listing listing;
	enum syntax syntax;
	char *fleeting_name; /* of a function of a module or of BPF, which may have gone; else NULL */
	char *debug_remedy;
	uint64_t dump_offset; /* of generated code in the jitdump that is the subject's path; 0 to read the process */
	bool is_overwritten;  /* generated code whose place other code has taken */
};

void dso_file_init(struct dso_file *subject, const struct dso *dso, const struct search_paths *search);
void dso_file_deinit(struct dso_file *subject);

/* Worker. Makes sure that the file is open, and still the one that was mapped. */
bool dso_file_open(struct dso_file *subject);

/* For its debug files, once it is open. */
struct debug_search dso_file_search(const struct dso_file *subject, bool (*is_useful)(Elf *candidate));

void annotation_job_run(struct annotation_job *study);
void annotation_job_deinit(struct annotation_job *study);
