/* The row keys and fields that say why a thread waited, who ended that, and which system call it made on what. */
#pragma once

#include "src/profile/keys/row_key.h"

key_id_function reason_key_id, resource_key_id, waker_key_id, waker_name_key_id, syscall_key_id;
field_label_function reason_field, resource_field, waker_field, waker_tid_field, waker_comm_field, waker_name_field,
	syscall_field;
