/* How the unwinder gets at a DSO's instructions, which a worker may first have to read. */
#pragma once

#include "src/base/registers.h"
#include "symbols/dso/dso.h"

enum {
	CODE_WINDOW = 16 /* bytes, enough for any instruction */
};

enum code_read {
	CODE_READ,
	CODE_ABSENT,
	CODE_PENDING
};

/* Copies CODE_WINDOW bytes from this offset of the DSO. Those past its end are 0. */
typedef enum code_read code_read_function(void *context, struct dso *dso, uint64_t offset, uint8_t *bytes);

struct code_reader {
	code_read_function *read;
	void *context;
	struct dso *dso;
	enum machine machine;
	bool is_pending; /* something was not there yet, so no answer is worth keeping */
};

static inline bool code_read(struct code_reader *reader, uint64_t offset, uint8_t bytes[CODE_WINDOW])
{
	const enum code_read result =
		reader->is_pending ? CODE_PENDING : reader->read(reader->context, reader->dso, offset, bytes);

	reader->is_pending = result == CODE_PENDING;
	return result == CODE_READ;
}
