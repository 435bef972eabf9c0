/* The row keys and fields that come from a cell's sample attributes: the kind of wait, the data and the branch. */
#pragma once

#include "src/profile/keys/row_key.h"

key_id_function wait_key_id, attr_names_key_id;

field_label_function wait_field, attr_name_field, attr_other_field;
