#include "src/runtimes/node/code.h"

#include "src/base/clock.h"
#include "src/base/hash.h"

#define CODELESS_LIFE_NS SECOND

enum {
	PAGE_BYTES = 4096,
	MAX_SEARCH_BYTES = 1 << 20,
	LONG_SEARCH_BYTES = 32 << 10,
	MAX_CODE_SIZE = 64 << 20,
	MAX_INLINED_CALLS = 4096
};

/* The members of a Code object. */
struct code_header {
	uint64_t start, size, kind;
	uint64_t data; /* the bytecode of baseline code, or else the deoptimisation data */
	uint64_t positions;
};

static void code_deinit(struct v8_code *code)
{
	vector_deinit(&code->positions);
	vector_deinit(&code->calls);
}

void codes_clear(struct v8_codes *codes)
{
	vector_for_each(code, &codes->known)
		code_deinit(code);
	vector_deinit(&codes->known);
}

/* Reads the header of the instructions that begin at `start`, if there is one. */
static bool read_header(struct v8_heap *heap, uint64_t start, struct code_header *header)
{
	enum {
		CODE_INSTRUCTIONS = 32
	};
	const struct v8_constants *const at = &heap->layout.at;
	const uint64_t instructions = start - at->instructions_start + 1;
	const bool is_one_object = at->instructions_type == at->code_type;

	if (heap_type(heap, instructions) != at->instructions_type)
		return false;

	const uint64_t code = is_one_object ? instructions : heap_word(heap, instructions, V8_WRAPPED);
	*header =
		(struct code_header){ start, heap_u32(heap, code, at->code_size),
		                      heap_u32(heap, code, at->code_flags) & V8_CODE_KIND_MASK,
		                      heap_word(heap, code, at->code_data), heap_word(heap, code, at->code_positions) };
	return heap_type(heap, code) == at->code_type && header->size && header->size <= MAX_CODE_SIZE &&
	       start + header->size > start &&
	       (is_one_object || heap_word(heap, code, CODE_INSTRUCTIONS) == instructions);
}

static struct codeless_range *codeless_at(struct v8_codes *codes, uint64_t address, uint64_t time_ns)
{
	for (struct codeless_range *range = codes->codeless; range < codes->codeless + CODELESS_RANGES; range++)
		if (address >= range->start && address < range->end && time_ns < range->time_ns + CODELESS_LIFE_NS)
			return range;
	return NULL;
}

/* Finds the last header on this page whose instructions begin at or before the address. */
static bool search_page(struct v8_heap *heap, uint64_t page, const uint64_t *words, uint64_t address,
                        struct code_header *header)
{
	enum {
		POINTER_BITS = 47
	};
	const uint64_t size = heap->layout.at.instructions_start;

	for (size_t i = PAGE_BYTES / V8_WORD; i--;) {
		const uint64_t start = page + i * V8_WORD + size;

		if (start % V8_CODE_ALIGNMENT == 0 && start <= address && v8_is_object(words[i]) &&
		    !(words[i] >> POINTER_BITS) &&
		    heap_type_of_map(heap, words[i]) == heap->layout.at.instructions_type &&
		    read_header(heap, start, header))
			return true;
	}
	return false;
}

static bool search(struct v8_codes *codes, struct v8_heap *heap, uint64_t address, uint64_t time_ns,
                   struct code_header *header)
{
	const uint64_t first_page = address - address % PAGE_BYTES;
	uint64_t words[PAGE_BYTES / V8_WORD], codeless_from = first_page + PAGE_BYTES;

	for (uint64_t page = first_page; page && first_page - page < MAX_SEARCH_BYTES; page -= PAGE_BYTES) {
		struct codeless_range *const range = codeless_at(codes, page, time_ns);

		if (range) {
			range->end = MAX(range->end, address + 1);
			return false;
		}
		if (!heap_read_bulk(heap, page, words, sizeof(words)))
			break;
		if (search_page(heap, page, words, address, header)) {
			if (address - header->start < header->size)
				return true;
			codeless_from = header->start + header->size;
			break;
		}
		codeless_from = page;
	}
	if (codeless_from + LONG_SEARCH_BYTES < address)
		codes->codeless[codes->codeless_count++ % CODELESS_RANGES] =
			(struct codeless_range){ codeless_from, address + 1, time_ns };
	return false;
}

static bool read_baseline(struct v8_codes *codes, struct v8_heap *heap, uint64_t data, struct cursor table,
                          struct v8_code *code)
{
	byte_vector bytecode = { 0 };

	code->bytecode = bytecode_in(heap, data);

	const bool is_read = heap_bytes(heap, code->bytecode, heap->layout.at.bytecode_data, &bytecode);
	positions_decode_baseline(table, cursor_over(bytecode.items, bytecode.count), &codes->sizes, &code->positions);
	vector_deinit(&bytecode);
	return is_read;
}

