/* What every fuzz target starts from. A target defines fuzz_one, and libFuzzer or main.c calls it. */
#pragma once

#include "src/cli/options.h"
#include "src/profile/loaded_profile.h"
#include "src/profile/profile.h"

/* Not assert, which a build may leave out. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

struct fuzz {
	const char *home; /* a folder of the process's own, which is also its HOME and its TMPDIR */
	struct pmus pmus; /* of a made-up hybrid machine */
	struct workers *workers;
	FILE *nowhere;
	struct loaded_profile *baseline; /* or NULL */
};

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/* Writes a file below the home, with its folders. Returns its path, to free. */
char *fuzz_save(const struct fuzz *fuzz, const char *name, const void *bytes, size_t size);

/* Puts a few of the screen's and batch mode's queries, chosen by `choice`, and writes the answers in their formats. */
void fuzz_ask(const struct fuzz *fuzz, struct profile *profile, uint32_t event, uint64_t choice);

/* Opens the bytes as -i does, and asks. */
void fuzz_open(const struct fuzz *fuzz, const uint8_t *data, size_t size);

/* Mostly changes fields where they lie, since bytes that move spoil all the records after them. */
size_t fuzz_mutate_fields(uint8_t *data, size_t size, size_t room, uint64_t seed);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room) __attribute__((weak));
