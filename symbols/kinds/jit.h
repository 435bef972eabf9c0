/*
 * The DSO of one process's generated code. Each function that its runtime names gets offsets of its own, so a sample
 * keeps its name when other code takes the address. A sample that has no name yet keeps its address as its offset, and
 * gets the first name that the address is ever given. Collector only.
 */
#pragma once

#include "symbols/dso/address_space.h"
#include "symbols/jit/hugetext.h"
#include "symbols/jit/jit_file.h"

/* Offsets from here on are those of named functions. No user address is as high. */
#define JIT_FIRST_OFFSET (UINT64_C(1) << 62)

enum {
	MAX_JIT_PARTS = 3
};

struct jit_code {
	uint64_t address;
	uint64_t dump_offset; /* in the jitdump; 0 for none */
};

/* The DSO's `data`. A poll is a job that reads what the runtime has added to its file. */
struct jit {
	struct mapping_owner owner;
	char runtime[16]; /* the process's name, for the remedy */
	bool has_jvm;     /* among the process's mappings */
	char *dump_path;  /* NULL until it has mapped a jitdump */
	struct jit_cursor cursor;
	uint64_t wanted_ns; /* a poll has to begin after this */
	bool is_polling, is_reading_first;
	bool remaps_are_due, seeks_remaps; /* at the next poll, and at this one (symbols/jit/hugetext.h) */
	remap_vector remaps;               /* that were found, until jit_take_remaps */

	VECTOR(struct jit_code) functions; /* one for each symbol of the DSO */
	jit_ranges now;
	jit_ranges before; /* what the last update that added something has taken the place of */
	jit_ranges first;  /* where `now` has not got the first name that an address was given */
};

/* Some of the samples at one address. */
struct jit_part {
	uint64_t offset;
	double share;
};

/* `born_ns` is a time before which the process had no file, or 0. */
struct dso *jit_create(struct dso_pool *pool, const char *runtime, uint64_t born_ns);

/* NULL for any other DSO. */
struct jit *jit_of(const struct dso *dso);

/* Makes sure of a poll that begins after this time. `mappings` may have the jitdump. `owner` is NULL for the last. */
void jit_poll(struct dso *dso, const struct mapping_owner *owner, const address_space *mappings, uint64_t after_ns);

/* Takes in what a poll has found. */
void jit_add_news(struct dso *dso, const struct jit_news *news);

/* Whether samples up to this time can be resolved: a poll has shown that their names were still the ones known. */
bool jit_is_current(const struct dso *dso, uint64_t time_ns);

/* Samples that span a change of names are divided by time. Returns the number of parts. */
size_t jit_locate(const struct dso *dso, uint64_t address, uint64_t first_ns, uint64_t last_ns,
                  struct jit_part parts[MAX_JIT_PARTS]);

/* Call when anonymous memory may have taken the place of a file's text. The next poll then looks for that. */
void jit_suspect_remaps(struct dso *dso);

/* The text that polls have found on anonymous memory since the last call. It needs remaps_deinit. */
remap_vector jit_take_remaps(struct dso *dso);

/* For any DSO. */
bool jit_is_java(const struct dso *dso);
