/*
 * Where HotSpot keeps what. The JVM describes its own structures in two tables, gHotSpotVMStructs and gHotSpotVMTypes,
 * and they are read from its memory. What they leave out, such as encodings, follows from the version.
 */
#pragma once

#include "src/runtimes/core/unwinder.h"

/* The exported variables that describe the tables, in the order of their addresses in an instance's `layout`. */
enum java_export {
	EXPORT_STRUCTS,
	EXPORT_STRUCT_STRIDE,
	EXPORT_STRUCT_TYPE,
	EXPORT_STRUCT_FIELD,
	EXPORT_STRUCT_IS_STATIC,
	EXPORT_STRUCT_OFFSET,
	EXPORT_STRUCT_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_COUNT
};

/* Each is the offset of a field, the address of a static one, or the size of a type. */
enum java_field {
	VM_MAJOR_VERSION,
	CALL_STUB_RETURN,
	CODE_HEAP,
	CODE_HEAPS,
	ARRAY_LENGTH,
	ARRAY_DATA,
	HEAP_MEMORY,
	HEAP_SEGMENT_MAP,
	HEAP_SEGMENT_SHIFT,
	SPACE_LOW,
	SPACE_HIGH,
	BLOCK_USED,
	BLOCK_SIZEOF,
	BLOB_NAME,
	BLOB_SIZE,
	BLOB_FRAME_SIZE,
	BLOB_FRAME_COMPLETE,
	BLOB_CODE_BEGIN,
	BLOB_CODE_OFFSET,
	BLOB_DATA_OFFSET,
	BLOB_MUTABLE_DATA,
	BLOB_MUTABLE_SIZE,
	BLOB_RELOCATION_SIZE,
	NMETHOD_METHOD,
	NMETHOD_COMPILE_ID,
	NMETHOD_OSR_ENTRY,
	NMETHOD_STUB_OFFSET,
	NMETHOD_ORIGINAL_PC,
	NMETHOD_DEOPT_BEGIN,
	NMETHOD_DEOPT_MH_BEGIN,
	NMETHOD_DEOPT_OFFSET,
	NMETHOD_DEOPT_MH_OFFSET,
	NMETHOD_METADATA_OFFSET,
	NMETHOD_SCOPES_BEGIN,
	NMETHOD_SCOPES_OFFSET,
	NMETHOD_PCS_OFFSET,
	NMETHOD_DEPENDENCIES_OFFSET,
	NMETHOD_IMMUTABLE_DATA,
	NMETHOD_IMMUTABLE_SIZE,
	PC_DESC_PC,
	PC_DESC_SCOPE,
	PC_DESC_SIZEOF,
	INTERPRETER_CODE,
	QUEUE_BUFFER,
	QUEUE_END,
	CODELET_SIZE,
	CODELET_DESCRIPTION,
	METHOD_CONST,
	CONST_POOL,
	CONST_WORDS,
	CONST_FLAGS,
	CONST_CODE_SIZE,
	CONST_NAME_INDEX,
	CONST_SIZEOF,
	POOL_HOLDER,
	POOL_LENGTH,
	POOL_SOURCE_INDEX,
	POOL_SIZEOF,
	KLASS_NAME,
	KLASS_SOURCE_INDEX,
	SYMBOL_LENGTH,
	SYMBOL_BODY,
	JAVA_FIELD_COUNT
};

enum java_width {
	AS_SIZEOF, /* not a field, but the size of the type */
	AS_U8,
	AS_U16,
	AS_S16,
	AS_S32,
	AS_POINTER,
};

/* A field has one name and width in the versions from `first` to `last`, and all of those must have it. */
struct java_field_row {
	enum java_field field;
	const char *type, *name;
	enum java_width width;
	uint32_t first, last;
};

struct java_layout {
	uint32_t version;
	uint64_t at[JAVA_FIELD_COUNT];
	enum java_width widths[JAVA_FIELD_COUNT];
	bool has[JAVA_FIELD_COUNT];
};

/* Reads from one JVM. A read that fails returns 0 and sets `failed`, so a caller need only check when it is done. */
struct java_reader {
	struct remote *remote;
	const struct java_layout *layout;
	bool failed;
};

extern const char *const java_export_names[EXPORT_COUNT];
extern const struct java_field_row java_field_rows[];
extern const size_t java_field_row_count;

/* Has the same contract for `error` as an unwinder's `create`. */
bool java_layout_read(struct java_layout *layout, struct remote *remote, const struct runtime_instance *instance,
                      struct error *error);

/* Reads an unsigned number of at most 8 bytes. */
uint64_t java_read(struct java_reader *reader, uint64_t address, size_t size);

/* Reads a field at its own width, extending the sign of a signed one. The `object` of a static field is 0. */
uint64_t java_read_field(struct java_reader *reader, uint64_t object, enum java_field field);

/* Reads as much of a C string as fits. */
void java_read_text(struct java_reader *reader, uint64_t address, char *text, size_t size);
