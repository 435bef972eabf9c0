#include "src/runtimes/core/unwinder.h"

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "src/runtimes/core/remote_host.h"

enum {
	MAX_NAME_BYTES = 1024,
	MAX_FILE_BYTES = 4096
};

bool unwinder_read(struct remote *remote, uint64_t address, void *to, size_t size)
{
	errno = 0;

	const bool is_read =
		!remote->has_gone &&
		(size > REMOTE_BLOCK_BYTES ? remote->read(remote->context, remote->tid, address, to, size) == size
	                                   : host_read((struct walk_host *)remote, to, (uint32_t)size, address));
	remote->has_gone |= !is_read && errno == ESRCH;
	return is_read;
}

bool unwinder_process_has_gone(const struct remote *remote)
{
	return remote->has_gone;
}

void runtime_function_init(struct runtime_function *function, const char *name, const char *file, uint32_t first_line,
                           uint32_t last_line)
{
	function->name = estrndup(name, MAX_NAME_BYTES);
	function->file = estrndup(file, MAX_FILE_BYTES);
	function->first_line = first_line;
	function->last_line = last_line;
	function->id = hash_string(hash_string((uint64_t)last_line << 32 | first_line, function->file), function->name);
}

void runtime_function_deinit(struct runtime_function *function)
{
	free(function->name);
	free(function->file);
	function->name = function->file = NULL;
}

static void describe(struct remote *remote, const struct runtime_function *function, uint64_t id)
{
	const uint32_t lines[] = { function->first_line, function->last_line };
	uint8_t *end = mempcpy(remote->code.bytes, lines, sizeof(lines));

	end = mempcpy(end, function->name, strlen(function->name) + 1);
	end = mempcpy(end, function->file, strlen(function->file) + 1);
	walk_describe(&remote->state, &remote->code, id, (uint64_t)(end - remote->code.bytes));
	walk_send_description((struct walk_host *)remote, &remote->state);
}

/* Each instance has ids of its own, as its functions go into the DSO of its owner. */
bool unwinder_add_function(struct remote *remote, const struct runtime_function *function, uint32_t line)
{
	struct walk_state *const state = &remote->state;
	const uint64_t id = function ? mix(function->id, state->record.instance) | 1 : 0;

	if (function && !walk_has_described((struct walk_host *)remote, state, id))
		describe(remote, function, id);
	walk_add(state, id, (int32_t)MIN(line, (uint32_t)INT32_MAX), false);
	return state->is_whole && state->count < MAX_RUNTIME_FRAMES;
}

bool unwinder_add_native(struct remote *remote, uint64_t address)
{
	walk_add(&remote->state, address, 0, true);
	return remote->state.count < MAX_RUNTIME_FRAMES;
}

void unwinder_begin_batch(struct remote *remote, int32_t task, uint32_t instance, byte_vector *descriptions)
{
	remote->tid = task;
	remote->descriptions = descriptions;
	remote->block_count = 0;
	remote->has_gone = false;
	remote->state.record.instance = instance;
	remote->state.time_ns = now_ns();
}

enum unwind_end unwinder_run(struct remote *remote, const struct unwinder_ops *ops, void *state,
                             struct unwind_request *request, bool is_whole, struct cursor *frames)
{
	remote->state.count = 0;
	remote->state.is_whole = is_whole;

	const enum unwind_end end = ops->unwind(state, remote, request);
	*frames = cursor_over(remote->state.frames, remote->state.count * sizeof(struct runtime_frame));
	return end;
}

bool unwinder_decode(struct cursor description, struct code_info *code)
{
	const uint32_t first_line = cursor_u32(&description), last_line = cursor_u32(&description);

	code->name = estrdup(cursor_string(&description));
	code->file = estrdup(cursor_string(&description));
	code->first_line = CLAMP(first_line, 1U, (uint32_t)MAX_SOURCE_LINE);
	code->last_line = CLAMP(last_line, code->first_line, (uint32_t)MAX_SOURCE_LINE);
	code->positions_are_lines = true;
	return !description.failed && *code->name;
}
