#include "src/runtimes/python/code.h"

#include <iconv.h>
#include <wchar.h>

#include "src/runtimes/python/layout.h"

/*
 * Returns a str as UTF-8, to free, or NULL if it has no valid width. Python keeps the bytes of a file name that it
 * could not decode as lone surrogates, which become those bytes again.
 */
static char *decode_str(struct cursor text, uint8_t width)
{
	wchar_t characters[PYTHON_MAX_FILE_BYTES];
	size_t count = 0;

	if (width != 1 && width != 2 && width != 4)
		return NULL;
	while (text.left >= width && count < ARRAY_SIZE(characters))
		characters[count++] = (wchar_t)(width == 1   ? cursor_u8(&text)
		                                : width == 2 ? cursor_u16(&text)
		                                             : cursor_u32(&text));

	size_t in_left = count * sizeof(*characters), out_left = in_left;
	char *const result = ecalloc(out_left + 1, 1), *out = result, *in = (char *)characters;
	const iconv_t converter = iconv_open("UTF-8", "WCHAR_T");

	while (iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ) {
		*out++ = (char)characters[count - in_left / sizeof(*characters)];
		out_left--;
		in += sizeof(*characters);
		in_left -= sizeof(*characters);
	}
	iconv_close(converter);
	return ereallocarray(result, strlen(result) + 1, 1);
}

/*
 * Puts the next bytes of code on a line. Code that CPython gives no line stays on the last one, and a line outside the
 * possible range is unknown.
 */
static void add_range(struct code_info *code, uint32_t bytes, int64_t line)
{
	struct line_range *const last = code->lines.count ? &code->lines.items[code->lines.count - 1] : NULL;
	const uint32_t end = (uint32_t)MIN((uint64_t)(last ? last->end : 0) + bytes, UINT32_MAX);
	const uint32_t known = line > MAX_SOURCE_LINE || line < 0 ? 0 : MAX((uint32_t)line, code->first_line);

	if (!bytes)
		return;
	code->last_line = MAX(code->last_line, known);
	if (last && last->line == known)
		last->end = end;
	else
		vector_push(&code->lines, (struct line_range){ end, known });
}

/* Each pair has the bytes that stay on the current line, and then the change of line. */
static void decode_lnotab(struct cursor table, int64_t line, bool is_whole, struct code_info *code)
{
	while (table.left >= 2) {
		add_range(code, cursor_u8(&table), line);
		line += (int8_t)cursor_u8(&table);
	}
	if (is_whole)
		add_range(code, UINT32_MAX, line);
}

/* Each pair has a number of bytes, and the change of line before them. */
static void decode_linetable(struct cursor table, int64_t line, struct code_info *code)
{
	while (table.left >= 2) {
		const uint8_t bytes = cursor_u8(&table);
		const int8_t change = (int8_t)cursor_u8(&table);

		line += change == INT8_MIN ? 0 : change;
		add_range(code, bytes, line);
	}
}

/* Reads a number in groups of six bits, whose lowest bit is its sign. */
static int64_t read_signed(struct cursor *table)
{
	uint64_t value = 0;
	uint8_t byte = 0x40;

	for (uint32_t shift = 0; byte & 0x40 && shift <= 30; shift += 6) {
		byte = cursor_u8(table);
		value |= (uint64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set. It holds the entry's form and its number of instructions. */
static void decode_locations(struct cursor table, int64_t line, struct code_info *code)
{
	enum {
		SAME_LINE = 10, /* this form and the next two go on by 0, 1 and 2 lines */
		NO_COLUMNS = 13,
		LONG_FORM = 14,
		INSTRUCTION_BYTES = 2
	};

	while (table.left) {
		const uint8_t first = cursor_u8(&table), form = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += read_signed(&table);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
		if (!table.failed)
			add_range(code, ((first & 7U) + 1) * INSTRUCTION_BYTES, line);
	}
}

bool python_decode(struct cursor description, struct code_info *code)
{
	struct python_code header;

	cursor_read(&description, &header, sizeof(header));
	code->name = decode_str(cursor_split(&description, header.name_bytes), header.name_width);
	code->file = decode_str(cursor_split(&description, header.file_bytes), header.file_width);

	const struct cursor table = cursor_split(&description, header.lines_bytes);
	if (description.failed || !code->name || !code->file || !*code->name)
		return false;
	code->first_line = code->last_line = (uint32_t)CLAMP(header.first_line, 1, MAX_SOURCE_LINE);
	if (header.lines == PYTHON_LNOTAB)
		decode_lnotab(table, header.first_line, header.has_all_lines, code);
	else if (header.lines == PYTHON_LINETABLE)
		decode_linetable(table, header.first_line, code);
	else
		decode_locations(table, header.first_line, code);

	/* From 3.13 on, a frame of this code lies below an __init__ to check what that returns. */
	code->is_hidden = strcmp(code->name, "__init__") == 0 && strcmp(code->file, "__init__") == 0;
	code->needs_source = !header.has_qualified_name && *code->file != '<' && strcmp(code->name, "<module>") != 0;
	return true;
}
