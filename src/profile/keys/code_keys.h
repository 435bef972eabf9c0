/* The row keys and the fields that come from the code of a cell: its DSO, function, line and address. */
#pragma once

#include "src/profile/keys/row_key.h"

key_id_function dso_key_id, symbol_key_id, line_key_id, inline_key_id, address_key_id;
key_id_function dso_key_name_id, symbol_key_name_id, line_key_name_id, inline_key_name_id;

field_label_function dso_field, symbol_field, file_field, line_field, inline_field;

/* The ids that a function has in any build of its DSO, which must be canonical. */
struct function_id function_id_by_name(struct dso *dso, const struct sym_location *sym);
