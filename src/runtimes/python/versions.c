#include "src/runtimes/python/versions.h"

#include "src/base/registers.h"
#include "symbols/elf/elf_file.h"

_Static_assert(sizeof(struct python_layout) <= sizeof(((struct runtime_instance *)NULL)->layout), "it fits");

enum {
	FIRST_MINOR = 9,
	LAST_MINOR = 14,
	FIRST_WITH_DEBUG_OFFSETS = 13,
	RELEASE_CANDIDATE = 0xc /* a release level; from it on, a version's structs stay as they are */
};

#define OFFSETS_3_9                                                                                                    \
	.runtime_interpreters = 32, .runtime_gil = 352, .interpreter_threads = 8, .thread_next = 8,                    \
	.thread_interpreter = 16, .thread_frame = 24, .thread_pthread = 176, .frame_previous = 24, .frame_code = 32,   \
	.code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120, .ascii_data = 48,                \
	.compact_data = 72
#define OFFSETS_3_11                                                                                                   \
	.thread_next = 8, .thread_interpreter = 16, .frame_position = 56, .code_file = 112, .code_name = 128,          \
	.code_lines = 136
#define OFFSETS_3_12                                                                                                   \
	OFFSETS_3_11, .frame_previous = 8, .code_first_line = 68, .code_version = 92, .ascii_data = 40,                \
		      .compact_data = 56
#define OFFSETS_3_13                                                                                                   \
	OFFSETS_3_12, .interpreter_gil = 16, .interpreter_threads = 7344, .thread_frame = 72, .thread_pthread = 152,   \
		      .thread_tid = 160

/* These are the same on x86-64 and arm64. From 3.13 on, most are replaced by those that the interpreter publishes. */
static const struct {
	enum python_frames frames;
	enum python_lines lines;
	struct python_offsets at;
} versions[LAST_MINOR + 1] = {
	[9] = { PYTHON_FRAME_OBJECTS, PYTHON_LNOTAB, { OFFSETS_3_9, .frame_position = 104 } },
	[10] = { PYTHON_LINKED_CFRAMES,
	         PYTHON_LINETABLE,
	         { OFFSETS_3_9, .thread_cframe = 48, .cframe_previous = 8, .frame_position = 96 } },
	[11] = { PYTHON_ENTRY_FLAGS,
	         PYTHON_LOCATIONS,
	         { OFFSETS_3_11, .runtime_interpreters = 40, .runtime_gil = 360, .interpreter_threads = 16,
	           .thread_cframe = 56, .thread_pthread = 152, .thread_tid = 160, .cframe_frame = 8,
	           .cframe_previous = 16, .frame_code = 32, .frame_previous = 48, .frame_entry = 68,
	           .code_first_line = 72, .code_instructions = 184, .ascii_data = 48, .compact_data = 72 } },
	[12] = { PYTHON_ENTRY_FRAMES,
	         PYTHON_LOCATIONS,
	         { OFFSETS_3_12, .runtime_interpreters = 40, .interpreter_gil = 384, .interpreter_threads = 72,
	           .thread_cframe = 56, .thread_pthread = 136, .thread_tid = 144, .frame_entry = 70,
	           .code_instructions = 192 } },
	[13] = { PYTHON_ENTRY_FRAMES,
	         PYTHON_LOCATIONS,
	         { OFFSETS_3_13, .runtime_interpreters = 632, .interpreter_next = 7264, .frame_entry = 70,
	           .code_instructions = 200 } },
	[14] = { PYTHON_ENTRY_FRAMES,
	         PYTHON_LOCATIONS,
	         { OFFSETS_3_13, .runtime_interpreters = 808, .interpreter_next = 7272, .frame_entry = 74,
	           .code_instructions = 208 } },
};

/* _PyRuntime begins with _Py_DebugOffsets. For each offset, this has the index of its word there, in 3.13 and 3.14. */
#define PUBLISHED(member, ...)                                                                                         \
	{                                                                                                              \
		offsetof(struct python_offsets, member),                                                               \
		{                                                                                                      \
			__VA_ARGS__                                                                                    \
		}                                                                                                      \
	}
static const struct {
	size_t member;
	uint8_t words[LAST_MINOR + 1 - FIRST_WITH_DEBUG_OFFSETS];
} published[] = {
	PUBLISHED(runtime_interpreters, 5, 5), PUBLISHED(interpreter_next, 8, 8),
	PUBLISHED(interpreter_threads, 9, 9),  PUBLISHED(interpreter_gil, 14, 15),
	PUBLISHED(thread_next, 21, 24),        PUBLISHED(thread_interpreter, 22, 25),
	PUBLISHED(thread_frame, 23, 26),       PUBLISHED(thread_pthread, 24, 27),
	PUBLISHED(thread_tid, 25, 28),         PUBLISHED(frame_previous, 29, 32),
	PUBLISHED(frame_code, 30, 33),         PUBLISHED(frame_position, 31, 34),
	PUBLISHED(frame_entry, 33, 36),        PUBLISHED(code_file, 35, 40),
	PUBLISHED(code_name, 37, 42),          PUBLISHED(code_lines, 38, 43),
	PUBLISHED(code_first_line, 39, 44),    PUBLISHED(code_instructions, 43, 48),
};

enum {
	PUBLISHED_WORDS = 49
};

