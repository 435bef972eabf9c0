#include "src/runtimes/node/versions.h"

#include "src/base/text.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_image.h"

/* Each release line of Node stays with one version of V8. */
static const struct {
	uint8_t major, minor;
	struct v8_constants at;
} versions[] = {
	/* Node 18 */
	{ 10,
	  2,
	  { .bytecode_positions = 32,
	    .code_data = 16,
	    .code_positions = 24,
	    .literals_index = 2,
	    .shared_index = 6,
	    .inlinings_index = 7 } },
	/* Node 20 */
	{ 11,
	  3,
	  { .bytecode_positions = 32, .code_data = 16, .code_positions = 24, .code_flags = 48, .code_size = 56 } },
	/* Node 22 */
	{ 12, 4, { .bytecode_positions = 24, .code_data = 8, .code_positions = 16 } },
	/* Node 24 */
	{ 13, 6, { .bytecode_positions = 24, .code_data = 8, .code_positions = 16, .has_fixed_scope_range = true } },
	/* Node 25 */
	{ 14,
	  1,
	  { .bytecode_positions = 24,
	    .code_data = 8,
	    .code_positions = 16,
	    .has_fixed_scope_range = true,
	    .has_position_flags = true } },
	/* Node 26 */
	{ 14,
	  6,
	  { .bytecode_positions = 24,
	    .code_data = 8,
	    .code_positions = 16,
	    .has_fixed_scope_range = true,
	    .has_position_flags = true } },
};

#define KNOWN_RELEASES "18, 20, 22, 24, 25 and 26"
#define MEMBER(name) offsetof(struct v8_constants, name)

/*
 * The constants that V8 publishes for debuggers, without their prefix. The name of a member's offset goes on with the
 * member's type, which changes often, so one that ends in "__" is itself a prefix. A later row overrides an earlier
 * one.
 */
static const struct {
	const char *name;
	size_t member;
} published[] = {
	{ "type_Map__", MEMBER(map_type) },
	{ "type_Oddball__", MEMBER(oddball_type) },
	{ "type_SharedFunctionInfo__", MEMBER(shared_type) },
	{ "type_ScopeInfo__", MEMBER(scope_type) },
	{ "type_Script__", MEMBER(script_type) },
	{ "type_DebugInfo__", MEMBER(debug_info_type) },
	{ "type_BytecodeArray__", MEMBER(bytecode_type) },
	{ "type_InterpreterData__", MEMBER(interpreter_data_type) },
	{ "type_Code__", MEMBER(code_type) },
	{ "type_Code__", MEMBER(instructions_type) },
	{ "type_InstructionStream__", MEMBER(instructions_type) },
	{ "frametype_EntryFrame", MEMBER(entry_frame) },
	{ "frametype_ConstructEntryFrame", MEMBER(construct_entry_frame) },
	{ "frametype_WasmFrame", MEMBER(wasm_frame) },
	{ "frametype_JsToWasmFrame", MEMBER(js_to_wasm_frame) },
	{ "CodeKindBaseline", MEMBER(baseline_kind) },
	{ "class_JSFunction__shared__", MEMBER(closure_shared) },
	{ "class_JSFunction__context__", MEMBER(closure_context) },
	{ "class_SharedFunctionInfo__name_or_scope_info__", MEMBER(shared_name) },
	{ "class_SharedFunctionInfo__script_or_debug_info__", MEMBER(shared_script) },
	{ "class_SharedFunctionInfo__script__", MEMBER(shared_script) },
	{ "class_BytecodeArray__data__", MEMBER(bytecode_data) },
	{ "class_Code__flags__", MEMBER(code_flags) },
	{ "class_Code__instruction_size__", MEMBER(code_size) },
	{ "class_Code__instruction_start__uintptr_t", MEMBER(instructions_start) },
	{ "class_InstructionStream__instruction_start__", MEMBER(instructions_start) },
	{ "DeoptimizationDataLiteralArrayIndex", MEMBER(literals_index) },
	{ "DeoptimizationDataSharedFunctionInfoIndex", MEMBER(shared_index) },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", MEMBER(shared_index) },
	{ "DeoptimizationDataInliningPositionsIndex", MEMBER(inlinings_index) },
};

enum symbol_index {
	NODE,
	MAJOR,
	MINOR,
	TAGGED_SIZE,
	BYTECODE_SIZES,
	BUILTINS,
	BUILTINS_SIZE,
	BUILTINS_GETTER,
	BUILTINS_SIZE_GETTER,
	SYMBOL_COUNT
};

static const char *const symbol_names[SYMBOL_COUNT] = {
	[NODE] = "node_module_register",
	[MAJOR] = "_ZN2v88internal7Version6major_E",
	[MINOR] = "_ZN2v88internal7Version6minor_E",
	[TAGGED_SIZE] = "v8dbg_TaggedSize",
	[BYTECODE_SIZES] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
	[BUILTINS] = "v8_Default_embedded_blob_code_",
	[BUILTINS_SIZE] = "v8_Default_embedded_blob_code_size_",
	[BUILTINS_GETTER] = "_ZN2v88internal23DefaultEmbeddedBlobCodeEv",
	[BUILTINS_SIZE_GETTER] = "_ZN2v88internal27DefaultEmbeddedBlobCodeSizeEv",
};

/* The symbols of the file. A value of 0 stands for one that it lacks. */
struct found_symbols {
	GElf_Sym named[SYMBOL_COUNT];
	uint64_t published[ARRAY_SIZE(published)];
};

bool v8_constants_of(uint32_t major, uint32_t minor, struct v8_constants *constants)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major == major && versions[i].minor == minor) {
			*constants = versions[i].at;
			return true;
		}
	}
	return false;
}

