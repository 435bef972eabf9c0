#include "src/runtimes/java/points.h"

#include "config.h"
#include "symbols/code/x86_effects.h"

#ifdef HAVE_ZYDIS
enum {
	MAX_INSTRUCTIONS = 256
};

static enum code_read read_code(void *code, uint64_t offset, uint8_t *bytes)
{
	struct cursor rest = *(const struct cursor *)code;

	cursor_split(&rest, offset);
	if (!rest.left)
		return CODE_ABSENT;
	memset(bytes, 0, CODE_WINDOW);
	cursor_read(&rest, bytes, MIN(rest.left, (size_t)CODE_WINDOW));
	return CODE_READ;
}

/*
 * A branch forward is taken to be rare. One that closes a loop around the pc is followed if that loop has a point, as
 * the code after the loop may be another method's.
 */
const struct java_point *java_point_ahead(const struct java_blob *blob, struct cursor code, uint64_t pc)
{
	struct code_reader reader = { read_code, &code, MACHINE_X86_64, false };
	struct x86_state state = x86_origin();
	const struct java_point *next = java_blob_point(blob, pc + 1);
	uint64_t start = pc - blob->code, offset = start;

	for (uint32_t count = 0; count < MAX_INSTRUCTIONS; count++) {
		const struct x86_step step = x86_execute(&reader, offset, &state);

		if (step.flow == X86_UNFOLLOWABLE || (next && step.next >= next->offset))
			break;
		if (step.flow == X86_RETURN || step.flow == X86_HALT ||
		    (step.flow == X86_JUMP && step.target >= code.left))
			return NULL;
		offset = step.next;
		if (step.flow == X86_JUMP) {
			start = offset = step.target;
			next = java_blob_point(blob, blob->code + offset + 1);
		} else if (step.flow == X86_BRANCH && step.target < start) {
			const struct java_point *const first = java_blob_point(blob, blob->code + step.target + 1);

			if (first != next)
				return first;
		}
	}
	return next;
}
#else
const struct java_point *java_point_ahead(const struct java_blob *blob, UNUSED struct cursor code, uint64_t pc)
{
	return java_blob_point(blob, pc + 1);
}
#endif
