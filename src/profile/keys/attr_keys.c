#include "src/profile/keys/attr_keys.h"
#include "src/profile/keys/key_context.h"

uint64_t wait_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	return sample_attr_at(&context->store->attrs, cell->attr)->wait;
}

uint64_t attr_names_key_id(struct key_context *context, const struct cell_key *cell,
                           UNUSED const struct sym_location *sym)
{
	const char *const *const texts = sample_attr_at(&context->store->attrs, cell->attr)->texts;

	return hash_string(hash_string(0, texts[TEXT_NAME]), texts[TEXT_OTHER]);
}

union label wait_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = wait_kind_name(sample_attr_at(&context->store->attrs, cell->attr)->wait) };
}

union label attr_name_field(struct key_context *context, const struct cell_key *cell,
                            UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = sample_attr_at(&context->store->attrs, cell->attr)->texts[TEXT_NAME] };
}

union label attr_other_field(struct key_context *context, const struct cell_key *cell,
                             UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = sample_attr_at(&context->store->attrs, cell->attr)->texts[TEXT_OTHER] };
}
