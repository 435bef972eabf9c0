/*
 * A buffered byte stream between ptop and a helper process. Like a cursor it fails once and for good: reads then give
 * zeros and writes do nothing, so a caller need only check at the end. One thread at a time may use a channel.
 */
#pragma once

#include <errno.h>
#include <time.h>

#include "src/base/vector.h"

enum {
	CHANNEL_BUFFER_BYTES = 4096,
	MAX_PASSED_FDS = 3
};

struct channel {
	int fd;
	int error; /* 0, or the errno of the first failure: ECHILD if the peer has gone or lied, ETIME if it ran too
	              long */

	/* With a limit, a read fails once the peer has used that much CPU time since channel_limit_cpu. */
	clockid_t peer_clock;
	uint64_t cpu_limit_ns, cpu_began_ns;

	size_t out_count, in_next, in_count;
	uint8_t out[CHANNEL_BUFFER_BYTES], in[CHANNEL_BUFFER_BYTES];
};

/*
 * What a helper does for one call. Helpers are forks of ptop, so a function has the same address in both. `fds` has
 * MAX_PASSED_FDS entries, which are -1 where no descriptor was passed, and are closed after the call.
 */
typedef void helper_function(struct channel *channel, const int *fds);

/* Takes over the descriptor. If that is -1, the channel has failed with errno. */
void channel_init(struct channel *channel, int fd);
void channel_limit_cpu(struct channel *channel, clockid_t peer_clock, uint64_t limit_ns);

/* Fails the channel unless what was read from it is valid. */
static inline void channel_require(struct channel *channel, bool is_valid)
{
	if (!is_valid && !channel->error)
		channel->error = ECHILD;
}

void channel_put(struct channel *channel, const void *bytes, size_t size);
void channel_put_number(struct channel *channel, uint64_t number);
void channel_put_text(struct channel *channel, const char *text); /* which may be NULL */
void channel_flush(struct channel *channel);

/* Each of these flushes first. */
void channel_get(struct channel *channel, void *bytes, size_t size);
uint64_t channel_get_number(struct channel *channel, uint64_t most);

/* Returns a string to free, or NULL if that was sent or the channel has failed. */
char *channel_get_text(struct channel *channel, size_t most_bytes);

/* Returns items to free and sets their count, which is 0 after a failure. Memory grows only as the bytes arrive. */
void *channel_get_items(struct channel *channel, size_t item_size, size_t most_bytes, size_t *count);

#define channel_put_vector(channel, vector)                                                                            \
	(channel_put_number(channel, (vector)->count),                                                                 \
	 channel_put(channel, (vector)->items, (vector)->count * vector_item_size(vector)))

/* The vector must be empty. */
#define channel_get_vector(channel, vector, most_bytes)                                                                \
	((vector)->items = channel_get_items(channel, vector_item_size(vector), most_bytes, &(vector)->count),         \
	 (vector)->capacity = (vector)->count)

/*
 * These pass a function and MAX_PASSED_FDS descriptors, of which any may be -1. They bypass the buffers, so the
 * receiver must have nothing else left to read. channel_receive_call returns false at the end of the stream.
 */
bool channel_send_call(int socket, helper_function *function, const int *fds);
bool channel_receive_call(int socket, helper_function **function, int *fds);

/* Waits for a call and runs it. Returns false once the channel has ended. */
bool channel_serve(struct channel *channel);
