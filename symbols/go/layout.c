#include "symbols/go/layout.h"

#include "src/base/util.h"

static const struct go_layout layouts[] = {
	/* Go 1.13 to 1.15. Before Go 1.17 the flags are padding, and zero. */
	{ .magic = 0xfffffffb,
	  .has_addresses = true,
	  .function_flags = 29,
	  .inline_tree = 4,
	  .inline_size = 20,
	  .inline_name = 12,
	  .inline_call = 16 },

	/* Go 1.16 and 1.17. */
	{ .magic = 0xfffffffa,
	  .has_addresses = true,
	  .header_offsets = 2,
	  .function_flags = 33,
	  .inline_tree = 3,
	  .inline_size = 20,
	  .inline_name = 12,
	  .inline_call = 16 },

	/* Go 1.18 and 1.19. */
	{ .magic = 0xfffffff0,
	  .header_offsets = 3,
	  .module_func_data = 38,
	  .function_flags = 33,
	  .inline_tree = 3,
	  .inline_size = 20,
	  .inline_name = 12,
	  .inline_call = 16 },

	/* Go 1.20 and later. */
	{ .magic = 0xfffffff1,
	  .header_offsets = 3,
	  .module_func_data = 40,
	  .function_flags = 37,
	  .inline_tree = 3,
	  .inline_size = 16,
	  .inline_name = 4,
	  .inline_call = 8 },
};

const struct go_layout *go_layout_find(uint32_t magic)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].magic == magic)
			return &layouts[i];
	return NULL;
}
