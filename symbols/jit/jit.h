/*
 * The generated code of one process, as a DSO. Each function that its runtime names gets offsets of its own, so a
 * sample keeps its name when other code takes the address. A sample that has no name yet keeps its address, and gets
 * the first name that this is ever given. Collector only.
 */
#pragma once

#include "symbols/dso/dso.h"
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

struct jit {
	struct mapping_owner owner;
	char runtime[16]; /* the process's name, for the remedy */
	char *dump_path;  /* NULL until it has mapped one */
	struct jit_cursor cursor;
	uint64_t wanted_ns; /* a look has to begin after this */
	bool is_looking, is_reading_first;
	bool remaps_are_due, seeks_remaps; /* at the next look, and at this one */
	remap_vector remaps;               /* found, for the owner of the address space to take */

	bool has_jvm;                      /* among the mappings of its process */
	VECTOR(struct jit_code) functions; /* one for each symbol of the DSO */
	jit_ranges now;
	jit_ranges before; /* what the last news that added something have taken the place of */
	jit_ranges first;  /* where `now` has not got the first name that an address was given */
};

/* Some of the samples at one address. */
struct jit_part {
	uint64_t offset;
	double share;
};

/* `born_ns` is a time before which the process had no file, or 0. */
struct dso *jit_create(const struct mapping_owner *owner, const char *runtime, uint64_t born_ns);
void jit_destroy(struct jit *jit);

/* Takes in what a look has found. */
void jit_add_news(struct dso *dso, const struct jit_news *news);

/* Whether samples up to this time can be placed: a look has shown that their names were still the ones known. */
bool jit_is_current(const struct jit *jit, uint64_t time_ns);

/* Samples that span a change of names are parted by time. Returns the number of parts. */
size_t jit_locate(const struct dso *dso, uint64_t address, uint64_t first_ns, uint64_t last_ns,
                  struct jit_part parts[MAX_JIT_PARTS]);

/* An offset in the DSO's table, for one that may still be an address. */
uint64_t jit_named_offset(const struct dso *dso, uint64_t offset);

/* How to make this runtime name its code, to free. */
char *jit_remedy(const struct jit *jit);

/* `jit` may be NULL. */
bool jit_is_java(const struct jit *jit);
