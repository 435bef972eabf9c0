#include "src/runtimes/java/layout.h"

enum {
	MAX_ENTRIES = 8192,
	MAX_OFFSET = 4096,
	NAME_BYTES = 64,
	PAGE_BYTES = 4096,
	NEWEST = 25
};

const char *const java_export_names[EXPORT_COUNT] = {
	[EXPORT_STRUCTS] = "gHotSpotVMStructs",
	[EXPORT_STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_STRUCT_FIELD] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_STRUCT_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[EXPORT_STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

const struct java_field_row java_field_rows[] = {
	{ VM_MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version", AS_S32, 8, NEWEST },
	{ CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address", AS_POINTER, 8, NEWEST },
	{ CODE_HEAP, "CodeCache", "_heap", AS_POINTER, 8, 8 },
	{ CODE_HEAPS, "CodeCache", "_heaps", AS_POINTER, 11, NEWEST },
	{ ARRAY_LENGTH, "GenericGrowableArray", "_len", AS_S32, 11, 11 },
	{ ARRAY_LENGTH, "GrowableArrayBase", "_len", AS_S32, 17, NEWEST },
	{ ARRAY_DATA, "GrowableArray<int>", "_data", AS_POINTER, 11, NEWEST },
	{ HEAP_MEMORY, "CodeHeap", "_memory", AS_POINTER, 8, NEWEST },
	{ HEAP_SEGMENT_MAP, "CodeHeap", "_segmap", AS_POINTER, 8, NEWEST },
	{ HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size", AS_S32, 8, NEWEST },
	{ SPACE_LOW, "VirtualSpace", "_low_boundary", AS_POINTER, 8, NEWEST },
	{ SPACE_HIGH, "VirtualSpace", "_high_boundary", AS_POINTER, 8, NEWEST },
	{ BLOCK_USED, "HeapBlock::Header", "_used", AS_U8, 8, NEWEST },
	{ BLOCK_SIZEOF, "HeapBlock", "", AS_SIZEOF, 8, NEWEST },
	{ BLOB_NAME, "CodeBlob", "_name", AS_POINTER, 8, NEWEST },
	{ BLOB_SIZE, "CodeBlob", "_size", AS_S32, 8, NEWEST },
	{ BLOB_FRAME_SIZE, "CodeBlob", "_frame_size", AS_S32, 8, NEWEST },
	{ BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset", AS_S32, 8, 22 },
	{ BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset", AS_S16, 23, NEWEST },
	{ BLOB_CODE_BEGIN, "CodeBlob", "_code_begin", AS_POINTER, 11, 22 },
	{ BLOB_CODE_OFFSET, "CodeBlob", "_code_offset", AS_S32, 8, 8 },
	{ BLOB_CODE_OFFSET, "CodeBlob", "_code_offset", AS_S32, 23, NEWEST },
	{ BLOB_DATA_OFFSET, "CodeBlob", "_data_offset", AS_S32, 8, NEWEST },
	{ BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data", AS_POINTER, 25, NEWEST },
	{ BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size", AS_S32, 25, NEWEST },
	{ BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size", AS_S32, 25, NEWEST },
	{ NMETHOD_METHOD, "nmethod", "_method", AS_POINTER, 8, 8 },
	{ NMETHOD_METHOD, "CompiledMethod", "_method", AS_POINTER, 11, 22 },
	{ NMETHOD_METHOD, "nmethod", "_method", AS_POINTER, 23, NEWEST },
	{ NMETHOD_COMPILE_ID, "nmethod", "_compile_id", AS_S32, 8, NEWEST },
	{ NMETHOD_OSR_ENTRY, "nmethod", "_osr_entry_point", AS_POINTER, 8, NEWEST },
	{ NMETHOD_STUB_OFFSET, "nmethod", "_stub_offset", AS_S32, 8, NEWEST },
	{ NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset", AS_S32, 8, NEWEST },
	{ NMETHOD_DEOPT_BEGIN, "CompiledMethod", "_deopt_handler_begin", AS_POINTER, 11, 22 },
	{ NMETHOD_DEOPT_MH_BEGIN, "CompiledMethod", "_deopt_mh_handler_begin", AS_POINTER, 11, 22 },
	{ NMETHOD_DEOPT_OFFSET, "nmethod", "_deoptimize_offset", AS_S32, 8, 8 },
	{ NMETHOD_DEOPT_OFFSET, "nmethod", "_deopt_handler_offset", AS_S32, 23, NEWEST },
	{ NMETHOD_DEOPT_MH_OFFSET, "nmethod", "_deoptimize_mh_offset", AS_S32, 8, 8 },
	{ NMETHOD_DEOPT_MH_OFFSET, "nmethod", "_deopt_mh_handler_offset", AS_S32, 23, NEWEST },
	{ NMETHOD_METADATA_OFFSET, "nmethod", "_metadata_offset", AS_S32, 8, 22 },
	{ NMETHOD_METADATA_OFFSET, "nmethod", "_metadata_offset", AS_U16, 23, 24 },
	{ NMETHOD_SCOPES_BEGIN, "CompiledMethod", "_scopes_data_begin", AS_POINTER, 11, 22 },
	{ NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset", AS_S32, 8, 8 },
	{ NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset", AS_S32, 23, NEWEST },
	{ NMETHOD_PCS_OFFSET, "nmethod", "_scopes_pcs_offset", AS_S32, 8, NEWEST },
	{ NMETHOD_DEPENDENCIES_OFFSET, "nmethod", "_dependencies_offset", AS_S32, 8, 22 },
	{ NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data", AS_POINTER, 23, NEWEST },
	{ NMETHOD_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size", AS_S32, 23, NEWEST },
	{ PC_DESC_PC, "PcDesc", "_pc_offset", AS_S32, 8, NEWEST },
	{ PC_DESC_SCOPE, "PcDesc", "_scope_decode_offset", AS_S32, 8, NEWEST },
	{ PC_DESC_SIZEOF, "PcDesc", "", AS_SIZEOF, 8, NEWEST },
	{ INTERPRETER_CODE, "AbstractInterpreter", "_code", AS_POINTER, 8, NEWEST },
	{ QUEUE_BUFFER, "StubQueue", "_stub_buffer", AS_POINTER, 8, NEWEST },
	{ QUEUE_END, "StubQueue", "_queue_end", AS_S32, 8, NEWEST },
	{ CODELET_SIZE, "InterpreterCodelet", "_size", AS_S32, 8, NEWEST },
	{ CODELET_DESCRIPTION, "InterpreterCodelet", "_description", AS_POINTER, 8, NEWEST },
	{ METHOD_CONST, "Method", "_constMethod", AS_POINTER, 8, NEWEST },
	{ CONST_POOL, "ConstMethod", "_constants", AS_POINTER, 8, NEWEST },
	{ CONST_WORDS, "ConstMethod", "_constMethod_size", AS_S32, 8, NEWEST },
	{ CONST_FLAGS, "ConstMethod", "_flags", AS_U16, 8, 20 },
	{ CONST_FLAGS, "ConstMethod", "_flags._flags", AS_S32, 21, NEWEST },
	{ CONST_CODE_SIZE, "ConstMethod", "_code_size", AS_U16, 8, NEWEST },
	{ CONST_NAME_INDEX, "ConstMethod", "_name_index", AS_U16, 8, NEWEST },
	{ CONST_SIZEOF, "ConstMethod", "", AS_SIZEOF, 8, NEWEST },
	{ POOL_HOLDER, "ConstantPool", "_pool_holder", AS_POINTER, 8, NEWEST },
	{ POOL_LENGTH, "ConstantPool", "_length", AS_S32, 8, NEWEST },
	{ POOL_SOURCE_INDEX, "ConstantPool", "_source_file_name_index", AS_U16, 17, NEWEST },
	{ POOL_SIZEOF, "ConstantPool", "", AS_SIZEOF, 8, NEWEST },
	{ KLASS_NAME, "Klass", "_name", AS_POINTER, 8, NEWEST },
	{ KLASS_SOURCE_INDEX, "InstanceKlass", "_source_file_name_index", AS_U16, 8, 11 },
	{ SYMBOL_LENGTH, "Symbol", "_length", AS_U16, 8, NEWEST },
	{ SYMBOL_BODY, "Symbol", "_body", AS_U8, 8, NEWEST },
};

const size_t java_field_row_count = ARRAY_SIZE(java_field_rows);

/* What the tables have for each row. */
struct found_rows {
	uint64_t values[ARRAY_SIZE(java_field_rows)];
	bool has[ARRAY_SIZE(java_field_rows)];
};

static bool is_known_version(uint64_t version)
{
	return version == 8 || version == 11 || version == 17 || (version >= 20 && version <= NEWEST);
}

uint64_t java_read(struct java_reader *reader, uint64_t address, size_t size)
{
	uint64_t value = 0;

	if (unwinder_read(reader->remote, address, &value, size))
		return value;
	reader->failed = true;
	return 0;
}

uint64_t java_read_field(struct java_reader *reader, uint64_t object, enum java_field field)
{
	const uint64_t address = object + reader->layout->at[field];

	switch (reader->layout->widths[field]) {
	case AS_U8:
		return java_read(reader, address, sizeof(uint8_t));
	case AS_U16:
		return java_read(reader, address, sizeof(uint16_t));
	case AS_S16:
		return (uint64_t)(int16_t)java_read(reader, address, sizeof(int16_t));
	case AS_S32:
		return (uint64_t)(int32_t)java_read(reader, address, sizeof(int32_t));
	default:
		return java_read(reader, address, sizeof(uint64_t));
	}
}

/* The page after the end of the string need not be mapped. */
void java_read_text(struct java_reader *reader, uint64_t address, char *text, size_t size)
{
	const size_t first = (size_t)MIN(size - 1, PAGE_BYTES - address % PAGE_BYTES);

	memset(text, 0, size);
	if (!unwinder_read(reader->remote, address, text, first) ||
	    (strlen(text) == first && !unwinder_read(reader->remote, address + first, text + first, size - 1 - first)))
		reader->failed = true;
}

static void note_entry(struct found_rows *found, const char *type, const char *name, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(java_field_rows); i++) {
		if (strcmp(type, java_field_rows[i].type) == 0 && strcmp(name, java_field_rows[i].name) == 0) {
			found->values[i] = value;
			found->has[i] = true;
		}
	}
}

static void read_structs(struct java_reader *reader, const uint64_t *exports, struct found_rows *found)
{
	for (uint64_t i = 0; i < MAX_ENTRIES && !reader->failed; i++) {
		const uint64_t entry = exports[EXPORT_STRUCTS] + i * exports[EXPORT_STRUCT_STRIDE];
		const uint64_t type_name = java_read(reader, entry + exports[EXPORT_STRUCT_TYPE], sizeof(uint64_t));
		char type[NAME_BYTES], name[NAME_BYTES];

		if (!type_name)
			return;
		java_read_text(reader, type_name, type, sizeof(type));
		java_read_text(reader, java_read(reader, entry + exports[EXPORT_STRUCT_FIELD], sizeof(uint64_t)), name,
		               sizeof(name));

		const bool is_static = java_read(reader, entry + exports[EXPORT_STRUCT_IS_STATIC], sizeof(int32_t));
		const uint64_t value =
			java_read(reader, entry + exports[is_static ? EXPORT_STRUCT_ADDRESS : EXPORT_STRUCT_OFFSET],
		                  sizeof(uint64_t));
		if (*name && (is_static || value < MAX_OFFSET))
			note_entry(found, type, name, value);
	}
}

static void read_types(struct java_reader *reader, const uint64_t *exports, struct found_rows *found)
{
	for (uint64_t i = 0; i < MAX_ENTRIES && !reader->failed; i++) {
		const uint64_t entry = exports[EXPORT_TYPES] + i * exports[EXPORT_TYPE_STRIDE];
		const uint64_t type_name = java_read(reader, entry + exports[EXPORT_TYPE_NAME], sizeof(uint64_t));
		char type[NAME_BYTES];

		if (!type_name)
			return;
		java_read_text(reader, type_name, type, sizeof(type));

		const uint64_t size = java_read(reader, entry + exports[EXPORT_TYPE_SIZE], sizeof(uint64_t));
		if (size && size < MAX_OFFSET)
			note_entry(found, type, "", size);
	}
}

static const uint64_t *value_of(const struct found_rows *found, enum java_field field)
{
	for (size_t i = 0; i < ARRAY_SIZE(java_field_rows); i++)
		if (java_field_rows[i].field == field && found->has[i])
			return &found->values[i];
	return NULL;
}

/* Up to Java 8, HotSpot had version numbers of its own, and only one code heap. */
static uint64_t read_version(struct java_reader *reader, const struct found_rows *found)
{
	enum {
		HOTSPOT_OF_JAVA_8 = 25,
		LAST_WITH_ONE_HEAP = 8
	};
	const uint64_t major = java_read(reader, *value_of(found, VM_MAJOR_VERSION), sizeof(int32_t));

	if (!major || !value_of(found, CODE_HEAP))
		return major;
	return major == HOTSPOT_OF_JAVA_8 ? LAST_WITH_ONE_HEAP : LAST_WITH_ONE_HEAP - 1;
}

static bool choose_rows(struct java_layout *layout, const struct found_rows *found, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(java_field_rows); i++) {
		const struct java_field_row *const row = &java_field_rows[i];

		if (layout->version < row->first || layout->version > row->last)
			continue;
		if (!found->has[i])
			return FAIL(error, ERROR_SYSTEM, "is a build of Java %u that does not describe its %s%s%s",
			            layout->version, row->type, *row->name ? "::" : "", row->name);
		layout->at[row->field] = found->values[i];
		layout->widths[row->field] = row->width;
		layout->has[row->field] = true;
	}
	return true;
}

bool java_layout_read(struct java_layout *layout, struct remote *remote, const struct runtime_instance *instance,
                      struct error *error)
{
	struct java_reader reader = { remote, layout, false };
	struct found_rows found = { 0 };
	uint64_t exports[EXPORT_COUNT];

	*layout = (struct java_layout){ 0 };
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		exports[i] = java_read(&reader, instance->layout[i], sizeof(uint64_t));
	if (reader.failed || !exports[EXPORT_STRUCT_STRIDE] || !exports[EXPORT_TYPE_STRIDE])
		return false;
	read_structs(&reader, exports, &found);
	read_types(&reader, exports, &found);
	if (reader.failed || !value_of(&found, VM_MAJOR_VERSION))
		return FAIL(error, ERROR_SYSTEM, "describes its structures in a way that ptop does not know");

	const uint64_t version = read_version(&reader, &found);
	if (!version)
		return false;
	if (!is_known_version(version))
		return FAIL(error, ERROR_SYSTEM, "is Java %u%s, and ptop reads 8, 11, 17 and 20 to %d",
		            (uint32_t)version, version < 8 ? " or older" : "", NEWEST);
	layout->version = (uint32_t)version;
	return choose_rows(layout, &found, error);
}
