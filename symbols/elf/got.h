/* Finds which function the dynamic linker puts into each slot of an ELF file's global offset table (GOT). */
#pragma once

#include <libelf.h>

#include "src/base/map.h"

struct got_slot {
	uint64_t address;
	const char *name; /* of a function from elsewhere, in the Elf's memory; or NULL */
	uint64_t target; /* else a function in this file or, with `is_ifunc`, the code that chooses one; 0 if unknown */
	bool is_ifunc;
};

static inline void got_init(struct map *slots)
{
	map_init(slots, sizeof(uint64_t), sizeof(struct got_slot));
}

/* Fills in the slots whose addresses the caller has inserted into the map. */
void got_resolve(Elf *elf, struct map *slots);

/* Returns the address of the slot that the PLT's relocation of this number fills, or 0. */
uint64_t got_by_number(Elf *elf, uint32_t number);
