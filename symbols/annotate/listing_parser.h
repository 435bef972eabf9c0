/* Has a parser disassemble a function, and checks what it answers. Workers only. */
#pragma once

#include "symbols/annotate/listing.h"
#include "symbols/helpers/held_file.h"

/* Which names of call targets to take from the file. */
enum target_names {
	TARGETS_NONE,
	TARGETS_THROUGH_GOT, /* as all calls into libraries are with -fno-plt */
	TARGETS_ALL          /* for a saved profile, which has only the functions that were on a stack */
};

/*
 * Adds the instructions in `bytes` to a listing whose address and size are set, or else a remark. `file` is the ELF
 * file that they are from, or NULL for code of this machine.
 */
void listing_parse(struct listing *listing, const uint8_t *bytes, const struct held_file *file, enum syntax syntax,
                   enum target_names names);
