/* Gives the instruction decoders their bytes, which a worker may first have to read from the file. */
#pragma once

#include <stdbool.h>

#include "src/base/registers.h"

enum {
	CODE_WINDOW = 16 /* bytes, enough for any instruction */
};

enum code_read {
	CODE_READ,
	CODE_ABSENT,
	CODE_PENDING /* a worker is reading the bytes */
};

struct code_reader {
	/* Copies CODE_WINDOW bytes from this offset of the code. Bytes past its end are 0. */
	enum code_read (*read)(void *code, uint64_t offset, uint8_t *bytes);
	void *code;
	enum machine machine;
	bool is_pending; /* some bytes have not been read yet, so no result may be cached */
};

static inline bool code_read(struct code_reader *reader, uint64_t offset, uint8_t bytes[CODE_WINDOW])
{
	const enum code_read result = reader->is_pending ? CODE_PENDING : reader->read(reader->code, offset, bytes);

	reader->is_pending = result == CODE_PENDING;
	return result == CODE_READ;
}
