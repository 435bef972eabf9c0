#include "src/runtimes/node/positions.h"

struct source_position position_unpack(uint64_t packed)
{
	enum {
		IS_EXTERNAL = 1, /* it is a line in V8's own source */
		OFFSET_BITS = 30
	};
	const int32_t offset = (int32_t)(packed >> 1 & (BIT(OFFSET_BITS) - 1)) - 1;

	return (struct source_position){ packed & IS_EXTERNAL ? NO_POSITION : offset,
		                         (uint16_t)(packed >> (1 + OFFSET_BITS)) - 1 };
}

/* Each entry has the differences to the one before, of the offset in the code and of the packed position. */
void positions_decode(struct cursor table, bool has_flags, position_vector *positions)
{
	const size_t first = positions->count;
	int64_t start = -1;
	uint64_t packed = 0;

	while (table.left) {
		/* Without flags, the sign of the zigzag encoding marks a statement, and so is one flag. */
		const uint64_t step = cursor_leb128(&table, false) >> (has_flags ? 2 : 1),
			       change = cursor_leb128(&table, false);

		if (table.failed || step > INT32_MAX || start + (int64_t)step > INT32_MAX) {
			positions->count = first;
			return;
		}
		start += (int64_t)step;
		packed += change >> 1 ^ -(change & 1);
		vector_push(positions, (struct position_entry){ (int32_t)start, position_unpack(packed) });
	}
}

/* The first four bytecodes are prefixes that widen the operands of the next: to 2, 4, 2 and 4 bytes. */
static bool skip_bytecode(struct cursor *bytecode, const struct bytecode_sizes *sizes)
{
	enum {
		PREFIXES = 4
	};
	const uint8_t first = cursor_u8(bytecode), code = first < PREFIXES ? cursor_u8(bytecode) : first;
	const size_t scale = first < PREFIXES ? 1 + first % 2U : 0;
	const uint8_t size = code < sizes->count ? sizes->sizes[scale * sizes->count + code] : 0;

	return size && !bytecode->failed && cursor_take(bytecode, size - 1U);
}

/* The table has the size of the prologue, and then that of the machine code of each bytecode. */
void positions_decode_baseline(struct cursor table, struct cursor bytecode, const struct bytecode_sizes *sizes,
                               position_vector *positions)
{
	const size_t first = positions->count, length = bytecode.left;
	const uint64_t prologue = cursor_leb128(&table, false);
	bool is_sound = true;

	if (table.failed || prologue > INT32_MAX)
		return;
	for (uint64_t start = prologue; is_sound && table.left;) {
		const struct position_entry entry = { (int32_t)start,
			                              { (int32_t)(length - bytecode.left), NOT_INLINED } };
		const uint64_t size = cursor_leb128(&table, false);

		vector_push(positions, entry);
		is_sound = !table.failed && size <= INT32_MAX - start && skip_bytecode(&bytecode, sizes);
		start += size;
	}
	if (!is_sound || bytecode.left || positions->count == first) {
		positions->count = first;
		vector_push(positions, (struct position_entry){ (int32_t)prologue, { NO_POSITION, NOT_INLINED } });
	}
}

const struct position_entry *positions_find(const position_vector *positions, int32_t offset)
{
	const size_t count = vector_upper_bound(positions, start, offset);

	return count ? &positions->items[count - 1] : NULL;
}