static void note_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	static const char prefix[] = "v8dbg_";
	struct found_symbols *const found = context;

	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		if (strcmp(name, symbol_names[i]) == 0)
			found->named[i] = *symbol;
	for (size_t i = 0; text_starts_with(name, prefix) && i < ARRAY_SIZE(published); i++)
		if (text_starts_with(name + strlen(prefix), published[i].name))
			found->published[i] = symbol->st_value;
}

/* Returns 0 if the file has no contents there, as for a variable that starts as 0. */
static uint32_t int_at(Elf *elf, uint64_t address)
{
	uint32_t value;

	return address && elf_file_read_at(elf, address, &value, sizeof(value)) ? value : 0;
}

/* No constant that V8 may publish is 0 in a version that ptop knows. */
static bool read_published(Elf *elf, const struct found_symbols *found, struct v8_constants *constants)
{
	for (size_t i = 0; i < ARRAY_SIZE(published); i++) {
		const uint32_t value = int_at(elf, found->published[i]);

		if (value > UINT16_MAX)
			return false;
		if (value)
			memcpy((uint8_t *)constants + published[i].member, &(uint16_t){ (uint16_t)value },
			       sizeof(uint16_t));
	}
	for (size_t i = 0; i < ARRAY_SIZE(published); i++)
		if (memcmp((const uint8_t *)constants + published[i].member, &(uint16_t){ 0 }, sizeof(uint16_t)) == 0)
			return false;
	return true;
}

/* A stripped file has no symbols for its builtins, but may export the functions that return their address and size. */
static bool find_builtins(Elf *elf, const GElf_Sym *symbols, uint64_t bias, struct runtime_instance *instance,
                          struct v8_layout *layout)
{
	const bool has_symbols = symbols[BUILTINS].st_value && symbols[BUILTINS_SIZE].st_value;
	const uint64_t variable =
		has_symbols ? symbols[BUILTINS].st_value : elf_image_operand_of(elf, symbols[BUILTINS_GETTER].st_value);
	const uint64_t size =
		int_at(elf, has_symbols ? symbols[BUILTINS_SIZE].st_value
	                                : elf_image_operand_of(elf, symbols[BUILTINS_SIZE_GETTER].st_value));
	GElf_Phdr text;

	/* Up to V8 10, the symbol is that of a pointer to the code. */
	const uint64_t start =
		elf_image_code_segment(elf, variable, &text) ? variable : elf_image_pointer_at(elf, variable);
	if (!variable || !size || !elf_image_code_segment(elf, start, &text) ||
	    size > text.p_vaddr + text.p_filesz - start)
		return false;
	layout->text_start = text.p_vaddr + bias;
	layout->text_size = text.p_filesz;
	layout->builtins_start = start + bias;
	layout->builtins_size = instance->code_size = size;
	instance->code_offset = start - text.p_vaddr + text.p_offset;
	return true;
}

bool node_probe(Elf *elf, uint64_t bias, struct runtime_instance *instance, struct error *error)
{
	enum {
		OPERAND_SCALES = 3
	};
	struct found_symbols found = { 0 };
	const GElf_Sym *const symbols = found.named;
	struct v8_layout layout = { 0 };

	elf_lookup_each(elf, note_symbol, &found);
	if (!symbols[NODE].st_value)
		return FAIL(error, ERROR_SYSTEM, "%s", "");
	if (!elf_image_is_x86_64(elf) || !elf_is_native_64_bit(elf))
		return FAIL(error, ERROR_SYSTEM,
		            "is not a build for x86-64, the only machine on which ptop reads Node");

	const uint32_t major = int_at(elf, symbols[MAJOR].st_value), minor = int_at(elf, symbols[MINOR].st_value);
	if (!major || !symbols[TAGGED_SIZE].st_value)
		return FAIL(error, ERROR_SYSTEM, "lacks the symbols that describe its V8");
	if (!v8_constants_of(major, minor, &layout.at))
		return FAIL(error, ERROR_SYSTEM, "has V8 %u.%u, and ptop knows those of Node " KNOWN_RELEASES, major,
		            minor);
	if (int_at(elf, symbols[TAGGED_SIZE].st_value) != V8_WORD)
		return FAIL(error, ERROR_SYSTEM, "is a build with compressed pointers");
	if (!read_published(elf, &found, &layout.at))
		return FAIL(error, ERROR_SYSTEM, "does not describe its objects as V8 %u.%u does", major, minor);
	if (!find_builtins(elf, symbols, bias, instance, &layout))
		return FAIL(error, ERROR_SYSTEM, "lacks the symbols that tell where V8's builtins are");
	if (symbols[BYTECODE_SIZES].st_value && symbols[BYTECODE_SIZES].st_size / OPERAND_SCALES <= UINT8_MAX + 1) {
		layout.bytecode_sizes = symbols[BYTECODE_SIZES].st_value + bias;
		layout.bytecode_count = (uint16_t)(symbols[BYTECODE_SIZES].st_size / OPERAND_SCALES);
	}
	memcpy(instance->layout, &layout, sizeof(layout));
	return true;
}

/* A file chooses the constants that it publishes anyway. The others must be those of a version. */
bool node_check(const struct runtime_instance *instance)
{
	struct v8_layout layout;

	memcpy(&layout, instance->layout, sizeof(layout));
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct v8_constants expected = versions[i].at;
		bool has_all = true;

		for (size_t j = 0; j < ARRAY_SIZE(published); j++) {
			uint8_t *const member = (uint8_t *)&expected + published[j].member;

			memcpy(member, (const uint8_t *)&layout.at + published[j].member, sizeof(uint16_t));
			has_all &= member[0] || member[1];
		}
		if (has_all && memcmp(&expected, &layout.at, sizeof(expected)) == 0)
			return true;
	}
	return false;
}
