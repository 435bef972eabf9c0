#include "src/profile/keys/cause_keys.h"

#include "src/profile/keys/key_context.h"

static const struct sample_attr *attr_of(const struct key_context *context, const struct cell_key *cell)
{
	return sample_attr_at(&context->store->attrs, cell->attr);
}

/* A wait of an older saved profile has only its kind. */
static enum wait_reason reason_of(const struct sample_attr *attr)
{
	if (attr->reason || !attr->wait)
		return attr->reason;
	return attr->wait == WAIT_CPU ? REASON_CPU : attr->wait == WAIT_GIL ? REASON_GIL : REASON_UNKNOWN;
}

static const char *waker_of(const struct sample_attr *attr)
{
	return *attr->texts[TEXT_WAKER] ? attr->texts[TEXT_WAKER] : "[unknown]";
}

/* The name of the waker's thread stands in where it has no function, not even one like [file+0x1234]. */
static const char *shown_comm_of(const struct sample_attr *attr)
{
	return *waker_of(attr) == '[' && !strchr(waker_of(attr), '+') ? attr->texts[TEXT_WAKER_COMM] : "";
}

uint64_t reason_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	return reason_of(attr_of(context, cell));
}

uint64_t resource_key_id(struct key_context *context, const struct cell_key *cell,
                         UNUSED const struct sym_location *sym)
{
	return hash_string(0, attr_of(context, cell)->texts[TEXT_RESOURCE]);
}

uint64_t waker_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	const struct sample_attr *const attr = attr_of(context, cell);
	const uint64_t tid = context->matching == MATCH_ACROSS_RUNS ? 0 : (uint32_t)attr->waker_tid;

	return hash_string(hash_string(hash_word(0, tid), waker_of(attr)), attr->texts[TEXT_WAKER_COMM]);
}

uint64_t waker_name_key_id(struct key_context *context, const struct cell_key *cell,
                           UNUSED const struct sym_location *sym)
{
	const struct sample_attr *const attr = attr_of(context, cell);

	return hash_string(hash_string(0, waker_of(attr)), shown_comm_of(attr));
}

uint64_t syscall_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	return hash_string(0, attr_of(context, cell)->texts[TEXT_SYSCALL]);
}

union label reason_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = wait_reason_name(reason_of(attr_of(context, cell))) };
}

union label resource_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = attr_of(context, cell)->texts[TEXT_RESOURCE] };
}

union label waker_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = waker_of(attr_of(context, cell)) };
}

union label waker_tid_field(struct key_context *context, const struct cell_key *cell,
                            UNUSED struct label_buffer *buffer)
{
	const int32_t tid = attr_of(context, cell)->waker_tid;

	return (union label){ .number = tid ? tid : NO_ID };
}

union label waker_comm_field(struct key_context *context, const struct cell_key *cell,
                             UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = attr_of(context, cell)->texts[TEXT_WAKER_COMM] };
}

union label waker_name_field(struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	const struct sample_attr *const attr = attr_of(context, cell);
	const char *const comm = shown_comm_of(attr), *const waker = waker_of(attr);

	if (!*comm || strcmp(waker, OF_THE_TARGET) == 0)
		return (union label){ .text = *comm ? comm : waker };
	snprintf(buffer->text, sizeof(buffer->text), "%.64s %.64s", comm, waker);
	return (union label){ .text = buffer->text };
}

union label syscall_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = attr_of(context, cell)->texts[TEXT_SYSCALL] };
}
