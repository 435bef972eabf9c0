#include "symbols/go/module.h"

enum {
	SLICE_WORDS = 3, /* an address, a length and a capacity */
	MAX_HEADER_BYTES = 256
};

/*
 * The module data starts with the address of the table, and has a slice for each of its parts, in their order. These
 * are the positions of its members, in words.
 */
static const struct module_layout {
	uint8_t after_header; /* the first address that is past the table's header */
	uint8_t first_slice, last_slice;
	uint8_t final_slice; /* the one that ends where the table does */
	uint8_t min_pc;      /* the end of the code and the start of the text follow it */
} layouts[] = {
	{ .after_header = 1, .first_slice = 1, .last_slice = 16, .final_slice = 13, .min_pc = 20 }, /* from Go 1.16 */
	{ .after_header = 3, .first_slice = 0, .last_slice = 6, .final_slice = 0, .min_pc = 10 },
};

static bool read_module(struct cursor data, const struct module_layout *layout, struct go_module *module)
{
	uint64_t *const words = module->words;

	for (size_t i = 0; i < GO_MODULE_WORDS; i++) {
		words[i] = go_read_word(&data, module->word_size);
		if (i == layout->after_header && words[i] - words[0] - 1 >= MAX_HEADER_BYTES)
			return false;
	}
	for (size_t i = layout->first_slice; i < layout->last_slice; i += SLICE_WORDS)
		if (!words[i + 1] || words[i + 1] != words[i + 2] || words[i + SLICE_WORDS] < words[i])
			return false;
	module->table = words[0];
	module->table_size = words[layout->final_slice] + words[layout->final_slice + 1] - words[0];
	module->start = words[layout->min_pc];
	module->end = words[layout->min_pc + 1];
	module->text = words[layout->min_pc + 2];
	return !data.failed && module->text <= module->start && module->start < module->end;
}

bool go_module_find(struct cursor *data, uint8_t word_size, struct go_module *module)
{
	bool is_found = false;

	module->word_size = word_size;
	for (; data->left && !is_found; cursor_take(data, word_size))
		for (size_t i = 0; i < ARRAY_SIZE(layouts) && !is_found; i++)
			is_found = read_module(*data, &layouts[i], module);
	return is_found;
}
