/* Disassembles machine code: x86 with Zydis, and arm64 with Capstone. */
#pragma once

#include "symbols/annotate/listing.h"

/* Returns the e_machine that ptop was built for. */
uint16_t disassemble_own_machine(void);

/* Adds the instructions in `bytes` to the listing, or a remark if ptop was built without that machine's library. */
void disassemble(struct listing *listing, const uint8_t *bytes, uint16_t machine, enum syntax syntax);
