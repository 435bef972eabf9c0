/* What a worker does for the inspector: it finds the lines of some addresses of one image, and lists one function. */
#pragma once

#include <stdatomic.h>

#include "symbols/debug_search.h"
#include "symbols/image.h"
#include "symbols/lines.h"
#include "symbols/listing.h"
#include "symbols/search.h"

enum study_stage {
	STAGE_WAITING,
	STAGE_DEBUG_INFO,
	STAGE_LINES
};

/* A copy of all that is needed to reach an image's file. */
struct study_subject {
	enum image_kind kind;
	char *path;
	struct file_identity identity;
	struct witness witness;
	uint64_t mapped_ns;
	struct located_file file; /* with descriptors of its own, or -1 */
	struct search_paths search;
	bool is_saved, has_code; /* the second: the offsets of a saved image are those of a file */
	enum trouble trouble;    /* why its file or its debug information could not be opened */
};

struct found_site {
	uint64_t offset, address;
	struct site site;
};

struct study {
	struct study_subject subject;
	int fetched_fd; /* what debuginfod gave, or -1 */
	uint64_t kernel_text_start;
	struct line_reader *reader; /* lent by the image, and given back; NULL if none is open */
	bool has_no_lines;          /* it has been found out, now or before */
	_Atomic enum study_stage stage;

	VECTOR(struct found_site) sites; /* to fill in */
	struct strings strings;

	/* If the listing has a size, it is to be made. */
	struct listing listing;
	enum syntax syntax;
	char *fleeting_name; /* of a function of a module or of BPF, which may have gone; else NULL */
	char *debug_remedy;
	uint64_t dump_offset; /* of generated code in the jitdump that is the subject's path; 0 to read the process */
	bool is_overwritten;  /* generated code whose place other code has taken */
};

void study_subject_init(struct study_subject *subject, const struct image *image, const struct search_paths *search);
void study_subject_deinit(struct study_subject *subject);

/* Worker. Makes sure that the file is open, and still the one that was mapped. */
bool study_subject_open(struct study_subject *subject);

/* For its debug files, once it is open. */
struct debug_search study_subject_search(const struct study_subject *subject, bool (*is_useful)(Elf *candidate));

void study_run(struct study *study);
void study_deinit(struct study *study);
