/*
 * The DSO of one process's generated code. A poll is a job that reads what the runtime has added to its perf map or
 * jitdump. Collector only.
 *
 * Each function that the runtime names gets offsets of its own, so a sample keeps its name when other code reuses the
 * address. A sample that has no name yet keeps its address as its offset, and gets the first name that the address is
 * ever given.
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

/* The DSO's `data`. */
struct jit {
	struct mapping_owner owner;
	char runtime[16]; /* the process's name, for the remedy */
	bool has_jvm;     /* the process has libjvm.so mapped */
	char *dump_path;  /* NULL until the process has mapped a jitdump */
	struct jit_cursor cursor;
	uint64_t wanted_ns; /* a poll must begin after this time */
	bool is_polling;
	bool is_in_first_read; /* a long map takes several polls, and has not been read to its end yet */
	bool finds_remaps;     /* the running poll also looks for remaps (symbols/jit/hugetext.h) */
	bool next_poll_finds_remaps;
	remap_vector remaps; /* found by polls, and kept until jit_take_remaps */

	VECTOR(struct jit_code) functions; /* one for each symbol of the DSO */
	jit_ranges current;
	jit_ranges replaced; /* the ranges that the last update with new functions replaced */
	jit_ranges first;    /* the first function at each address where `current` has another or none */
};

/* A share of the samples at one address, and the offset that they get. */
struct jit_part {
	uint64_t offset;
	double share;
};

/* Creates the DSO. A perf map that is older than `process_start_ns` is another process's; 0 means unknown. */
struct dso *jit_create(struct dso_pool *pool, const char *runtime, uint64_t process_start_ns);

/* Returns the data of a DSO that jit_create has made, and NULL for any other DSO. */
struct jit *jit_of(const struct dso *dso);

/*
 * Makes sure that a poll begins after `after_ns`. `mappings` is searched for a jitdump. `owner` may be NULL to keep the
 * previous one.
 */
void jit_poll(struct dso *dso, const struct mapping_owner *owner, const address_space *mappings, uint64_t after_ns);

/* Adds the functions that a poll has found. */
void jit_apply_update(struct dso *dso, const struct jit_update *update);

/* Whether samples up to this time can be resolved, because a later poll has confirmed the names that are known. */
bool jit_is_current(const struct dso *dso, uint64_t time_ns);

/*
 * Finds the offsets for the samples at an address between two times, and returns the number of parts. If the code was
 * replaced in between, the samples are divided by time among the new function, the old one and no name.
 */
size_t jit_locate(const struct dso *dso, uint64_t address, uint64_t first_ns, uint64_t last_ns,
                  struct jit_part parts[MAX_JIT_PARTS]);

/* Has the next poll look for text on anonymous memory. Call it when such memory may have replaced a file's text. */
void jit_suspect_remaps(struct dso *dso);

/* Returns the remaps that polls have found since the last call. The caller must call remaps_deinit. */
remap_vector jit_take_remaps(struct dso *dso);

/* Whether the DSO, which may be of any kind, is the generated code of a JVM. */
bool jit_is_java(const struct dso *dso);
