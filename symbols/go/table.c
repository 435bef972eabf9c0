#include "symbols/go/table.h"

#include "symbols/demangle.h"

/* These are the same in all formats. */
enum {
	HEADER_PADDING = 2,
	PCDATA_INLINE_INDEX = 2,
	FLAG_WRITES_SP = 2
};

static uint8_t field_size(const struct go_table *table)
{
	return table->layout->has_addresses ? table->word_size : sizeof(uint32_t);
}

static uint64_t read_start(const struct go_table *table, struct cursor *cursor)
{
	return go_read_word(cursor, field_size(table)) + (table->layout->has_addresses ? 0 : table->text);
}

/* The index has the start of each function and the offset of its record, and then the end of the last function. */
static struct cursor index_at(const struct go_table *table, uint32_t index)
{
	return go_bytes_from(table->index, (uint64_t)index * 2 * field_size(table));
}

static uint64_t start_of(const struct go_table *table, uint32_t index)
{
	struct cursor entry = index_at(table, index);

	return read_start(table, &entry);
}

static bool is_in_order(const struct go_table *table)
{
	for (uint32_t index = 0; index < table->count; index++)
		if (start_of(table, index) > start_of(table, index + 1))
			return false;
	return true;
}

/* Before Go 1.16, all offsets count from the start of the table, and that of the files follows the index. */
static void find_parts(struct go_table *table, struct cursor bytes, struct cursor *header, uint64_t count)
{
	struct cursor *const parts[] = { &table->names, &table->units, &table->files, &table->values, &table->records };

	if (!table->layout->header_offsets) {
		table->names = table->files = table->values = table->records = bytes;
		table->index = *header;
		cursor_split(header, (2 * count + 1) * table->word_size);
		table->units = go_bytes_from(bytes, cursor_u32(header));
		return;
	}
	cursor_take(header, (size_t)(table->layout->header_offsets - 1) * table->word_size);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = go_bytes_from(bytes, go_read_word(header, table->word_size));
	table->index = table->records;
}

bool go_table_init(struct go_table *table, const struct go_module *module, struct cursor bytes)
{
	struct cursor header = bytes;

	*table = (struct go_table){ .layout = go_layout_find(cursor_u32(&header)), .text = module->text };
	cursor_take(&header, HEADER_PADDING);
	table->instruction_size = cursor_u8(&header);
	table->word_size = cursor_u8(&header);
	if (!table->layout || table->word_size != module->word_size || !table->instruction_size)
		return false;

	const uint64_t count = go_read_word(&header, table->word_size);
	find_parts(table, bytes, &header, count);
	if (header.failed || count >= MIN(table->index.left / 2 / field_size(table), UINT32_MAX))
		return false;
	table->count = (uint32_t)count;
	table->func_data = table->layout->has_addresses ? 0 : module->words[table->layout->module_func_data];
	return start_of(table, 0) == module->start && start_of(table, table->count) == module->end &&
	       is_in_order(table);
}

/* `data` is at the array of a function's data. Addresses in it are aligned. */
static uint64_t read_inline_tree(const struct go_table *table, struct cursor data)
{
	if (table->layout->has_addresses)
		cursor_take(&data, (table->records.left - data.left) % table->word_size);
	cursor_take(&data, (size_t)table->layout->inline_tree * field_size(table));

	const uint64_t field = go_read_word(&data, field_size(table));
	return data.failed || field == UINT32_MAX ? 0 : table->func_data + field;
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
	struct cursor entry = index_at(table, index);

	*function = (struct go_function){ .start = read_start(table, &entry) };

	struct cursor record = go_bytes_from(table->records, go_read_word(&entry, field_size(table)));
	function->end = read_start(table, &entry);
	if (index >= table->count || read_start(table, &record) != function->start)
		return false;

	struct cursor rest = go_bytes_from(record, table->layout->function_flags);
	function->name = cursor_u32(&record);
	cursor_take(&record, 2 * sizeof(uint32_t)); /* the size of the arguments, and where deferred calls return */
	function->sp_deltas = cursor_u32(&record);
	function->files = cursor_u32(&record);
	function->lines = cursor_u32(&record);

	const uint32_t table_count = cursor_u32(&record);
	function->unit = table->layout->header_offsets ? cursor_u32(&record) : 0;
	function->writes_sp = cursor_u8(&rest) & FLAG_WRITES_SP;
	cursor_u8(&rest);

	const uint8_t data_count = cursor_u8(&rest);
	struct cursor tables = cursor_split(&rest, (uint64_t)table_count * sizeof(uint32_t));
	cursor_take(&tables, PCDATA_INLINE_INDEX * sizeof(uint32_t));
	function->inline_indexes = cursor_u32(&tables);
	function->inline_tree = data_count > table->layout->inline_tree ? read_inline_tree(table, rest) : 0;
	return !rest.failed;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint32_t low = 0, high = table->count;

	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_table_function(table, low - 1, function) && address < function->end;
}

/* In a part of their own, strings follow each other, so an offset that does not come after a NUL is a wrong one. */
static const char *string_at(const struct go_table *table, struct cursor strings, uint32_t offset)
{
	struct cursor rest = go_bytes_from(strings, offset ? offset - 1 : 0);

	if (offset && cursor_u8(&rest) && table->layout->header_offsets)
		return NULL;
	rest.left = MIN(rest.left, MAX_SYMBOL_NAME);

	const char *const text = cursor_string(&rest);
	return *text ? text : NULL;
}

const char *go_table_name(const struct go_table *table, uint32_t offset)
{
	return string_at(table, table->names, offset);
}

const char *go_table_file(const struct go_table *table, const struct go_function *function, int32_t number)
{
	struct cursor entry =
		go_bytes_from(table->units, ((uint64_t)function->unit + (uint32_t)number) * sizeof(uint32_t));
	const uint32_t offset = cursor_u32(&entry);

	return number < 0 || entry.failed ? NULL : string_at(table, table->files, offset);
}

struct go_values go_values_of(const struct go_table *table, const struct go_function *function, uint32_t offset)
{
	return (struct go_values){ .start = function->start,
		                   .end = function->start,
		                   .value = -1,
		                   .rest = offset ? go_bytes_from(table->values, offset) : cursor_over(NULL, 0),
		                   .limit = function->end,
		                   .instruction_size = table->instruction_size };
}

/* Each range is a change of the value, zigzag-encoded, and a length. Only the first change may be 0. */
bool go_values_next(struct go_values *values)
{
	const bool is_first = values->start == values->end;
	const uint32_t change = (uint32_t)cursor_leb128(&values->rest, false);

	if (!change && !is_first)
		return false;

	const uint64_t length = (uint64_t)(uint32_t)cursor_leb128(&values->rest, false) * values->instruction_size;
	if (values->rest.failed || !length || values->end == values->limit)
		return false;
	values->value = (int32_t)((uint32_t)values->value + (change & 1 ? ~(change >> 1) : change >> 1));
	values->start = values->end;
	values->end += MIN(length, values->limit - values->end);
	return true;
}
