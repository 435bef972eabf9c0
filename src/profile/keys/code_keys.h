/*
 * The row keys and fields that come from a cell's code: the DSO, function, source line and address. The *_name_id
 * functions hash names, so that rows can be matched with those of another build.
 */
#pragma once

#include "src/profile/keys/row_key.h"

key_id_function dso_key_id, symbol_key_id, line_key_id, inline_key_id, address_key_id;
key_id_function dso_key_name_id, symbol_key_name_id, line_key_name_id, inline_key_name_id;

field_label_function dso_field, symbol_field, file_field, line_field, inline_field;

/* Returns an id that the function has in every build of its DSO. The DSO must be canonical. */
struct function_id function_id_by_name(struct dso *dso, const struct sym_location *sym);
