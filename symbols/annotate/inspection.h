/* What the parts of the annotation cache share. Only symbols/ uses this. */
#pragma once

#include "symbols/annotate/cache.h"
#include "symbols/annotate/job.h"
#include "symbols/dso/loader.h"

struct cached_srcline {
	uint64_t offset;
	struct line_info info;
	bool is_found;
};

/* Of one DSO. */
struct dso_annotations {
	struct map srclines; /* struct cached_srcline */
	VECTOR(uint64_t) wanted;
	struct strings strings;
	struct line_reader *reader;         /* NULL while a study has it */
	const struct annotation_job *study; /* the one that is under way, or NULL */
	bool has_no_lines, is_outdated;     /* the second: that study began before a better debug file came */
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

struct annotation_cache {
	struct loader *loader;
	struct dso *kernel;
	struct workers *fetchers; /* apart, so that a silent server holds up nothing else; NULL until they are needed */
	VECTOR(struct dso *) dsos; /* that have an inspection */
	VECTOR(struct kept_listing) listings;
	bool has_asked; /* since annotation_cache_submit */
};

struct dso_annotations *inspection_of(struct annotation_cache *annotations, struct dso *dso);

void inspection_add_srcline(struct dso_annotations *inspection, uint64_t offset, const struct srcline *srcline);

/* Forgets its listings and the lines that were not saved, so that they are read again. */
void inspection_reset(struct annotation_cache *annotations, struct dso *dso);

/* Starts a study of what is wanted of the DSO, if anything is. */
void inspection_study(struct annotation_cache *annotations, struct dso *dso);