/* Each inlined call has the position of its site, and the index of its callee among the literals. */
static bool read_optimised(struct v8_functions *functions, struct v8_heap *heap, uint64_t data, struct cursor table,
                           struct v8_code *code)
{
	const struct v8_constants *const at = &heap->layout.at;
	const uint64_t shared = heap_element(heap, data, at->shared_index),
		       literals = heap_element(heap, data, at->literals_index);
	byte_vector calls = { 0 };

	positions_decode(table, at->has_position_flags, &code->positions);
	code->function = functions_of_shared(
		functions, heap,
		heap_type(heap, shared) == at->shared_type ? shared : heap_word(heap, shared, V8_WRAPPED));

	bool is_read = heap_bytes(heap, heap_element(heap, data, at->inlinings_index), V8_ARRAY_DATA, &calls) &&
	               code->function;
	for (struct cursor rest = cursor_over(calls.items, calls.count);
	     rest.left && code->calls.count < MAX_INLINED_CALLS;) {
		const struct source_position site = position_unpack(cursor_u64(&rest));
		const int32_t index = cursor_s32(&rest);

		cursor_take(&rest, sizeof(uint32_t));

		const struct v8_function *const callee =
			index == -1
				? code->function
				: functions_of_shared(functions, heap, heap_element(heap, literals, (uint32_t)index));
		vector_push(&code->calls, (struct inlined_call){ callee, site });
		is_read &= callee != NULL;
	}
	vector_deinit(&calls);
	return is_read;
}

static struct v8_code read_code(struct v8_codes *codes, struct v8_functions *functions, struct v8_heap *heap,
                                const struct code_header *header)
{
	const uint16_t baseline = heap->layout.at.baseline_kind;
	struct v8_code code = { .start = header->start,
		                .end = header->start + header->size,
		                .fingerprint = hash_bytes(0, header, sizeof(*header)),
		                .found_ns = now_ns(),
		                .batch = heap->batch,
		                .tier = header->kind < baseline    ? TIER_OTHER
		                        : header->kind == baseline ? TIER_BASELINE
		                                                   : TIER_OPTIMISED };
	byte_vector bytes = { 0 };

	if (code.tier != TIER_OTHER) {
		const bool has_table = heap_bytes(heap, header->positions, V8_ARRAY_DATA, &bytes);
		const struct cursor table = cursor_over(bytes.items, bytes.count);

		code.is_partial =
			!(code.tier == TIER_BASELINE ? read_baseline(codes, heap, header->data, table, &code)
		                                     : read_optimised(functions, heap, header->data, table, &code)) ||
			!has_table;
	}
	heap->cached_bytes += sizeof(code) + code.positions.capacity * sizeof(struct position_entry) +
	                      code.calls.capacity * sizeof(struct inlined_call);
	vector_deinit(&bytes);
	return code;
}

/* New code takes the place of all that it overlaps. */
static const struct v8_code *insert(struct v8_codes *codes, const struct v8_code *code)
{
	const size_t first = vector_upper_bound(&codes->known, end, code->start),
		     last = vector_upper_bound(&codes->known, start, code->end - 1);

	for (size_t i = first; i < last; i++)
		code_deinit(&codes->known.items[i]);
	vector_splice(&codes->known, first, last - first, code, 1);
	return &codes->known.items[first];
}

static struct v8_code *known_at(const struct v8_codes *codes, uint64_t address)
{
	const size_t count = vector_upper_bound(&codes->known, start, address);

	return count && address < codes->known.items[count - 1].end ? &codes->known.items[count - 1] : NULL;
}

bool codes_have_seen(const struct v8_codes *codes, uint64_t address)
{
	return known_at(codes, address);
}

const struct v8_code *codes_find(struct v8_codes *codes, struct v8_functions *functions, struct v8_heap *heap,
                                 uint64_t address, uint64_t time_ns)
{
	struct v8_code *const known = known_at(codes, address);
	struct code_header header;

	if (known && (known->batch == heap->batch || (!known->is_partial && read_header(heap, known->start, &header) &&
	                                              hash_bytes(0, &header, sizeof(header)) == known->fingerprint))) {
		known->batch = heap->batch;
		return known;
	}
	if (!heap_may_cache(heap) || codeless_at(codes, address, time_ns) ||
	    !search(codes, heap, address, time_ns, &header))
		return heap_has_gone(heap) ? known : NULL;

	struct v8_code code = read_code(codes, functions, heap, &header);
	if (known && known->fingerprint == code.fingerprint)
		code.found_ns = known->found_ns;
	return insert(codes, &code);
}
