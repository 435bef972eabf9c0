/* The formats of .gopclntab, the table of functions that Go's linker writes for the runtime. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct go_layout {
	uint32_t magic;

	/* Functions and their data are given by addresses, which a PIE relocates, and not by 32-bit offsets. */
	bool has_addresses;

	/* The word of the header that starts the offsets of the table's parts. Without parts it is 0. */
	uint8_t header_offsets;

	uint8_t module_func_data; /* the word of the module data that data offsets count from; 0 with addresses */
	uint8_t function_flags;   /* the offset of the flags in a function's record, counted from its name */

	uint8_t inline_tree; /* the index of the inline tree among a function's data */

	/* The size of an entry of an inline tree, and the offsets of its name and of its call site. */
	uint8_t inline_size, inline_name, inline_call;
};

/* Returns NULL for a format that ptop does not know. */
const struct go_layout *go_layout_find(uint32_t magic);
