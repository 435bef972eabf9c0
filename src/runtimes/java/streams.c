#include "src/runtimes/java/streams.h"

enum {
	MAX_NUMBER_BYTES = 5,
	FIRST_CONTINUING_BYTE = 192,
	BITS_PER_BYTE = 6,
	FIRST_WITHOUT_ZERO_BYTES = 20, /* from this version on, each byte of a number is one higher */

	LONG_PAIR = 0xff,
	SHORT_LINE_BITS = 3
};

uint32_t java_stream_number(struct cursor *stream, uint32_t version)
{
	const uint32_t excluded = version >= FIRST_WITHOUT_ZERO_BYTES;
	uint32_t sum = 0;

	for (uint32_t i = 0; i < MAX_NUMBER_BYTES; i++) {
		const uint32_t byte = cursor_u8(stream);

		stream->failed |= byte < excluded;
		sum += (byte - excluded) << BITS_PER_BYTE * i;
		if (byte < FIRST_CONTINUING_BYTE)
			break;
	}
	return stream->failed ? 0 : sum;
}

/* Returns the number in two's complement. The stream has the sign in the lowest bit. */
static uint32_t read_signed(struct cursor *stream, uint32_t version)
{
	const uint32_t number = java_stream_number(stream, version);

	return number >> 1 ^ -(number & 1);
}

static int compare_lines(const void *a, const void *b)
{
	const struct java_line *const first = a, *const second = b;

	return first->bci != second->bci ? COMPARE(first->bci, second->bci) : COMPARE(first->line, second->line);
}

void java_lines_decode(struct cursor table, uint32_t version, java_line_vector *lines)
{
	struct java_line pair = { 0 };

	for (uint32_t byte; !table.failed && (byte = cursor_u8(&table));) {
		pair.bci += byte == LONG_PAIR ? read_signed(&table, version) : byte >> SHORT_LINE_BITS;
		pair.line += byte == LONG_PAIR ? read_signed(&table, version) : byte & (BIT(SHORT_LINE_BITS) - 1);
		table.failed |= pair.bci > UINT16_MAX || pair.line > UINT16_MAX || lines->count > UINT16_MAX;
		vector_push(lines, pair);
	}
	if (table.failed)
		vector_deinit(lines);
	vector_sort(lines, compare_lines);
}

uint32_t java_lines_find(const java_line_vector *lines, uint32_t bci)
{
	const size_t after = vector_upper_bound(lines, bci, bci);

	return after ? lines->items[after - 1].line : 0;
}

bool java_scope_decode(struct cursor scopes, uint32_t offset, uint32_t version, struct java_scope *scope)
{
	cursor_take(&scopes, offset);
	scope->caller = java_stream_number(&scopes, version);
	scope->method = java_stream_number(&scopes, version);
	scope->bci = (int32_t)(java_stream_number(&scopes, version) - 1);
	return !scopes.failed && scope->caller < offset && scope->method;
}
