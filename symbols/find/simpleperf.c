#include "symbols/find/simpleperf.h"

#include "src/base/hash.h"
#include "symbols/demangle.h"

#define NO_OFFSET UINT64_MAX

enum file_type {
	TYPE_KERNEL,
	TYPE_MODULE,
	TYPE_ELF,
	TYPE_DEX
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5
};

struct embedded {
	uint64_t path_hash;
	struct symtab table;
	uint64_t type;
	uint64_t address, offset; /* of its first code */
};

/* One field of a protocol buffer. */
struct field {
	uint64_t tag, number;
	struct cursor bytes;
};

void simpleperf_tables_init(struct simpleperf_tables *tables)
{
	map_init(&tables->by_path, sizeof(uint64_t), sizeof(struct embedded));
}

void simpleperf_tables_deinit(struct simpleperf_tables *tables)
{
	map_for_each(struct embedded, file, &tables->by_path)
		symtab_deinit(&file->table);
	map_deinit(&tables->by_path);
}

static bool next_field(struct cursor *bytes, struct field *field)
{
	const uint64_t key = cursor_leb128(bytes, false), wire = key & 7;
	const uint64_t number = wire == WIRE_NUMBER || wire == WIRE_BYTES ? cursor_leb128(bytes, false) : 0;

	*field = (struct field){ key >> 3, number,
		                 cursor_split(bytes, wire == WIRE_BYTES     ? number
		                                     : wire == WIRE_64_BITS ? 8
		                                     : wire == WIRE_32_BITS ? 4
		                                                            : 0) };
	return !bytes->failed;
}

static char *text_of(struct cursor bytes)
{
	return estrndup((const char *)bytes.next, MIN(bytes.left, MAX_SYMBOL_NAME));
}

static void add_symbol(struct embedded *file, uint64_t start, uint64_t size, const char *name)
{
	symtab_add(&file->table,
	           &(struct symbol_source){ .start = start, .size = size, .name = name, .binding = BINDING_GLOBAL });
}

static void read_symbol2(struct embedded *file, struct cursor bytes)
{
	struct field fields[4] = { [3].bytes = cursor_over("", 0) }, field;

	while (next_field(&bytes, &field))
		fields[field.tag < ARRAY_SIZE(fields) ? field.tag : 0] = field;

	AUTO_FREE char *name = text_of(fields[3].bytes);
	add_symbol(file, fields[1].number, fields[2].number, name);
}

static void read_file2(struct embedded *file, struct cursor bytes)
{
	enum {
		PATH = 1,
		TYPE,
		ADDRESS,
		SYMBOL,
		ELF_FILE = 6,
		KERNEL_MODULE
	};
	struct field field, inner;

	while (next_field(&bytes, &field)) {
		AUTO_FREE char *path = field.tag == PATH ? text_of(field.bytes) : NULL;

		file->path_hash = path ? hash_string(0, path) : file->path_hash;
		file->type = field.tag == TYPE ? field.number : file->type;
		file->address = field.tag == ADDRESS ? field.number : file->address;
		if (field.tag == SYMBOL)
			read_symbol2(file, field.bytes);
		if (field.tag == ELF_FILE || field.tag == KERNEL_MODULE)
			file->offset = next_field(&field.bytes, &inner) ? inner.number : 0;
	}
}

static void read_file(struct embedded *file, struct cursor bytes)
{
	file->path_hash = hash_string(0, cursor_string(&bytes));
	file->type = cursor_u32(&bytes);
	file->address = cursor_u64(&bytes);
	for (uint32_t count = cursor_u32(&bytes); count-- && bytes.left;) {
		const uint64_t start = cursor_u64(&bytes), size = cursor_u32(&bytes);

		add_symbol(file, start, size, cursor_string(&bytes));
	}
	if (bytes.left >= sizeof(uint64_t) && (file->type == TYPE_ELF || file->type == TYPE_MODULE))
		file->offset = cursor_u64(&bytes);
}

void simpleperf_tables_add(struct simpleperf_tables *tables, struct cursor bytes, bool is_file2)
{
	while (bytes.left) {
		struct embedded file = { .offset = NO_OFFSET };

		(is_file2 ? read_file2 : read_file)(&file, cursor_split(&bytes, cursor_u32(&bytes)));
		symtab_finish(&file.table);

		struct embedded *const stored = map_insert(&tables->by_path, &file.path_hash, NULL);
		symtab_deinit(&stored->table);
		*stored = file;
	}
}

/* Generated code is mapped with its address as its offset, and its symbols have addresses. */
void simpleperf_tables_see_mapping(struct simpleperf_tables *tables, const char *path, struct mapped_range *range)
{
	struct embedded *const file = map_find(&tables->by_path, &(uint64_t){ hash_string(0, path) });

	if (!file || file->type == TYPE_DEX || file->type == TYPE_KERNEL || file->table.segments.count)
		return;
	if (file->type == TYPE_MODULE)
		vector_push(&file->table.segments,
		            (struct segment){ range->start + (file->offset == NO_OFFSET ? 0 : file->offset),
		                              range->end - range->start, file->address });
	else if (file->type != TYPE_ELF)
		range->offset = range->start;
	else if (range->offset != range->start)
		vector_push(&file->table.segments,
		            (struct segment){ file->offset == NO_OFFSET ? range->offset : file->offset, UINT32_MAX,
		                              file->address });
}

bool simpleperf_tables_copy(const struct simpleperf_tables *tables, const char *path, struct symtab *table)
{
	const struct embedded *const file = map_find(&tables->by_path, &(uint64_t){ hash_string(0, path) });

	if (!file || !file->table.symbols.count)
		return false;
	symtab_deinit(table);
	vector_append(&table->symbols, file->table.symbols.items, file->table.symbols.count);
	vector_append(&table->segments, file->table.segments.items, file->table.segments.count);
	vector_append(&table->names, file->table.names.items, file->table.names.count);
	return true;
}
