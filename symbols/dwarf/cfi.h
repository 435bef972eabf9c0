/*
 * The call frame information of one file, which says how to get from a function to its caller. A worker reads all of
 * it into memory and hands it over, so that its later owner, the collector, never touches the file.
 */
#pragma once

#include <string.h>

#include "src/base/registers.h"
#include "src/base/util.h"
#include "symbols/code/rule.h"
#include "symbols/dwarf/stack_copy.h"
#include "symbols/find/debug_search.h"

struct cfi;

/* Worker. From .eh_frame, and from .debug_frame in the file or its debug file. NULL if it is no ELF file. */
struct cfi *cfi_open(int fd, const struct debug_search *search);
void cfi_close(struct cfi *cfi);

/* Addresses are those that the file's symbols use. */
struct rule cfi_rule(const struct cfi *cfi, uint64_t address, enum machine machine);

/* Makes the registers the caller's, but for the pc. `was_interrupted` says whether a signal stopped that caller. */
MUST_CHECK bool cfi_step(const struct cfi *cfi, uint64_t address, struct registers *registers, struct stack_copy *copy,
                         bool *was_interrupted);

/* Whether the address is among the first instructions of the program. */
bool cfi_is_entry(const struct cfi *cfi, uint64_t address);

/* Whether its compiler gives a frame pointer to every function that calls another, as Go's does. */
bool cfi_has_frame_pointers(const struct cfi *cfi);
