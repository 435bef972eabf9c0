/* What the parts of the inspector share. Only symbols/ uses this. */
#pragma once

#include "symbols/inspector.h"
#include "symbols/loader.h"
#include "symbols/study.h"

struct known_site {
	uint64_t offset;
	struct line_info info;
	bool is_found;
};

/* Of one image. */
struct inspection {
	struct map sites; /* struct known_site */
	VECTOR(uint64_t) wanted;
	struct strings strings;
	struct line_reader *reader;     /* NULL while a study has it */
	const struct study *study;      /* the one that is under way, or NULL */
	bool has_no_lines, is_outdated; /* the second: that study began before a better debug file came */
	uint64_t used_ns;

	enum {
		FETCH_NONE,
		FETCH_RUNNING,
		FETCH_DONE
	} fetch;
	int fetched_fd;
	int fetch_error; /* an errno, or 0 */
	uint64_t fetch_began_ns;
};

struct kept_listing {
	struct function function;
	enum syntax syntax;
	enum {
		LISTING_WANTED,
		LISTING_STUDIED,
		LISTING_READY
	} state;
	uint64_t asked_ns, used_ns;
	struct listing listing;
	VECTOR(struct function) callees;
};

struct inspector {
	struct loader *loader;
	struct image *kernel;
	struct workers *fetchers; /* apart, so that a silent server holds up nothing else; NULL until they are needed */
	VECTOR(struct image *) images; /* that have an inspection */
	VECTOR(struct kept_listing) listings;
	bool has_asked; /* since inspector_submit */
};

struct inspection *inspection_of(struct inspector *inspector, struct image *image);

void inspection_keep_site(struct inspection *inspection, uint64_t offset, const struct site *site);

/* Forgets its listings and the lines that were not saved, so that they are read again. */
void inspection_reset(struct inspector *inspector, struct image *image);

/* Starts a study of what is wanted of the image, if anything is. */
void inspection_study(struct inspector *inspector, struct image *image);
