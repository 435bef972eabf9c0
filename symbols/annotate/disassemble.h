/* Machine code as text: x86 through Zydis, arm64 through Capstone. */
#pragma once

#include "symbols/annotate/listing.h"

/* The ELF machine of the code that ptop itself is. */
uint16_t disassemble_own_machine(void);

/* Adds the instructions of the listing's bytes. If ptop was built without that machine's library, it adds a remark. */
void disassemble(struct listing *listing, const uint8_t *bytes, uint16_t machine, enum syntax syntax);
