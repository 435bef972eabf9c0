/* The one table of row keys and the one of their fields, and all that follows from them for a set of keys. */
#pragma once

#include "src/profile/keys/key_context.h"
#include "src/profile/keys/row_key.h"

/* This also decides what a label loses when it is too long for its column. */
enum field_type {
	FIELD_IS_NUMBER,
	FIELD_IS_NAME,    /* loses its end */
	FIELD_IS_PATH,    /* loses its start */
	FIELD_IS_FUNCTION /* loses its parameters and scopes */
};

struct field_info {
	const char *name;  /* in JSON and CSV */
	const char *title; /* of its column */
	field_label_function *label;
	enum field_type type;

	/* Of its column on a screen: the least and the most beside other labels, and as the last column of 80. */
	struct {
		int32_t least, most, as_last;
	} width;
};

extern const struct field_info field_infos[FIELD_COUNT];

static inline bool field_is_number(uint32_t field)
{
	return field_infos[field].type == FIELD_IS_NUMBER;
}

/* Whether a field has a value. Only those of FIELDS_OPTIONAL can lack one. */
static inline bool label_is_known(uint32_t field, union label label)
{
	if (!(BIT(field) & FIELDS_OPTIONAL))
		return true;
	return BIT(field) & FIELDS_OF_TIME ? label.number != UNKNOWN_TIME
	       : field_is_number(field)    ? label.number >= 0
	                                   : *label.text != '\0';
}

/* Adds the keys of a comma-separated list, and those that they imply. */
MUST_CHECK bool keys_parse(const char *text, uint32_t *keys, struct error *error);

uint32_t keys_fields(uint32_t keys);

/* What samples must say for these keys. */
enum sample_attr_kind keys_sample_attr(uint32_t keys);

/* The event that these keys turn on and sort by, or COMPUTED_NONE. */
enum computed_event keys_event(uint32_t keys);

/* The keys of the rows that one such row opens into; 0 if it is code, and opens into its annotation. */
uint32_t keys_finer(uint32_t keys);

/* What to call a zoom to one such row, to free. The keys have finer ones, and the labels are by field. */
char *keys_breadcrumb(uint32_t keys, const union label *labels);

/* The ids of a cell's row. */
struct row_id keys_row_id(struct key_context *context, uint32_t keys, const struct cell_key *cell);

/* The row_id_hash of those, without making them. `sym` is as for a key_id_function. */
uint64_t keys_hash(struct key_context *context, uint32_t keys, const struct cell_key *cell,
                   const struct sym_location *sym);

/* Whether the cell is in the zoom, as far as these keys decide it. */
bool zoom_has_cell(struct key_context *context, const struct zoom *zoom, uint32_t keys, const struct cell_key *cell,
                   const struct sym_location *sym);
