#include "src/profile/keys/attr_keys.h"
#include "src/profile/keys/key_context.h"

uint64_t wait_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	return sample_attr_at(&context->store->attrs, cell->attr)->wait;
}

uint64_t attr_names_key_id(struct key_context *context, const struct cell_key *cell,
                           UNUSED const struct sym_location *sym)
{
	return context->store->attrs.all.items[cell->attr].names_id;
}

union label wait_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = wait_kind_name(sample_attr_at(&context->store->attrs, cell->attr)->wait) };
}

union label attr_name_field(struct key_context *context, const struct cell_key *cell,
                            UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = sample_attr_at(&context->store->attrs, cell->attr)->name };
}

union label attr_other_field(struct key_context *context, const struct cell_key *cell,
                             UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = sample_attr_at(&context->store->attrs, cell->attr)->other };
}
