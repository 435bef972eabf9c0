#include "symbols/go/lines.h"

bool go_find_inline_trees(const struct go_table *table, uint64_t *first, uint64_t *last)
{
	struct go_function function;

	*first = UINT64_MAX;
	*last = 0;
	for (uint32_t index = 0; index < table->count; index++) {
		if (go_table_function(table, index, &function) && function.inline_tree) {
			*first = MIN(*first, function.inline_tree);
			*last = MAX(*last, function.inline_tree);
		}
	}
	return *last;
}

/* Returns -1 where there is no value. */
static int32_t value_at(const struct go_table *table, const struct go_function *function, uint32_t offset,
                        uint64_t address)
{
	struct go_values values = go_values_of(table, function, offset);

	while (go_values_next(&values))
		if (address < values.end)
			return values.value;
	return -1;
}

static uint32_t field_at(struct cursor entry, uint8_t offset)
{
	cursor_take(&entry, offset);
	return cursor_u32(&entry);
}

/*
 * An entry of the tree has the address of an instruction of its caller, which leads to the caller's entry. That comes
 * earlier in the tree. Returns false if the tree is not like that, as its place may then have been misread.
 */
static bool find_inlined(const struct go_table *table, const struct go_inline_trees *trees,
                         const struct go_function *function, uint64_t address, struct go_line *line)
{
	const struct go_layout *const layout = table->layout;
	const struct cursor tree = go_bytes_from(trees->bytes, function->inline_tree - trees->address);

	for (int32_t callee = INT32_MAX;;) {
		const int32_t index = value_at(table, function, function->inline_indexes, address);

		if (index < 0)
			return true;

		struct cursor rest = go_bytes_from(tree, (uint64_t)index * layout->inline_size);
		const struct cursor entry = cursor_split(&rest, layout->inline_size);
		const char *const name = go_table_name(table, field_at(entry, layout->inline_name));

		address = function->start + field_at(entry, layout->inline_call);
		if (entry.failed || !name || index >= callee || address >= function->end ||
		    line->inlined_count == GO_MAX_INLINED)
			return false;
		line->inlined[line->inlined_count++] = name;
		callee = index;
	}
}

bool go_find_line(const struct go_table *table, const struct go_inline_trees *trees, uint64_t address,
                  struct go_line *line)
{
	struct go_function function;

	if (!go_table_find(table, address, &function))
		return false;

	const int32_t number = value_at(table, &function, function.lines, address);
	line->file = go_table_file(table, &function, value_at(table, &function, function.files, address));
	line->number = (uint32_t)number;
	line->inlined_count = 0;
	if (!find_inlined(table, trees, &function, address, line)) {
		line->inlined[0] = "[inlined]";
		line->inlined_count = 1;
	}
	return line->file && number > 0;
}