/* Sets how much of each struct is read. Returns false if a member lies beyond what a walk reads. */
static bool set_sizes(struct python_layout *layout)
{
	const struct python_offsets *const at = &layout->at;
	const uint16_t word = sizeof(uint64_t);
	const uint16_t thread =
		MAX(MAX(MAX(at->thread_next, at->thread_interpreter), MAX(at->thread_pthread, at->thread_tid)),
	            MAX(at->thread_frame, at->thread_cframe));
	const uint16_t frame = MAX(MAX(at->frame_previous, at->frame_code), MAX(at->frame_position, at->frame_entry));
	const uint16_t code = MAX(MAX(at->code_name, at->code_file), MAX(at->code_lines, at->code_first_line));

	layout->thread_size = thread + word;
	layout->frame_size = (uint16_t)(frame / word * word + word);
	layout->code_size = code + word;
	return MAX(MAX(thread, frame), code) <= PYTHON_MAX_MEMBER;
}

bool python_layout_of(uint32_t minor, struct python_layout *layout)
{
	if (minor < FIRST_MINOR || minor > LAST_MINOR)
		return false;
	*layout = (struct python_layout){
		.at = versions[minor].at,
		.pthread_tids = { MACHINE_HOST == MACHINE_ARM64 ? 0xd0 : 0x2d0,
		                  MACHINE_HOST == MACHINE_ARM64 ? 0x20 : 0x30 },
		.frames = (uint8_t)versions[minor].frames,
		.lines = (uint8_t)versions[minor].lines,
		.has_qualified_names = versions[minor].frames >= PYTHON_ENTRY_FLAGS,
	};
	return set_sizes(layout);
}

static bool read_published(Elf *elf, uint64_t runtime, uint32_t minor, struct python_layout *layout)
{
	uint64_t words[PUBLISHED_WORDS];

	if (!elf_file_read_at(elf, runtime, words, sizeof(words)) || memcmp(words, "xdebugpy", sizeof(*words)) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(published); i++) {
		const uint64_t offset = words[published[i].words[minor - FIRST_WITH_DEBUG_OFFSETS]];

		if (offset > UINT16_MAX)
			return false;
		memcpy((uint8_t *)&layout->at + published[i].member, &(uint16_t){ (uint16_t)offset }, sizeof(uint16_t));
	}
	return set_sizes(layout);
}

enum symbol_index {
	IN_EVERY_VERSION,
	RUNTIME,
	CODE_TYPE,
	VERSION, /* from 3.11 on */
	NEW_IN_3_10,
	NEW_IN_3_9,
	FREE_THREADED, /* only such a build has it */
	TRACES_REFS,   /* likewise; up to 3.12, its objects have a longer header */
	SYMBOL_COUNT
};

static const char *const symbol_names[SYMBOL_COUNT] = { "PyEval_EvalCode",  "_PyRuntime",         "PyCode_Type",
	                                                "Py_Version",       "PyIter_Send",        "PyCMethod_New",
	                                                "_Py_DecRefShared", "_Py_ForgetReference" };

/* Returns PY_VERSION_HEX, without the micro version before 3.11, or 0 before 3.9. */
static uint64_t read_version(Elf *elf, const uint64_t *symbols)
{
	uint64_t version = 0;

	if (!symbols[VERSION])
		return symbols[NEW_IN_3_10] ? 0x030a00f0 : symbols[NEW_IN_3_9] ? 0x030900f0 : 0;
	return elf_file_read_at(elf, symbols[VERSION], &version, sizeof(version)) ? version : UINT64_MAX;
}

bool python_probe(Elf *elf, uint64_t bias, struct runtime_instance *instance, struct error *error)
{
	struct python_layout *const layout = (struct python_layout *)instance->layout;
	uint64_t symbols[SYMBOL_COUNT];

	elf_lookup_symbols(elf, symbol_names, SYMBOL_COUNT, symbols);
	if (!symbols[IN_EVERY_VERSION])
		return FAIL(error, ERROR_SYSTEM, "%s", "");
	if (!elf_is_native_64_bit(elf))
		return FAIL(error, ERROR_SYSTEM, "is not a build for x86-64 or arm64");

	const uint64_t version = read_version(elf, symbols);
	const uint32_t major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
	if (!version || !symbols[RUNTIME] || !symbols[CODE_TYPE])
		return FAIL(error, ERROR_SYSTEM, "is older than 3.%d", FIRST_MINOR);
	if (major != 3 || !python_layout_of(minor, layout))
		return FAIL(error, ERROR_SYSTEM, "is version %u.%u, and ptop knows 3.%d to 3.%d", major, minor,
		            FIRST_MINOR, LAST_MINOR);
	if (symbols[FREE_THREADED])
		return FAIL(error, ERROR_SYSTEM, "is a free-threaded build of 3.%u", minor);
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return FAIL(error, ERROR_SYSTEM, "is an alpha or beta release of 3.%u", minor);
	if (symbols[TRACES_REFS] && minor < FIRST_WITH_DEBUG_OFFSETS)
		return FAIL(error, ERROR_SYSTEM, "is a build of 3.%u with Py_TRACE_REFS", minor);
	if (minor >= FIRST_WITH_DEBUG_OFFSETS && !read_published(elf, symbols[RUNTIME], minor, layout))
		return FAIL(error, ERROR_SYSTEM, "does not describe its structs as 3.%u does", minor);
	layout->runtime = symbols[RUNTIME] + bias;
	layout->code_type = symbols[CODE_TYPE] + bias;
	return true;
}

bool python_check(const struct runtime_instance *instance)
{
	const struct python_layout *const given = (const struct python_layout *)instance->layout;
	struct python_layout sized = *given;

	return set_sizes(&sized) && sized.thread_size == given->thread_size && sized.frame_size == given->frame_size &&
	       sized.code_size == given->code_size && given->frames <= PYTHON_ENTRY_FRAMES &&
	       given->lines <= PYTHON_LOCATIONS;
}
