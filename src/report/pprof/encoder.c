#include "src/report/pprof/encoder.h"

#include "src/base/text.h"

enum {
	GZIP_WINDOW_BITS = 15 + 16,
	GZIP_LEVEL = 4,
	MEMORY_LEVEL = 8
};

struct string_entry {
	const char *text; /* interned */
	int64_t index;
};

static void flush(struct encoder *encoder, int how)
{
	uint8_t block[16 * KIB];

	encoder->zip.next_in = encoder->buffer.items;
	encoder->zip.avail_in = (uInt)encoder->buffer.count;
	do {
		encoder->zip.next_out = block;
		encoder->zip.avail_out = sizeof(block);
		deflate(&encoder->zip, how);
		fwrite(block, 1, sizeof(block) - encoder->zip.avail_out, encoder->out);
	} while (!encoder->zip.avail_out);
	encoder->buffer.count = 0;
}

void encoder_put(struct encoder *encoder, const Pprof__Profile *part)
{
	vector_reserve(&encoder->buffer, pprof__profile__get_packed_size(part));
	encoder->buffer.count += pprof__profile__pack(part, encoder->buffer.items + encoder->buffer.count);
	if (encoder->buffer.count > 64 * KIB)
		flush(encoder, Z_NO_FLUSH);
}

int64_t encoder_string(struct encoder *encoder, const char *text)
{
	const char *const interned = strings_intern(&encoder->strings, text ? text : "");
	bool added;
	struct string_entry *const entry = map_insert(&encoder->string_indexes, &interned, &added);

	if (added) {
		AUTO_FREE char *valid = text_escape(interned, ESCAPE_INVALID);

		entry->index = (int64_t)encoder->string_indexes.count - 1;
		ENCODER_PUT_ONE(encoder, string_table, ((ProtobufCBinaryData){ strlen(valid), (uint8_t *)valid }));
	}
	return entry->index;
}

Pprof__ValueType encoder_type(struct encoder *encoder, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = encoder_string(encoder, name);
	type.unit = encoder_string(encoder, unit);
	return type;
}

/* What is valid text depends on the thread's locale, and the strings of a pprof file are UTF-8. */
void encoder_init(struct encoder *encoder, FILE *out)
{
	*encoder = (struct encoder){ .out = out, .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) };
	encoder->previous = uselocale(encoder->utf8);
	if (deflateInit2(&encoder->zip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		out_of_memory();
	map_init(&encoder->string_indexes, sizeof(const char *), sizeof(struct string_entry));
	encoder_string(encoder, "");
}

void encoder_finish(struct encoder *encoder)
{
	flush(encoder, Z_FINISH);
	deflateEnd(&encoder->zip);
	vector_deinit(&encoder->buffer);
	map_deinit(&encoder->string_indexes);
	strings_deinit(&encoder->strings);
	uselocale(encoder->previous);
	if (encoder->utf8)
		freelocale(encoder->utf8);
}
