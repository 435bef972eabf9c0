/* Fuzzes the walk of a Go program and the decoder of its record. The input is memory, which starts with the current g.
 */
#include "tests/fuzz/fuzz.h"

#include "src/runtimes/go/go.h"
#include "tests/unit/runtimes/go_memory.h"

void fuzz_one(UNUSED const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	static const struct go_instance go = { .tls_offset = MEMORY_START, .offsets = { 8, 16 } };
	struct walk_host host = { cursor_over(data, size), 0 };
	AUTO_FREE struct goroutine_buffer *buffer = emalloc(sizeof(*buffer));
	const uint32_t sent = go_walk(&host, &go, go_current_g(&host, &go, 0), size % 2, buffer);
	const struct goroutine found = go_decode_goroutine(cursor_over(buffer, sent));

	REQUIRE(go_decode_goroutine(host.memory).copy.size <= size);
	REQUIRE(!sent == !found.g && found.copy.size <= GO_MAX_COPY_BYTES);
	if (!found.copy.size)
		return;
	REQUIRE(found.copy.address + found.copy.size <= found.stack_end && found.sp < found.stack_end);
	REQUIRE(memcmp(found.copy.bytes, data + (found.copy.address - MEMORY_START), found.copy.size) == 0);
}
