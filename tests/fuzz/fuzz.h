/* The harness that all fuzz targets share. A target defines fuzz_one, and libFuzzer or main.c calls it. */
#pragma once

#include "src/cli/options.h"
#include "src/profile/loaded_profile.h"
#include "src/profile/profile.h"

/* Used in place of assert, which a build may leave out. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

struct fuzz {
	const char *home; /* a private folder, which is also HOME and TMPDIR */
	struct pmus pmus; /* of a made-up hybrid machine */
	struct workers *workers;
	FILE *nowhere;
	struct loaded_profile *baseline; /* or NULL */
};

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/* Writes a file below `home`, creating its folders. Returns the path, for the caller to free. */
char *fuzz_save(const struct fuzz *fuzz, const char *name, const void *bytes, size_t size);

/* Runs a few queries of the screen and of batch mode, picked by `choice`, and formats their snapshots. */
void fuzz_ask(const struct fuzz *fuzz, struct profile *profile, uint32_t event, uint64_t choice);

/* Opens the bytes as -i does, and runs fuzz_ask on the profile. */
void fuzz_open(const struct fuzz *fuzz, const uint8_t *data, size_t size);

/* A mutator that mostly changes fields in place, since shifting bytes would corrupt all the records after them. */
size_t fuzz_mutate_fields(uint8_t *data, size_t size, size_t room, uint64_t seed);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room) __attribute__((weak));
