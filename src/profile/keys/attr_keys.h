/* The row keys and the fields that come from a cell's sample attributes: its wait, its data and its branch. */
#pragma once

#include "src/profile/keys/row_key.h"

key_id_function wait_key_id, attr_names_key_id;

field_label_function wait_field, attr_name_field, attr_other_field;
