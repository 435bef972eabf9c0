/* Writes a gzipped pprof file one item at a time, which works because concatenated protobuf messages merge. */
#pragma once

#include <locale.h>
#include <zlib.h>

#include "src/base/intern.h"
#include "src/base/vector.h"
#include "src/report/pprof/pprof.pb-c.h"

/* It must not move. */
struct encoder {
	FILE *out;
	locale_t utf8, previous;
	z_stream zip;
	byte_vector buffer;
	struct strings strings;
	struct map string_indexes;
};

void encoder_init(struct encoder *encoder, FILE *out);

/* Ends the file, and frees the encoder. */
void encoder_finish(struct encoder *encoder);

/* Appends a partial Profile. */
void encoder_put(struct encoder *encoder, const Pprof__Profile *part);

#define ENCODER_PUT_ONE(encoder, field, item)                                                                          \
	do {                                                                                                           \
		Pprof__Profile with_one = PPROF__PROFILE__INIT;                                                        \
		__typeof__(*with_one.field) one = (item);                                                              \
                                                                                                                       \
		with_one.field = &one;                                                                                 \
		with_one.n_##field = 1;                                                                                \
		encoder_put(encoder, &with_one);                                                                       \
	} while (0)

/* Returns the index of a string in the string table, and writes the string if it is new. NULL is as "". */
int64_t encoder_string(struct encoder *encoder, const char *text);

Pprof__ValueType encoder_type(struct encoder *encoder, const char *name, const char *unit);

/* Returns how large the file is so far when it is unpacked. */
static inline size_t encoder_size(const struct encoder *encoder)
{
	return encoder->zip.total_in + encoder->buffer.count;
}
