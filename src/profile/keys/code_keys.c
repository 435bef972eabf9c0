#include "src/profile/keys/code_keys.h"
#include "src/profile/keys/key_context.h"
#include "src/profile/keys/own_functions.h"

uint64_t dso_key_id(UNUSED struct key_context *context, UNUSED const struct cell_key *cell,
                    const struct sym_location *sym)
{
	return sym->dso_id;
}

uint64_t symbol_key_id(UNUSED struct key_context *context, UNUSED const struct cell_key *cell,
                       const struct sym_location *sym)
{
	return sym->symbol_id;
}

/* Returns NULL, and marks the context as provisional, while a worker is reading the line. */
static const struct line_info *line_of(struct key_context *context, const struct cell_key *cell,
                                       const struct sym_location *sym)
{
	const struct line_info *const info = store_line_of(context->store, cell, sym);

	context->is_provisional |= !info;
	return info;
}

/* Code without lines has a row for each function. */
uint64_t line_key_id(struct key_context *context, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct line_info *const info = line_of(context, cell, sym);

	return !info ? 0 : info->line_id ? info->line_id : sym->symbol_id + 1;
}

/* Returns the inlined function that a row by inline stands for, or NULL for the function that it is all in. */
static const char *inlined_name(const struct key_context *context, const struct srcline *srcline,
                                struct label_buffer *buffer)
{
	size_t length = 0;

	if (!context->skips_library)
		return srcline->inlined;

	const char *const own = innermost_own_function(srcline->chain, &length);
	if (!own || !own[length])
		return own;
	snprintf(buffer->text, sizeof(buffer->text), "%.*s", (int)length, own);
	return buffer->text;
}

/* A function is one row, whether it is inlined or called. */
uint64_t inline_key_id(struct key_context *context, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct line_info *const info = line_of(context, cell, sym);
	struct label_buffer buffer;

	if (!info || (info->inlined_id && !context->skips_library))
		return info ? info->inlined_id : 0;

	const char *const name = inlined_name(context, &info->srcline, &buffer);
	if (name)
		return hash_string(0, name);
	return sym->file ? sym->symbol_id : hash_string(0, dso_symbol_label(dso_canonical(cell->dso), sym, &buffer));
}

/* The low 32 bits are the offset in the function. The high 32 bits tell apart the versions of generated code. */
uint64_t address_key_id(UNUSED struct key_context *context, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct dso *const dso = dso_canonical(cell->dso);
	const uint64_t start = dso_function_offset(dso, sym->offset);
	const uint64_t version = dso_is_growing(dso) && dso_is_generated(dso) ? hash_word((uintptr_t)dso, start) : 0;

	return version << 32 | (cell->is_coarse ? UINT32_MAX : (uint32_t)(sym->offset - start));
}

/* Ignores the suffixes of specialized copies of a function, which the compiler numbers anew in each build. */
static uint64_t hash_function_name(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".__uniq." };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && memchr(name, '.', length); i++) {
		const char *const suffix = memmem(name, length, suffixes[i], strlen(suffixes[i]));

		length = suffix ? (size_t)(suffix - name) : length;
	}
	return hash_bytes(1, name, length);
}

/* The version after ".so" in a library's name is ignored, and so is the folder of an interpreted function's file. */
struct function_id function_id_by_name(struct dso *dso, const struct sym_location *sym)
{
	struct label_buffer buffers[2];
	const char *const dso_name = dso_label(dso, sym, &buffers[0]), *const version = strstr(dso_name, ".so.");

	return (struct function_id){
		hash_bytes(1, dso_name, version ? (size_t)(version - dso_name) + strlen(".so") : strlen(dso_name)),
		hash_function_name(dso_symbol_label(dso, sym, &buffers[1])) +
			(sym->file ? hash_string(0, basename(sym->file)) : 0)
	};
}

uint64_t dso_key_name_id(UNUSED struct key_context *context, const struct cell_key *cell,
                         const struct sym_location *sym)
{
	return function_id_by_name(dso_canonical(cell->dso), sym).dso;
}

uint64_t symbol_key_name_id(UNUSED struct key_context *context, const struct cell_key *cell,
                            const struct sym_location *sym)
{
	return function_id_by_name(dso_canonical(cell->dso), sym).symbol;
}

uint64_t line_key_name_id(struct key_context *context, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct line_info *const info = line_of(context, cell, sym);

	return info && info->srcline.file ? hash_string(info->srcline.line, basename(info->srcline.file))
	                                  : symbol_key_name_id(context, cell, sym);
}

uint64_t inline_key_name_id(struct key_context *context, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct line_info *const info = line_of(context, cell, sym);
	struct label_buffer buffer;
	const char *const name = info ? inlined_name(context, &info->srcline, &buffer) : NULL;

	return name ? hash_function_name(name) : symbol_key_name_id(context, cell, sym);
}

static struct sym_location resolve(const struct cell_key *cell)
{
	return dso_resolve(dso_canonical(cell->dso), cell->offset);
}

/* Only a kernel offset needs resolving here, to find its module. */
union label dso_field(UNUSED struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	const struct sym_location sym = dso_is_kernel(cell->dso) ? resolve(cell) : (struct sym_location){ 0 };

	return (union label){ .text = dso_label(dso_canonical(cell->dso), &sym, buffer) };
}

union label symbol_field(UNUSED struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	const struct sym_location sym = resolve(cell);

	return (union label){ .text = dso_symbol_label(dso_canonical(cell->dso), &sym, buffer) };
}

/* Returns NULL while a worker is reading the line. */
static const struct srcline *srcline_of(const struct key_context *context, const struct cell_key *cell)
{
	const struct sym_location sym = resolve(cell);
	const struct line_info *const info = store_line_of(context->store, cell, &sym);

	return info ? &info->srcline : NULL;
}

/* Code without lines has the function's name in brackets in place of a file. */
union label file_field(struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	const struct srcline *const srcline = srcline_of(context, cell);
	struct label_buffer symbol_buffer;

	if (!srcline || srcline->file)
		return (union label){ .text = srcline ? srcline->file : "[loading]" };

	const char *const symbol = symbol_field(context, cell, &symbol_buffer).text;
	snprintf(buffer->text, sizeof(buffer->text), *symbol == '[' ? "%.300s" : "[%.300s]", symbol);
	return (union label){ .text = buffer->text };
}

union label line_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	const struct srcline *const srcline = srcline_of(context, cell);

	return (union label){ .number = srcline && srcline->file ? (int64_t)srcline->line : NO_ID };
}

union label inline_field(struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	const struct srcline *const srcline = srcline_of(context, cell);
	const char *const name = srcline ? inlined_name(context, srcline, buffer) : "[loading]";

	return name ? (union label){ .text = name } : symbol_field(context, cell, buffer);
}
