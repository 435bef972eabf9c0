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

/*
 * Reads .eh_frame, and .gopclntab or else .debug_frame from the file or its debug file. Returns NULL if it is no ELF
 * file. Workers only.
 */
struct cfi *cfi_open(int fd, const struct debug_search *search);
void cfi_close(struct cfi *cfi);

/* Returns the rule at an address. All addresses here are those that the file's symbols use. */
struct rule cfi_rule(const struct cfi *cfi, uint64_t address, enum machine machine);

/* Sets the registers, except the pc, to the caller's. Sets `was_interrupted` if a signal stopped that caller. */
MUST_CHECK bool cfi_step(const struct cfi *cfi, uint64_t address, struct registers *registers, struct stack_copy *copy,
                         bool *was_interrupted);

/* Whether the address is among the first instructions of the program. */
bool cfi_is_entry(const struct cfi *cfi, uint64_t address);

/* Returns the rule that .gopclntab has for an address, or one of kind RULE_NONE. */
struct rule cfi_go_rule(const struct cfi *cfi, uint64_t address);

bool cfi_is_go_before_1_21(const struct cfi *cfi);
bool cfi_has_go_callbacks(const struct cfi *cfi);

/* Whether the file is a Go program without such rules. Its functions that call another have frame pointers. */
bool cfi_has_frame_pointers(const struct cfi *cfi);
